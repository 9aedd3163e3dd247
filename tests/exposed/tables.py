"""Two seeded tables with a column of every kind, and what a store shows of them."""

import datetime
import json
import random
from decimal import Decimal

import pyarrow as pa
from pyarrow import parquet

CATEGORIES = ["engineer", "Engineer", "caf\u00e9", "cafe\u0301", "東京", "", "it's"]

EXPOSED = {
    "employees": [
        *("id=order", "age=order", "bonus=order", "hired=order", "seen=order"),
        *("category=equality", "remote=equality", "score=equality", "badge=equality"),
        *("team=equality:teams", "grade=order:grades"),
    ],
    "teams": ["team=equality:teams", "city=equality", "floor=order", "least=order:grades"],
}


def employees(count=400, first=0):
    draw = random.Random(first)

    def column(of, value):
        return pa.array([None if draw.random() < 0.1 else value() for _ in range(count)], of)

    def between(least, most):
        return lambda: draw.randint(least, most)

    day = datetime.date(1970, 1, 1)
    scores = [0.0, -0.0, 1.5, -1.5, float("nan"), float("inf")]
    columns = {
        "id": pa.array(range(first, first + count), pa.int64()),
        "age": column(pa.int32(), between(-3, 60)),
        "bonus": column(pa.decimal128(7, 2), lambda: Decimal(draw.randint(-300, 300)) / 100),
        "hired": column(pa.date32(), lambda: day + datetime.timedelta(draw.randint(-50, 50))),
        "seen": column(pa.timestamp("us", "UTC"), between(-(10**12), 10**12)),
        "category": column(pa.string(), lambda: draw.choice(CATEGORIES)),
        "remote": column(pa.bool_(), lambda: draw.random() < 0.5),
        "score": column(pa.float64(), lambda: draw.choice(scores)),
        "badge": column(pa.binary(), lambda: draw.randbytes(draw.randint(0, 1))),
        "team": column(pa.int16(), between(0, 14)),
        "grade": column(pa.int8(), between(-128, 127)),
        "salary": column(pa.int64(), between(0, 9000)),
        "note": column(pa.string(), lambda: f"confidential remark {draw.randint(0, 50)}"),
        "tags": column(pa.list_(pa.string()), lambda: draw.sample(CATEGORIES, 2)),
    }
    return pa.table(columns)


def teams():
    numbers = [*range(3, 18), 5, None]
    return pa.table(
        {
            "team": pa.array(numbers, pa.int64()),
            "city": [("Braga", "Porto", None)[at % 3] for at in range(len(numbers))],
            "floor": pa.array([at % 5 for at in range(len(numbers))], pa.int32()),
            "least": pa.array([40 * at - 300 for at in range(len(numbers))], pa.int32()),
            "budget": [1000 * (at % 4) for at in range(len(numbers))],
        }
    )


def seal(davy, table, rows, *options):
    """Returns what the command tells its user."""
    path = davy.folder / "rows.parquet"
    parquet.write_table(rows, path)
    done = davy.run("seal", path, "--table", table, *options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def seal_both(davy):
    """`employees` has two files."""
    for table, rows in {"employees": employees(), "teams": teams()}.items():
        seal(davy, table, rows, *(f"--expose={each}" for each in EXPOSED[table]))
    seal(davy, "employees", employees(100, first=400), "--mode=append")


def copies(davy):
    """The files in the store that any Parquet reader opens."""
    return [path for path in davy.objects() if path.read_bytes().startswith(b"PAR1")]


def report(session):
    return json.loads(session._client.last_report())
