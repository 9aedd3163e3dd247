"""The files that Spark and Davy exchange, and Spark's half: `python -m tests.files.interop FOLDER`.

Spark writes each case to `FOLDER/spark/CASE`. It reads that, and Davy's files in `FOLDER/davy/CASE`
if there are any, and saves what it found in `FOLDER/answers.json`.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.sql.engines import spark_engine

LOS_ANGELES = "America/Los_Angeles"


def texts(*values):
    """SQL for strings, which a column casts to its type."""
    return [f"string(X'{value.encode().hex()}')" for value in map(str, values)]


def integers(bits):
    return texts(-(1 << bits - 1), (1 << bits - 1) - 1, 0, -1)


def intervals(unit, *values):
    return f"INTERVAL {unit}", [f"INTERVAL '{value}' {unit}" for value in values]


_DAYS = texts(
    *("0001-01-01", "1500-03-01", "1582-10-04", "1582-10-10", "1582-10-15", "1899-12-31"),
    *("1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31"),
)
_TIMES = texts(
    *("0001-01-01 00:00:00", "1500-03-01 12:34:56.789", "1582-10-10 01:02:03"),
    *("1883-11-18 11:00:00", "1899-12-31 23:59:59.999999", "1969-12-31 23:59:58.5"),
    *("1969-12-31 23:59:59.000001", "1969-12-31 23:59:59.999", "1969-12-31 15:59:59.25"),
    *("1970-01-01 00:00:00", "2014-12-31 23:59:59.123456", "2040-07-01 12:00:00"),
    # Los Angeles skips the first of these, and has the second twice.
    *("2026-03-08 02:30:00", "2026-11-01 01:30:00", "2026-11-01 09:30:00Z"),
    "9999-12-31 23:59:59.999999",
)
_STRINGS = texts(
    *("", " ", "  padded  ", "a,b", 'say "hi"', '"', '"a",', "C:\\temp\\", '\\"', "a\\,b"),
    *("two\nlines", "cr\r\nlf", "a\tb", "#hash", "null", "é東🐧\u2028", "\x00\x1b"),
)
_ODD_FLOATS = texts("NaN", "Infinity", "-Infinity", "-0.0", "0.1", "1e7", "1e-4")
_OLD, _LAST = "TIMESTAMP '1500-03-01 12:34:56.789'", "TIMESTAMP '9999-12-31 23:59:59.999'"

# Each column's type and values. Shorter columns, and the last row, are filled with NULL.
TIMES = {
    "day": ("DATE", _DAYS),
    "instant": ("TIMESTAMP", _TIMES),
    "local": ("TIMESTAMP_NTZ", _TIMES),
}
NESTED_TIMES = {
    "days": ("ARRAY<DATE>", [f"array({', '.join(_DAYS)})"]),
    "span": ("STRUCT<since: TIMESTAMP, until: TIMESTAMP_NTZ>", [f"struct({_OLD}, {_LAST})"]),
    "events": ("MAP<STRING, TIMESTAMP>", [f"map('old', {_OLD}, 'last', {_LAST}, 'none', NULL)"]),
}
SCALARS = {
    "flag": ("BOOLEAN", ["true", "false"]),
    "tiny": ("TINYINT", integers(8)),
    "small": ("SMALLINT", integers(16)),
    "medium": ("INT", integers(32)),
    "big": ("BIGINT", integers(64)),
    "single": ("FLOAT", _ODD_FLOATS + texts("3.4028235e38", "1.4e-45")),
    "real": ("DOUBLE", _ODD_FLOATS + texts("1.7976931348623157e308", "4.9e-324")),
    "finite": ("DOUBLE", texts("1", "0.30000000000000004", "-1.5e300")),
    "cost": ("DECIMAL(5, 2)", texts("999.99", "-999.99", "0", "0.1")),
    "count": ("DECIMAL(18, 0)", texts(10**18 - 1, 1 - 10**18, 0)),
    "huge": ("DECIMAL(38, 0)", texts(10**38 - 1, 1 - 10**38, 0)),
    "fine": ("DECIMAL(38, 18)", texts(f"{'9' * 20}.{'9' * 18}", "-1e-18", "0", "1.5")),
    "words": ("STRING", _STRINGS),
    "bytes": ("BINARY", ["X''", "X'00FF80'", "X'616263'"]),
    "blank": ("STRING", []),
    **TIMES,
    "years": intervals("YEAR", 178956970, -1, 0),
    "months": intervals("MONTH", 2147483647, -14),
    "year_month": intervals("YEAR TO MONTH", "178956970-7", "-178956970-8", "-0-1"),
    "whole_days": intervals("DAY", 106751991, -1),
    "day_hour": intervals("DAY TO HOUR", "1 23", "-0 01"),
    "hour_minute": intervals("HOUR TO MINUTE", "100:59", "-00:01"),
    "minute_second": intervals("MINUTE TO SECOND", "61:01.5"),
    # From text, Spark reads a negative fraction of one second as positive, so there is none here.
    "seconds": intervals("SECOND", "90", "0.000001", "-1.5"),
    "day_second": intervals("DAY TO SECOND", "106751991 04:00:54.775807", "-1 02:03:04.5"),
}
NESTED = {
    "numbers": ("ARRAY<INT>", ["array(1, NULL, -2)", "array()", "array(NULL)"]),
    "grid": ("ARRAY<ARRAY<DOUBLE>>", ["array(array(0.5D, double('NaN')), array(), NULL)"]),
    "notes": ("ARRAY<STRING>", [f"array({', '.join(_STRINGS)})"]),
    "prices": ("MAP<STRING, DECIMAL(20, 2)>", ["map('b', 1.5, 'a', NULL, '', 0)", "map()"]),
    "person": (
        "STRUCT<name: STRING, photo: BINARY>",
        ["struct('Al', X'61')", "struct(NULL, NULL)"],
    ),
    "visits": (
        "ARRAY<STRUCT<ward: TINYINT, doses: MAP<STRING, ARRAY<FLOAT>>>>",
        ["array(struct(1, map('x', array(0.1, NULL), 'y', NULL)), NULL, struct(NULL, NULL))"],
    ),
    "waits": ("ARRAY<INTERVAL HOUR TO SECOND>", ["array(INTERVAL '25:00:01.5' HOUR TO SECOND)"]),
    "term": (
        "STRUCT<age: INTERVAL YEAR, gaps: MAP<STRING, INTERVAL MINUTE>>",
        ["struct(INTERVAL '3' YEAR, map('a', INTERVAL '-90' MINUTE))"],
    ),
    **NESTED_TIMES,
}
# Spark writes these to JSON, but reads only maps whose keys are strings.
KEYED = {
    "by_number": ("MAP<INT, STRING>", ["map(2, 'b', -1, NULL)"]),
    "by_day": ("MAP<DATE, BOOLEAN>", ["map(DATE '1500-03-01', true)"]),
}
VOID = {"nothing": ("VOID", [])}
# More than one block of each codec that has blocks.
LONG = {"words": ("STRING", [f"repeat(md5('{n}'), 4000)" for n in range(3)])}
PARTITIONED = {
    "words": ("STRING", texts(*"abcdef")),
    "ward": ("STRING", texts("North", "North", "a/b=c", "50% #1: x+y", "", "[a]*?")),
    "year": ("INT", texts(2025, 2026, -1, 2025)),
    "day": ("DATE", texts("2026-01-31", "2026-01-31", "1500-03-01")),
}

EVERY_TYPE = {
    "csv": SCALARS,
    "json": SCALARS | NESTED | VOID,
    "parquet": SCALARS | NESTED | KEYED | VOID,
    "orc": SCALARS | NESTED | KEYED,
}
# Spark's other codecs need libraries that PySpark lacks.
_TEXT_CODECS = ["gzip", "bzip2", "deflate", "lz4", "snappy"]
CODECS = {
    "csv": _TEXT_CODECS,
    "json": _TEXT_CODECS,
    "parquet": ["none", "snappy", "gzip", "lz4", "lz4_raw", "zstd"],
    "orc": ["none", "snappy", "zlib", "lzo", "lz4", "zstd"],
}
_LEGACY = {f"spark.sql.parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}


@dataclass(frozen=True)
class Case:
    format: str
    columns: dict
    zone: str = "UTC"
    options: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    """Spark's settings while it writes."""

    @property
    def is_text(self):
        return self.format in ("csv", "json")

    @property
    def davy_writes(self):
        return self.format != "orc" and not self.settings

    @property
    def readings(self):
        """The options of each way to read the files, by its name."""
        if not self.is_text:
            return {"typed": {}}
        lines = {"multiLine": True} if self.format == "csv" else {}
        types = [f"{name} {of}" for name, (of, _) in self.columns.items()]
        readings = {"typed": {"schema": ", ".join(["id INT", *types]), **lines}}
        if "compression" not in self.options:
            # Spark drops the values under a map's empty key, which Davy does only if it is asked.
            readings["bare"] = lines or {"mode": "FAILFAST"}
            if self.format == "csv":
                readings["inferred"] = {"inferSchema": True, **lines}
        return readings

    def write(self, session, path):
        height = max(len(values) for _, values in self.columns.values()) + 1
        rows = [[str(number)] for number in range(height)]
        for of, values in self.columns.values():
            for row, value in zip(rows, values + ["NULL"] * (height - len(values)), strict=True):
                row.append(f"CAST({value} AS {of})")
        listed = ", ".join(f"({', '.join(row)})" for row in rows)
        frame = session.sql(f"SELECT * FROM VALUES {listed} AS t(id, {', '.join(self.columns)})")
        frame.write.save(str(path), self.format, **self.options)

    def read(self, session, path, reading):
        return contents(session.read.load(str(path), self.format, **self.readings[reading]))


