"""Over random appends, deletes and queries, reuse changes no answer."""

from collections import Counter
from random import Random

import pytest

from tests.reuse import ask, plainly, same

# Halves add exactly, so that the order of a sum of doubles does not show.
VALUES = {
    "k": ["0", "1", "2", "3"],
    "v": ["-7", "0", "1", "5", "4000000000"],
    "x": ["0.5D", "-2D", "8D", "double('NaN')"],
    "d": ["1.25", "-99999999999999999999999.99", "3"],
    "s": ["''", "'a'", "'a string of some length'"],
}
SCHEMA = "k INT, v BIGINT, x DOUBLE, d DECIMAL(25, 2), s STRING"
QUERIES = [
    "SELECT count(*), count(v), sum(v), avg(v), min(s), max(x) FROM a",
    "SELECT k, sum(d), avg(d), sum(x), avg(x), min(x), max(d) FROM a GROUP BY k",
    "SELECT s, x, bool_and(v > 0), bit_xor(v), bit_or(k), count_if(k = 1) FROM a GROUP BY s, x",
    "SELECT k, avg(x) FILTER (WHERE v > 0) FROM a WHERE s <> '' GROUP BY k HAVING count(*) > 1",
    "SELECT count(DISTINCT v), sum(DISTINCT k) FROM a",
    "SELECT k, count(DISTINCT s) FROM a GROUP BY k",
    "SELECT k, median(v), sort_array(collect_list(s)) FROM a GROUP BY k",
    "SELECT DISTINCT array(k), s FROM b",
    "SELECT k, s, sum(v) FROM a GROUP BY ROLLUP (k, s)",
    "SELECT b.s, sum(a.v) FROM a JOIN b USING (k) GROUP BY b.s",
    "SELECT count(*), count(b.v) FROM a LEFT JOIN b ON a.k = b.k AND a.s = b.s",
    "SELECT count(*), count(a.v) FROM a RIGHT JOIN b ON a.k = b.k AND a.s = b.s",
    "SELECT count(*) FROM a FULL JOIN b ON a.k = b.k AND a.v = b.v",
    "SELECT count(*) FROM a x JOIN a y USING (k)",
    "SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.s = a.s)",
    "SELECT count(*) FROM a ANTI JOIN b ON a.k = b.k AND a.v = b.v",
    "SELECT count(*) FROM a WHERE v NOT IN (SELECT v FROM b WHERE k = 1)",
    "SELECT count(*) FROM a WHERE v > (SELECT avg(v) FROM b)",
    "SELECT sum(v) FROM (SELECT v FROM a UNION ALL SELECT v FROM b)",
    "SELECT sum(v) FROM (SELECT v FROM a ORDER BY v LIMIT 3)",
    "SELECT max(n) FROM (SELECT count(*) OVER (PARTITION BY k) AS n FROM a)",
    "SELECT k, s FROM a EXCEPT ALL SELECT k, s FROM b",
    "SELECT * FROM b WHERE k > 1",
]


def rows(random):
    def row():
        return ", ".join(random.choice([*each, "NULL"]) for each in VALUES.values())

    return " UNION ALL ".join(f"SELECT {row()}" for _ in range(random.randint(1, 4)))


@pytest.mark.parametrize(("seed", "partitions"), [(0, None), (1, None), (2, None), (3, 2)])
def test_every_answer_is_that_of_a_run_without_reuse(davy, seed, partitions):
    random, reused = Random(seed), Counter()
    # The seeds share the queries out, so that each is asked again and again.
    queries = QUERIES[seed % 3 :: 3]
    with davy.session(reuse=True, partitions=partitions) as spark:
        for table in "ab":
            spark.sql(f"CREATE TABLE {table} ({SCHEMA})")
        for _ in range(14):
            table = random.choice("ab")
            if random.random() < 0.8:
                spark.sql(f"INSERT INTO {table} {rows(random)}")
            else:
                spark.sql(f"DELETE FROM {table} WHERE k = {random.choice(VALUES['k'])}")
            for query in random.choices(queries, k=9):
                answer, report = ask(spark, query)
                assert same(answer, plainly(spark, query)), query
                reused.update(queries=report["queries"], parts=report["parts"])
    assert min(reused["queries"], reused["parts"]) >= 5
