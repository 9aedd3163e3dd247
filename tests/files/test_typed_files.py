"""Parquet and ORC keep their rows, types and calendars, through `davy seal` and `spark.read`."""

from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from davy import QueryError
from tests.files import forms
from tests.files.kit import orc, parquet, rows

SPARK_3 = {"org.apache.spark.version": "3.5.1"}
LEGACY = SPARK_3 | {"org.apache.spark.legacyDateTime": "", "org.apache.spark.timeZone": "UTC"}
OLD_DAYS = [-719164, -171596, 20484]
AS_JULIAN = ["0001-01-01", "1500-03-01", "2026-01-31"]
AS_GREGORIAN = ["0000-12-30", "1500-03-10", "2026-01-31"]


@pytest.fixture(params=["seal", "read"])
def load(request, davy, spark):
    """Gives a file or a folder as a DataFrame, in each of the two ways. Times are shown in UTC."""
    spark.conf.set("spark.sql.session.timeZone", "UTC")

    def load(path):
        if request.param == "read":
            return spark.read.load(str(path), path.suffix.removeprefix("."))
        davy.ok("seal", path, "--table", "t")
        return spark.table("t")

    return load


def patched(content, old, new):
    before, after = content.split(old)
    return before + new + after


def texts(frame, expression):
    return [text for (text,) in rows(frame.selectExpr(f"string({expression})"))]


@pytest.mark.parametrize("total", [0, 5, 60])
def test_rows_are_counted_by_row_group(load, file, total):
    # In the footer, the file's total comes just before the list of row groups.
    stated, wrong = (b"\x16%c\x19\x1c\x19" % (2 * count) for count in (37, total))
    content = patched(parquet({"id": range(37)}), stated, wrong)
    assert rows(load(file(content, "a.parquet"))) == [[n] for n in range(37)]


@pytest.mark.parametrize("write", [parquet, orc])
def test_an_empty_file_is_an_empty_table(load, file, write):
    frame = load(file(write({"id": pa.array([], pa.int64())}), f"a.{write.__name__}"))
    assert (frame.dtypes, rows(frame)) == ([("id", "bigint")], [])


@pytest.mark.parametrize(
    ("footer", "days"),
    [
        (LEGACY, AS_JULIAN),
        ({"org.apache.spark.version": "2.4.8"}, AS_JULIAN),
        (SPARK_3, AS_GREGORIAN),
        ({}, AS_GREGORIAN),
    ],
    ids=["legacy", "spark 2", "spark 3", "others"],
)
def test_the_footer_says_which_calendar_old_dates_are_in(load, file, footer, days):
    columns = {
        "day": pa.array(OLD_DAYS, pa.date32()),
        "inner": pa.array([[day] for day in OLD_DAYS], pa.list_(pa.date32())),
        "time": pa.array([day * 86_400_000_000 for day in OLD_DAYS], pa.timestamp("us", "UTC")),
    }
    frame = load(file(parquet(columns, footer), "a.parquet"))
    assert texts(frame, "day") == texts(frame, "inner[0]") == days
    if footer.get("org.apache.spark.version") != "2.4.8":  # Its times need the writer's zone.
        assert texts(frame, "time") == [f"{day} 00:00:00" for day in days]


def test_each_file_of_a_folder_has_its_own_calendar(load, file):
    for name, footer in [("a", LEGACY), ("b", SPARK_3)]:
        days = {"day": pa.array(OLD_DAYS[1:2], pa.date32())}
        path = file(parquet(days, footer), f"all.parquet/{name}.parquet")
    assert texts(load(path.parent), "day") == ["1500-03-01", "1500-03-10"]


@pytest.mark.parametrize(
    "options",
    [{}, {"use_dictionary": True}, {"data_page_version": "2.0"}],
    ids=["plain", "dictionary", "version 2"],
)
def test_a_page_is_sealed_only_if_its_checksum_holds(sealer, file, options):
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    sound = parquet({"dose": [1000002]}, write_page_checksum=True, **plain | options)
    assert rows(sealer.table(file(sound, "a.parquet"))) == [[1000002]]
    damaged = patched(sound, *(dose.to_bytes(8, "little") for dose in (1000002, 1000003)))
    with pytest.raises(QueryError, match=r"(?i)b\.parquet.*(checksum|crc)"):
        sealer.seal(file(damaged, "b.parquet"))