def _cases():
    for form, columns in EVERY_TYPE.items():
        times = TIMES if form == "csv" else TIMES | NESTED_TIMES
        yield form, Case(form, columns)
        yield f"{form}-los-angeles", Case(form, times, LOS_ANGELES)
        by_keys = {"partitionBy": ["ward", "year", "day"]}
        yield f"{form}-partitioned", Case(form, PARTITIONED, options=by_keys)
        for codec in CODECS[form]:
            yield f"{form}-{codec}", Case(form, LONG, options={"compression": codec})
    for place, zone in [("utc", "UTC"), ("los-angeles", LOS_ANGELES)]:
        for stored in ("INT96", "TIMESTAMP_MICROS"):
            settings = {**_LEGACY, "spark.sql.parquet.outputTimestampType": stored}
            case = Case("parquet", TIMES | NESTED_TIMES | KEYED, zone, settings=settings)
            yield f"parquet-legacy-{stored.lower()}-{place}", case


CASES = dict(_cases())


def contents(frame):
    """Each column's name, type and values as text. The rows are in the order of their numbers."""
    casts = [
        f"hex(`{name}`)" if of == "binary" else f"string(`{name}`)" for name, of in frame.dtypes
    ]
    number = frame.columns.index("id" if "id" in frame.columns else "_c0")
    rows = sorted(frame.selectExpr(*casts).collect(), key=lambda row: int(row[number]))
    return [[name, of, [row[at] for row in rows]] for at, (name, of) in enumerate(frame.dtypes)]


def _answers(spark, folder):
    for name, case in CASES.items():
        zones = spark._jvm.java.util.TimeZone
        zones.setDefault(zones.getTimeZone(case.zone))
        for key, value in {"spark.sql.session.timeZone": case.zone, **case.settings}.items():
            spark.conf.set(key, value)
        case.write(spark, folder / "spark" / name)
        for key in case.settings:
            spark.conf.unset(key)
        for reading in case.readings:
            yield f"spark/{name}/{reading}", case.read(spark, folder / "spark" / name, reading)
            if (folder / "davy" / name).exists():
                try:
                    found = case.read(spark, folder / "davy" / name, reading)
                except Exception as error:  # This fails one test, and not all.
                    found = str(error)[:2000]
                yield f"davy/{name}/{reading}", found


def main(folder):
    with spark_engine({"spark.sql.codegen.factoryMode": "NO_CODEGEN"}) as engine:
        (folder / "answers.json").write_text(json.dumps(dict(_answers(engine.session, folder))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
