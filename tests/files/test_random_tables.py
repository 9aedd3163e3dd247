"""Random tables come back from `df.write`, ORC and `--output` as they went in. Seeds are fixed."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files import forms
from tests.files.kit import orc
from tests.files.test_round_trips import IN_TEXT, SCALARS, assert_same, random_table

SEEDS = range(6)
TIMES = [pa.timestamp("us", "UTC"), pa.timestamp("us")]

# Without these, Spark's text has times to the millisecond, and its CSV has trimmed strings.
MICROSECONDS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
UNTRIMMED = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}


def without(scalars, *types):
    return [of for of in scalars if of not in types]


def has_only_string_keys(of):
    if pa.types.is_map(of):
        return of.key_type == pa.string() and has_only_string_keys(of.item_type)
    return all(has_only_string_keys(of.field(at).type) for at in range(of.num_fields))


def changed(table, types, change):
    """The table, with `change` applied to each value in the columns of these types."""
    for at, field in enumerate(table.schema):
        if field.type in types:
            values = [None if old is None else change(old) for old in table[at].to_pylist()]
            table = table.set_column(at, field, pa.array(values, field.type))
    return table


def to_milliseconds(time):
    return time.replace(microsecond=time.microsecond // 1000 * 1000)


@pytest.fixture
def through(davy, spark, file, tmp_path):
    """Writes a table with `df.write`, and gives what `spark.read` finds."""
    spark.conf.set("spark.sql.session.timeZone", "UTC")

    def write_and_read(table, form, writing=None, reading=None):
        davy.ok("seal", file(forms.arrow(table), "data"), "--table", "t")
        frame, out = spark.table("t"), str(tmp_path / "out")
        frame.write.save(out, form, **writing or {})
        schema = None if form == "parquet" else frame.schema
        return spark.read.load(out, form, schema, **reading or {}).toArrow()

    return write_and_read


@pytest.mark.parametrize("seed", SEEDS)
def test_through_sparks_parquet(through, seed):
    table = random_table(seed, SCALARS, nested=10)
    assert_same(through(table, "parquet"), table)


@pytest.mark.parametrize("seed", SEEDS)
def test_through_sparks_json(through, seed):
    table = random_table(seed, SCALARS, nested=20)
    # Spark reads no other maps from JSON.
    table = table.select([field.name for field in table.schema if has_only_string_keys(field.type)])
    assert_same(through(table, "json", MICROSECONDS, MICROSECONDS), table)


@pytest.mark.parametrize("seed", SEEDS)
def test_through_sparks_csv(through, seed):
    table = random_table(seed, [*IN_TEXT, pa.duration("us")], nested=0)
    # With `multiLine`, Spark may take a carriage return for the file's line end.
    table = changed(table, [pa.string()], lambda text: text.replace("\r", "\n"))
    writing = {**MICROSECONDS, **UNTRIMMED, "escapeFormulas": False}
    assert_same(through(table, "csv", writing, {**MICROSECONDS, "multiLine": True}), table)


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("form", ["csv", "json"])
def test_by_default_sparks_text_has_milliseconds(through, seed, form):
    table = random_table(seed, TIMES, nested=0)
    assert_same(through(table, form), changed(table, TIMES, to_milliseconds))


def test_by_default_sparks_csv_has_trimmed_strings(through):
    table = pa.table({"id": [0, 1], "text": [" a b\t", "  "]})
    assert_same(through(table, "csv"), pa.table({"id": [0, 1], "text": ["a b", None]}))


@pytest.mark.parametrize("seed", SEEDS)
def test_through_orc(sealer, spark, file, seed):
    # Arrow writes no durations and no `void`, and a time without a zone as Spark's `timestamp`.
    types = without(SCALARS, pa.duration("us"), pa.null(), pa.timestamp("us"))
    table = random_table(seed, types, nested=10)
    # Arrow misplaces values unless a NULL struct's members are NULL too, as they are from Parquet.
    path = file(orc(pq.read_table(pa.BufferReader(forms.parquet(table)))), "a.orc")
    assert_same(sealer.table(path), table)
    assert_same(spark.read.orc(str(path)).toArrow(), table)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("form", "nested"), [("tsv", 0), ("jsonl", 10), ("xlsx", 0)])
def test_out_by_name_and_sealed_again(davy, spark, file, tmp_path, seed, form, nested):
    table, out = random_table(seed, IN_TEXT, nested), tmp_path / f"out.{form}"
    if form == "xlsx":
        # A cell's time has milliseconds, and its zero has no sign.
        table = changed(table, TIMES, to_milliseconds)
        table = changed(table, [pa.float32(), pa.float64()], lambda number: number + 0.0)
    in_utc = {"DAVY_TIME_ZONE": "UTC", "DAVY_ESCAPE_FORMULAS": "false"}
    davy.ok("seal", file(forms.arrow(table), "data"), "--table", "first")
    davy.ok("sql", "SELECT * FROM first", "--output", out, env=in_utc)
    schema = ", ".join(f"{name} {of}" for name, of in spark.table("first").dtypes)
    davy.ok("seal", out, "--table", "again", "--schema", schema, env=in_utc)
    assert_same(spark.table("again").toArrow(), table)
