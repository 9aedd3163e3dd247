"""Two small tables, and queries whose jobs have the shapes that the moves need."""

from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

PARTITIONS = 2
# Enough for a scanning task to send each consumer several blocks.
_ROWS_IN_FILE = 25_000

# Both sides are shuffled and have one schema, so that only the guard can tell them apart.
JOIN = """
    SELECT count(*) AS n, sum(l.v) AS lefts, sum(r.v) AS rights
    FROM l FULL JOIN r ON l.k = r.k
"""
# The scan and the aggregate after it both read the one subquery: A -> B -> C and A -> C.
TRIANGLE = """
    SELECT v, sum(k) AS s, (SELECT max(v) FROM r) AS top FROM l GROUP BY v HAVING v * 100 < top
"""
# Sampled, split by range and merged. The client reads a stream from each of several tasks.
SORT = "SELECT k, v FROM l WHERE v < 10 ORDER BY k DESC"
QUERIES = [JOIN, TRIANGLE, SORT]


def seal(davy):
    """Seals `l` and `r`, with a file for each scanning task. Returns DuckDB's answer by query."""
    random = Random(0)
    with duckdb.connect() as reference:
        for name in ("l", "r"):
            count = PARTITIONS * _ROWS_IN_FILE
            keys = random.sample(range(2 * count), count)
            table = pa.table({"k": keys, "v": [random.randrange(1000) for _ in keys]})
            reference.register(name, table)
            for start in range(0, count, _ROWS_IN_FILE):
                file = davy.folder / f"{name}-{start}.parquet"
                pq.write_table(table.slice(start, _ROWS_IN_FILE), file)
                davy.ok("seal", file, "--table", name, "--mode", "append")
        return {query: answer(query, reference.sql(query).fetchall()) for query in QUERIES}


def answer(query, rows):
    """`rows` in a form that is equal for all right answers."""
    rows = [tuple(row.values() if isinstance(row, dict) else row) for row in rows]
    return rows if "ORDER BY" in query else sorted(rows)
