"""Davy gives the answers that Spark gave to the statements in `cases/`."""

import re

import pytest

from davy import _native
from tests.sql import casefile
from tests.sql.replay import differences

RUNS = [
    *(pytest.param(path, None, id=f"{path.stem}-uncut") for path in casefile.files()),
    *(
        pytest.param(path, 6, id=f"{path.stem}-6", marks=pytest.mark.slow)
        for path in casefile.files()
        if path.name.startswith("query_")
    ),
]


@pytest.mark.parametrize(("path", "partitions"), RUNS)
def test_answers_are_sparks(engine, path, partitions):
    engine.cut(partitions)
    cases = casefile.read(path)
    assert cases
    if found := list(differences(engine, path, cases)):
        pytest.fail("\n".join([f"{len(found)} of {len(cases)} differ", *found]), pytrace=False)


def test_every_function_is_pinned_to_an_answer():
    called = {
        name.lower()
        for path in casefile.files()
        for case in casefile.read(path)
        if isinstance(case.answer, list) and not case.refused
        for name in re.findall(r"(\w+)\(", case.sql)
    }
    # Snippets pin these: one needs a file, and Spark has the other only for DataFrames.
    assert sorted(set(_native.functions()) - called) == ["input_file_name", "product"]
