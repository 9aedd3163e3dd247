"""Seeded tables of one shape, with awkward values."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa
from pyarrow import parquet

WORDS = ["", "a", "ab", "abc", "b", "a%", "a_c", "é", "aéb", "日本", "a\0", "abcdefghijkl", "🙂x"]
DOUBLES = [0.0, -0.0, 1.0, -1.5, 0.1, 3e300, -2e-310, 5e-324, 2.0**63, *map(float, ("inf", "nan"))]

FLAGS = {
    "facts": ["--unique=id", "--width=word=12", "--distinct=kind=5"],
    "kinds": ["--unique=k", "--width=label=12"],
}


def facts(seed, rows):
    pick = random.Random(seed)

    def column(make, of):
        return pa.array([None if pick.random() < 0.1 else make() for _ in range(rows)], of)

    def digits(most):
        return pick.randint(-(10 ** pick.randint(0, most)) + 1, 10 ** pick.randint(0, most) - 1)

    day = datetime.date(1, 1, 1)
    return pa.table(
        {
            "id": pa.array(pick.sample(range(-rows, rows), rows), pa.int32()),
            "kind": column(lambda: pick.randrange(4), pa.int32()),
            "ref": column(lambda: pick.randrange(120), pa.int64()),
            "n": column(lambda: digits(4), pa.int32()),
            "big": column(lambda: digits(18), pa.int64()),
            "cost": column(lambda: Decimal(f"{digits(9)}e-2"), pa.decimal128(9, 2)),
            "vast": column(lambda: Decimal(f"{digits(30)}e-10"), pa.decimal128(30, 10)),
            "x": column(lambda: pick.randint(-4000, 4000) / 8, pa.float64()),
            "odd": column(lambda: pick.choice([*DOUBLES, pick.gauss(0, 1e6)]), pa.float64()),
            "day": column(lambda: day + datetime.timedelta(pick.randrange(3_600_000)), pa.date32()),
            "word": column(lambda: pick.choice(WORDS), pa.string()),
            "flag": column(lambda: pick.random() < 0.5, pa.bool_()),
        }
    )


def kinds(seed, rows):
    pick = random.Random(seed)
    return pa.table(
        {
            "k": pa.array([None, *pick.sample(range(150), rows - 1)], pa.int64()),
            "label": [pick.choice([*WORDS, None]) for _ in range(rows)],
            "weight": pa.array([pick.randrange(-50, 50) for _ in range(rows)], pa.int32()),
        }
    )


def seal(davy, seed, rows=300, oblivious=True):
    for name, table in {"facts": facts(seed, rows), "kinds": kinds(seed, 90)}.items():
        path = davy.folder / f"{name}.parquet"
        parquet.write_table(table, path)
        davy.ok(
            "seal", path, "--table", name, *(["--oblivious", *FLAGS[name]] if oblivious else [])
        )
    return davy