@pytest.mark.parametrize(
    "value",
    [
        "INTERVAL '90' SECOND",
        "INTERVAL '-1 02:03:04.5' DAY TO SECOND",
        "INTERVAL '14' MONTH",
        "array(INTERVAL '3' YEAR)",
        "named_struct('wait', INTERVAL '25:30' HOUR TO MINUTE)",
    ],
)
def test_an_interval_survives_parquet(load, spark, tmp_path, value):
    written = spark.sql(f"SELECT {value} AS v")
    written.write.parquet(str(tmp_path / "out.parquet"))
    frame = load(tmp_path / "out.parquet")
    assert (frame.dtypes, texts(frame, "v")) == (written.dtypes, texts(written, "v"))


@pytest.mark.parametrize("time", [datetime(9999, 12, 31), datetime(1, 1, 1, 2, 3, 4, 567891)])
def test_sparks_int96_timestamps_are_read_at_any_depth(load, file, time):
    pairs = pa.array([[("k", time)]], pa.map_(pa.string(), pa.timestamp("us")))
    columns = {"top": [time], "valid": [{"until": time}], "list": [[time]], "pairs": pairs}
    content = parquet(columns, SPARK_3, use_deprecated_int96_timestamps=True)
    frame = load(file(content, "a.parquet"))
    types = ["timestamp", "struct<until:timestamp>", "array<timestamp>", "map<string,timestamp>"]
    assert [of for _, of in frame.dtypes] == types
    for place in ("top", "valid.until", "list[0]", "pairs['k']"):
        assert texts(frame, place) == [str(time)]


@pytest.mark.parametrize("write", [forms.parquet, forms.arrow, orc])
@pytest.mark.parametrize("nested", [False, True])
def test_nanoseconds_are_cut_with_a_note(sealer, file, write, nested):
    times = pa.array([1769853600_123456789, -1_000_000_001], pa.timestamp("ns", "UTC"))
    expected = [
        datetime(2026, 1, 31, 10, 0, 0, 123456, timezone.utc),
        datetime(1969, 12, 31, 23, 59, 58, 999999, timezone.utc),
    ]
    if nested:
        times, expected = pa.ListArray.from_arrays([0, 2], times), [expected]
    assert sealer.table(file(write(pa.table({"at": times})), "data"))["at"].to_pylist() == expected
    assert any("nanosecond" in note for note in sealer.notices)


def test_the_command_prints_that_note_only_if_digits_are_lost(davy, file):
    for name, time, is_cut in [("whole", 123456000, False), ("cut", 123456789, True)]:
        path = file(parquet({"at": pa.array([time], pa.timestamp("ns", "UTC"))}), "a.parquet")
        done = davy.run("seal", path, "--table", name)
        assert (done.returncode, "nanosecond" in done.stderr) == (0, is_cut), done.stderr


def test_schemas_are_merged(spark, file):
    file(parquet({"id": [1], "info": [{"age": 40}]}), "in/a.parquet")
    path = file(parquet({"ward": ["North"], "id": [2], "info": [{"kg": 1.5}]}), "in/b.parquet")
    assert rows(spark.read.parquet(str(path.parent), mergeSchema=True)) == [
        [1, {"age": 40, "kg": None}, None],
        [2, {"age": None, "kg": 1.5}, "North"],
    ]


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zlib", "lz4", "zstd"])
def test_orc_is_read(load, file, codec):
    cost, day = Decimal("1.50"), date(2026, 1, 31)
    content = orc({"id": [1, 2], "cost": [cost, None], "day": [day, None]}, compression=codec)
    assert rows(load(file(content, "a.orc"))) == [[1, cost, day], [2, None, None]]


@pytest.mark.parametrize("write", [parquet, orc])
def test_a_file_that_is_cut_short_is_refused_by_name(sealer, file, write):
    name = f"cut.{write.__name__}"
    with pytest.raises(QueryError, match=name):
        sealer.seal(file(write({"id": range(1000)})[:-20], name))
