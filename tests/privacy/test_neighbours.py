"""Whatever the query, taking one unit away moves the totals by no more than its owner was told."""

from random import Random

import pytest

from tests.privacy.kit import NoiselessStudy, ignore_consent, studying, values

pytestmark = ignore_consent

MAX_GROUPS, MAX_ROWS = 4, 3
# Each job draws anew which groups a unit keeps, so only the unit 0 can be in over four. The others
# have twins, so that no group of theirs needs the unit 0 to pass the threshold.
OTHERS = """
    SELECT id div 8 + 2 AS id, id div 16 % 3 AS a, (id div 16 + id % 2) % 4 AS b,
           (id div 16 * 7 + id % 8) % 15 - 5 AS x
    FROM range(960)"""
OUTLIER = "SELECT 0, id % 3, id % 4, if(id % 5 = 0, -1000000, 1000000) FROM range(600)"
LIST = """
    SELECT id div 2 + 2 AS person, (id div 4 + id % 2) % 5 AS tag, id div 4 % 4 AS weight
    FROM range(200) UNION ALL SELECT 0, id % 5, 1000 FROM range(12)"""


@pytest.fixture(scope="module")
def study(shared):
    tables = {"whole": f"{OTHERS} UNION ALL {OUTLIER}", "rest": OTHERS, "list": LIST}
    with studying(shared, NoiselessStudy, **tables) as study:
        for table in ("whole", "rest"):
            study.private(table, bounds={"x": (-4, 6)}, max_groups=MAX_GROUPS, max_rows=MAX_ROWS)
        study.show("list", bounds={"weight": (0, 2)})
        yield study


def random_query(random):
    """A query over the table `{}`, and its number of keys."""
    join = random.choice(["", "JOIN", "JOIN", "LEFT JOIN", "SEMI JOIN"])
    has_list = join in ("JOIN", "LEFT JOIN")

    def test():
        column = random.choice(["a", "b", "x", *["tag"] * has_list])
        return f"{column} {random.choice(['<>', '>=', '<'])} {random.randint(1, 2)}"

    def number(depth=2):
        if not depth or random.random() < 0.3:
            return random.choice(["x", "x", "-2", *["weight"] * has_list])
        left, right = number(depth - 1), number(0)
        arithmetic = [f"({left} {sign} {right})" for sign in "+-*"]
        return random.choice([*arithmetic, f"CASE WHEN {test()} THEN {left} ELSE {right} END"])

    def total():
        call = random.choice(["count(*)", "count(DISTINCT id)", *[f"sum({number()})"] * 3])
        return call + random.choice(["", f" FILTER (WHERE {test()})"])

    keys = random.sample(["a", "b", "b % 2", *["tag"] * has_list], random.randint(0, 2))
    totals = dict.fromkeys([total(), total()])
    columns = [*keys, *(f"{call} AS total{at}" for at, call in enumerate(totals))]
    query = f"SELECT {', '.join(columns)} FROM {{}} {join and join + ' list ON id = person'}"
    query += random.choice(["", f" WHERE {test()}"]) + " GROUP BY ALL" * bool(keys)
    return query, len(keys)


def moves(study, query, keys):
    """The job's stated noise, and for each group how far the unit 0 moves each total."""
    whole, rest = (
        {row[:keys]: row[keys:] for row in values(study.rows(query.format(table)))}
        for table in ("whole", "rest")
    )
    assert whole.keys() == rest.keys()
    moved = [[abs(a - b) for a, b in zip(whole[key], rest[key], strict=True)] for key in whole]
    return study.propose(query.format("whole")).summary["noise"], moved


def test_the_unit_reaches_the_bound(study):
    query = "SELECT a, b, count(*), sum(x) FROM {} WHERE x > 0 GROUP BY a, b"
    _, moved = moves(study, query, 2)
    assert sorted(moved) == [[0, 0]] * 8 + [[MAX_ROWS, 6 * MAX_ROWS]] * MAX_GROUPS


@pytest.mark.parametrize("seed", range(20))
def test_no_query_lets_it_go_further(study, seed):
    query, keys = random_query(Random(seed))
    print(query)
    noise, moved = moves(study, query, keys)
    # The widest bounds leave some noise, which is under a hundredth of them.
    counted = []
    for aggregate in noise["aggregates"]:
        at, reach = int(aggregate["column"][-1]), max(map(abs, aggregate["bounds"] or [1]))
        most = noise["max_rows"] * reach
        assert all(group[at] <= 1.01 * most for group in moved)
        counted += [place for place, group in enumerate(moved) if group[at] > 0.01 * most]
    assert len(set(counted)) <= noise["max_groups"]
