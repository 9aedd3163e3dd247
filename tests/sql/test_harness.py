"""The comparison, the case format and the shrinker, on which the other tests here rest."""

import pytest

from tests.sql import casefile
from tests.sql.answers import Column, Crash, Failure
from tests.sql.compare import difference, is_ordered
from tests.sql.differential import GRAMMARS, draw

NAN = float("nan")


def answer(*values, name="x", type_="double"):
    return [Column(name, type_, list(values))]


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        (answer(0.0), answer(-0.0)),
        (answer([0.0]), answer([-0.0])),
        (answer(1.0), answer(1.0 + 1e-11)),
        (answer(NAN), answer(None)),
        (answer(1), answer(True)),
        (answer(1.0, 1.0, 2.0), answer(1.0, 2.0, 2.0)),
        (answer(1.0), answer(1.0, 1.0)),
        (answer(1.0), answer(1.0, name="X")),
        (answer(1.0), answer(1.0, type_="float")),
        (answer(1, 2) + answer(3, 4), answer(1, 2) + answer(4, 3)),
        (answer(), Failure("no")),
        (Failure("no"), answer()),
        (Failure("no"), Crash("no")),
    ],
)
def test_unlike_answers_differ(expected, got):
    assert difference(expected, got, ordered=False)


def test_order_counts_only_under_an_outermost_order_by():
    expected, got = answer(NAN, 1.0, None), answer(None, 1.0 + 1e-14, NAN)
    assert difference(expected, got, ordered=False) is None
    assert difference(expected, got, ordered=True)
    assert is_ordered("SELECT f(x), '(' FROM t order\n by 1")
    assert not is_ordered("SELECT rank() OVER (ORDER BY f(x)), ') ORDER BY' FROM t")


@pytest.mark.parametrize("path", casefile.files(), ids=lambda path: path.stem)
def test_a_case_file_survives_rewriting(path, tmp_path):
    casefile.write(tmp_path / path.name, casefile.read(path))
    assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_shrinking_keeps_the_fault_and_little_else():
    trees = (draw("expressions", seed) for seed in range(1000))
    tree = next(tree for tree in trees if "upper(" in str(tree) and len(str(tree)) > 300)
    small = GRAMMARS["expressions"].shrink(tree, lambda sql: "upper(" in sql)
    assert "upper(" in str(small)
    assert len(str(small)) < 80
