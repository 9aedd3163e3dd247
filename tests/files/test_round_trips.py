"""Random tables of every type come back from sealing as they went in. The seeds are fixed."""

import random
import struct
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files import forms

SEEDS = range(12)
LETTERS = "ab ,;|\t\"'\\\n\r=é東🐧\x00\x1b"
SPECIAL_FLOATS = [0.0, -0.0, float("nan"), float("inf"), float("-inf")]


def between(low, high):
    return lambda rng: rng.choice([low, high, rng.randint(low, high), rng.randint(low, high)])


def integers(bits):
    return between(-(1 << bits - 1), (1 << bits - 1) - 1)


def floats(code):
    size = struct.calcsize(code)
    return lambda rng: rng.choice(
        [*SPECIAL_FLOATS, *struct.unpack(f"9{code}", rng.randbytes(9 * size))]
    )


def decimals(digits, scale):
    whole = between(1 - 10**digits, 10**digits - 1)
    return lambda rng: Decimal(f"{whole(rng)}e-{scale}")


def instants(zone):
    span = between(0, (datetime.max - datetime.min) // timedelta(microseconds=1))
    return lambda rng: (datetime.min + timedelta(microseconds=span(rng))).replace(tzinfo=zone)


IN_TEXT = {
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int8(): integers(8),
    pa.int16(): integers(16),
    pa.int32(): integers(32),
    pa.int64(): integers(64),
    pa.float32(): floats("f"),
    pa.float64(): floats("d"),
    pa.decimal128(5, 2): decimals(5, 2),
    pa.decimal128(18, 0): decimals(18, 0),
    pa.decimal128(38, 6): decimals(38, 6),
    pa.string(): lambda rng: "".join(rng.choices(LETTERS, k=rng.randint(1, 30))),
    pa.date32(): lambda rng: date.fromordinal(between(1, date.max.toordinal())(rng)),
    pa.timestamp("us", "UTC"): instants(timezone.utc),
    pa.timestamp("us"): instants(None),
}
SCALARS = {
    **IN_TEXT,
    pa.binary(): lambda rng: rng.randbytes(rng.randint(0, 30)),
    pa.duration("us"): lambda rng: timedelta(microseconds=integers(63)(rng)),
    pa.null(): lambda rng: None,
}


def nested_type(rng, scalars, depth):
    def inner():
        return nested_type(rng, scalars, depth - 1)

    match rng.randrange(4) if depth else None:
        case 0:
            return pa.list_(inner())
        case 1:
            return pa.map_(rng.choice([pa.string(), pa.int32(), pa.date32()]), inner())
        case 2:
            return pa.struct([(f"m{at}", inner()) for at in range(rng.randint(1, 3))])
    return rng.choice(list(scalars))


def value(rng, of):
    if rng.random() < 0.15:
        return None
    if pa.types.is_map(of):
        keys = dict.fromkeys(SCALARS[of.key_type](rng) for _ in range(rng.randrange(4)))
        return [(key, value(rng, of.item_type)) for key in keys]
    if pa.types.is_list(of):
        return [value(rng, of.value_type) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(of):
        return {member.name: value(rng, member.type) for member in of}
    return SCALARS[of](rng)


def random_table(seed, scalars, nested):
    """A row number, a column of each scalar type, and `nested` columns made of those types."""
    rng = random.Random(seed)
    types = [*scalars, *(nested_type(rng, scalars, 4) for _ in range(nested))]
    rows = range(rng.choice([1, 9, 60]))
    columns = {
        f"c{at}": pa.array([value(rng, of) for _ in rows], of) for at, of in enumerate(types)
    }
    return pa.table({"id": pa.array(rows, pa.int64()), **columns})


def assert_same(found, expected):
    """By their text, in which NaN equals itself and the two zeros differ."""
    assert found.schema.types == expected.schema.types
    found = found.sort_by("id")
    for name in expected.column_names:
        assert repr(found[name].to_pylist()) == repr(expected[name].to_pylist()), name


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("write", [forms.parquet, forms.arrow])
def test_through_a_typed_file_and_out_as_parquet(sealer, file, tmp_path, seed, write):
    table = random_table(seed, SCALARS, nested=10)
    rows = sealer.rows(sealer.seal(file(write(table), "data")))
    assert_same(rows.to_arrow(), table)
    rows.write("parquet", str(tmp_path / "out.parquet"))
    assert_same(pq.read_table(tmp_path / "out.parquet"), table)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("format_", "nested"), [("csv", 0), ("json", 10)])
def test_out_as_text_and_in_again(sealer, file, tmp_path, seed, format_, nested):
    table = random_table(seed, IN_TEXT, nested)
    name = sealer.seal(file(forms.arrow(table), "data"))
    sealer.rows(name).write(format_, str(out := tmp_path / f"out.{format_}"))
    schema = ", ".join(f"{column} {of}" for column, of in sealer.client.describe(name).columns)
    assert_same(sealer.table(out, schema=schema), table)


def test_intervals_of_months_through_parquet(sealer, tmp_path):
    months = [between(-(1 << 30), 1 << 30)(random.Random(seed)) for seed in SEEDS]
    listed = ", ".join(f"({n})" for n in months)
    query = f"SELECT make_ym_interval(0, n) AS i FROM VALUES {listed} AS t(n)"
    rows = sealer.client.sql(query).run()
    rows.write("parquet", str(tmp_path / "out.parquet"))
    assert sealer.rows(sealer.seal(tmp_path / "out.parquet")).cells() == rows.cells()
