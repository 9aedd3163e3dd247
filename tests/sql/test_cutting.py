"""Cutting a random query into tasks does not change its answer."""

from functools import partial

import pytest

from tests.sql.compare import difference, is_ordered
from tests.sql.differential import GRAMMARS, draw

_QUERIES = 200
_PER_TEST = 20


def cutting_difference(engine, sql):
    engine.cut(None)
    uncut = engine.ask(sql)
    if not isinstance(uncut, list):
        return f"uncut: {uncut}"
    for partitions in (2, 6):
        engine.cut(partitions)
        if found := difference(uncut, engine.ask(sql), is_ordered(sql)):
            return f"with {partitions} partitions: {found}"
    return None


@pytest.mark.parametrize("first_seed", range(0, _QUERIES, _PER_TEST))
def test_cut_and_uncut_agree(engine, first_seed):
    differs = partial(cutting_difference, engine)
    for seed in range(first_seed, first_seed + _PER_TEST):
        tree = draw("queries", seed)
        if found := differs(str(tree)):
            small = str(GRAMMARS["queries"].shrink(tree, differs))
            pytest.fail(f"seed {seed}: {small}\n{differs(small) or found}", pytrace=False)
