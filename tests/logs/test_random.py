"""A store makes seeded random moves among the branches of a log. No home is ever led back."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from davy import IntegrityError
from tests.hostile.wire import flipped
from tests.logs.team import PIN, ROWS, cut, show

MOVES = 300


class Tree:
    """Honest entries on many branches. Each version has one row, which no other version has.

    A line is a list of the entries from 0 to some head.
    """

    def __init__(self, team, random):
        self._team, self._random = team, random
        self._outline = team.table.outline(team.head())
        self._owner, self._writer = team.owner.keys, team.writer.keys
        self.line_of = {tuple(ROWS): [team.entry(number) for number in range(PIN + 1)]}

    def any_line(self):
        return self._random.choice(list(self.line_of.values())[-30:])

    def grow(self, line, count):
        team = self._team
        for _ in range(count):
            n, keys = 100 + len(self.line_of), self._random.choice([self._owner, self._writer])
            is_amended = keys is self._owner and self._random.random() < 0.3
            charter = line[-1].next_charter() if is_amended else None
            outline = replace(self._outline, files=(team.file(n),))
            entry = team.log.sign(team.draft(keys, line[-1], outline, charter=charter), keys)
            line = self.line_of[(n,)] = [*line, entry]
        return line


def move(team, tree, seen, random):
    """Shows a branch from `seen` or from before it, with up to two things changed."""
    start = seen[: max(len(seen) - random.choice([0, 0, 0, 1, 3]), PIN + 1)]
    line = tree.grow(start, random.choice([0, 0, 1, 1, 2, 3, 12]))
    shown = {entry.number: entry.stored for entry in line}
    for _ in range(random.choice([0, 1, 1, 2])):
        at = random.randrange(len(seen) - 3, max(len(line), len(seen)) + 1)
        match random.choice(["remove", "flip", "shift", "splice", "keep what was seen"]):
            case "remove":
                shown.pop(at, None)
            case "flip" if at in shown:
                shown[at] = flipped(shown[at], random.randrange(len(shown[at])))
            case "shift":
                shown[at] = random.choice(line).stored
            case "splice":
                shown |= {entry.number: entry.stored for entry in tree.any_line()[at:]}
            case "keep what was seen":
                shown |= {entry.number: entry.stored for entry in seen}
    # The earlier entries of `seen` are in the store already.
    first = max(len(seen) - 30, 0)
    cut(team.log, first)
    show({team.log.path(number): stored for number, stored in shown.items() if number >= first})


@pytest.mark.parametrize(("seed", "who"), [(0, "reader"), (1, "owner")])
def test_the_answer_goes_on_from_what_was_seen_or_is_refused(team, seed, who):
    random, outcomes = Random(seed), Counter()
    tree, home = Tree(team, random), getattr(team, who)
    seen = tree.line_of[tuple(ROWS)]
    with home.session() as spark:
        for _ in range(MOVES):
            move(team, tree, seen, random)
            try:
                rows = spark.sql("SELECT n FROM t ORDER BY n").collect()
            except IntegrityError:
                outcomes["refused"] += 1
            else:
                line = tree.line_of[tuple(row.n for row in rows)]
                assert line[: len(seen)] == seen
                outcomes["newer" if len(line) > len(seen) else "same"] += 1
                seen = line
            assert seen[-1].stored.hex() in home.pins().values()
    assert min(outcomes[kind] for kind in ("refused", "newer", "same")) >= MOVES // 20, outcomes
