"""Parquet and ORC, as Arrow writes them: types, schemas, merging and old calendars."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from tests.reading.case import orc, parquet


def pq(columns, marks=None, **options):
    """Writes a Parquet file. `marks` go in its footer, as Spark's own do."""
    metadata = {f"org.apache.spark.{key}": value for key, value in (marks or {}).items()}
    table = pa.table(columns, metadata=metadata)
    return lambda path: pyarrow.parquet.write_table(table, path, **options)


def oc(columns, **options):
    return lambda path: pyarrow.orc.write_table(pa.table(columns), path, **options)


def of(type_, *values):
    return pa.array([*values, None], type_)


def two(first, second, write=pq):
    return {"a": write(first), "b": write(second)}


SCALARS = {
    "boolean": of(pa.bool_(), True, False),
    "tiny": of(pa.int8(), -128, 127),
    "small": of(pa.int16(), -32768, 32767),
    "int": of(pa.int32(), -(2**31), 2**31 - 1),
    "long": of(pa.int64(), -(2**63), 2**63 - 1),
    "float": of(pa.float32(), 0.1, float("nan")),
    "double": of(pa.float64(), -0.0, float("inf")),
    "decimal": of(pa.decimal128(5, 2), Decimal("-999.99"), Decimal("1.5")),
    "wide": of(pa.decimal128(38, 0), 10**38 - 1, 0),
    "string": of(pa.string(), "", "é😀"),
    "binary": of(pa.binary(), b"", b"\0\xff"),
    "date": of(pa.date32(), date(1900, 1, 1), date.max),
}
NESTED = {
    "array": of(pa.list_(pa.int32()), [1, None], []),
    "map": of(pa.map_(pa.string(), pa.int32()), [("b", 1), ("a", None)], []),
    "struct": [{"x": 1, "y": "a"}, {"x": None, "y": None}, None],
    "structs": [[{"x": 1, "y": "a"}, None], [], None],
}
PLAIN = {"a": of(pa.int32(), 1), "b": of(pa.string(), "x")}
TIME = datetime(2020, 1, 2, 3, 4, 5, 678000)
INSTANT, NEW_YORK = pa.timestamp("us", "UTC"), "America/New_York"
TIMES = {"local": of(pa.timestamp("us"), TIME), "instant": of(INSTANT, TIME)}
OLD_DAYS = [datetime.min, datetime(1000, 1, 1), datetime(1582, 10, 10), datetime(1850, 1, 1), TIME]
OLD_DATES = {"d": of(pa.date32(), *(day.date() for day in OLD_DAYS))}
OLD_TIMES = {"t": of(INSTANT, *OLD_DAYS)}
OLD = OLD_DATES | OLD_TIMES
INT96 = {"use_deprecated_int96_timestamps": True}
SPARK_3 = {"version": "3.5.0"}
LEGACY = {**SPARK_3, "legacyDateTime": "", "timeZone": "UTC"}
MERGED = {"mergeSchema": True}

CASES = {
    "scalars": parquet(pq(SCALARS)),
    "nested": parquet(pq(NESTED)),
    "old_list_names": parquet(pq(NESTED, use_compliant_nested_type=False)),
    "decimals_as_integers": parquet(pq(SCALARS, store_decimal_as_integer=True)),
    "no_rows": parquet(pq({"a": pa.array([], pa.int32())})),
    "row_groups": parquet(pq(SCALARS, row_group_size=1, data_page_version="2.0")),
    **{name: parquet(pq(PLAIN, compression=name)) for name in ("none", "gzip", "zstd", "lz4")},
    "unsigned": parquet(pq({f"u{n}": of(f"uint{n}", 2**n - 1) for n in (8, 16, 32, 64)})),
    "dictionary": parquet(pq({"a": pa.array(["x", None, "x"]).dictionary_encode()})),
    "large_types": parquet(
        pq({"a": of(pa.large_string(), "x"), "b": of(pa.large_list(pa.int8()), [1])})
    ),
    "fixed_sizes": parquet(
        pq({"a": of(pa.binary(2), b"ab"), "b": pa.array([[1], [2]], pa.list_(pa.int8(), 1))})
    ),
    "duration": parquet(pq({"a": of(pa.duration("us"), 1500000)})),
    "null_type": parquet(pq({"a": [1], "b": [None]})),
    "micros": parquet(pq(TIMES), zone=NEW_YORK),
    "millis": parquet(pq(TIMES, coerce_timestamps="ms"), zone=NEW_YORK),
    "named_zone": parquet(pq({"t": of(pa.timestamp("us", "Asia/Tokyo"), TIME)})),
    "int96": parquet(pq(TIMES, **INT96), zone=NEW_YORK),
    "int96_extremes": parquet(pq({"t": of(INSTANT, datetime.min, datetime.max)}, **INT96)),
    "int96_nested": parquet(pq({"t": of(pa.list_(INSTANT), [TIME, datetime.max])}, **INT96)),
    "odd_names": parquet(pq({"a b": [1], "c.d": [2], "e,f=(g)": [3]})),
    "names_by_case": parquet(pq({"a": [1], "A": [2]})),
    "not_parquet": parquet("a,b\n1,2\n"),
    "empty_file": parquet(""),
    "schema_missing_and_reordered": parquet(pq(PLAIN), "c date, b string, a int"),
    "schema_in_another_case": parquet(pq(NESTED), "STRUCT struct<X:bigint>"),
    "schema_of_no_column": parquet(pq(PLAIN), "z int"),
    "schema_nested_subset": parquet(
        pq(NESTED), "struct struct<z:int,y:string>, structs array<struct<y:string>>"
    ),
    "schema_of_no_nested_field": parquet(pq(NESTED), "struct struct<z:int>"),
    "schema_widened": parquet(
        pq(SCALARS), "tiny int, small bigint, int double, float double, decimal decimal(9,4)"
    ),
    "schema_widened_nested": parquet(pq(NESTED), "array array<bigint>, map map<string,bigint>"),
    "schema_int_as_decimal": parquet(pq(SCALARS), "int decimal(10,0), long decimal(22,2)"),
    "schema_date_as_ntz": parquet(pq(SCALARS), "date timestamp_ntz"),
    "schema_date_as_timestamp": parquet(pq(SCALARS), "date timestamp"),
    "schema_string_as_binary": parquet(pq(SCALARS), "string binary"),
    "schema_binary_as_string": parquet(pq({"a": [b"abc"]}), "a string"),
    "schema_long_as_int": parquet(pq({"a": [1]}), "a int"),
    "schema_long_as_double": parquet(pq({"a": [1]}), "a double"),
    "schema_double_as_float": parquet(pq({"a": [1.5]}), "a float"),
    "schema_int_as_string": parquet(pq(PLAIN), "a string"),
    "schema_string_as_int": parquet(pq({"a": ["1"]}), "a int"),
    "schema_smaller_scale": parquet(pq(SCALARS), "decimal decimal(5,1)"),
    "schema_local_as_instant": parquet(pq(TIMES), "local timestamp", zone=NEW_YORK),
    "schema_instant_as_local": parquet(pq(TIMES), "instant timestamp_ntz", zone=NEW_YORK),
    "unmerged": parquet(two({"a": [1], "b": ["x"]}, {"c": [2.5], "a": [2]})),
    "unmerged_narrower": parquet(two({"a": [1]}, PLAIN)),
    "unmerged_wider": parquet(two(PLAIN, {"a": [1]})),
    "merged": parquet(two({"b": ["x"], "a": [1]}, {"c": [2.5], "a": [2]}), **MERGED),
    "merged_structs": parquet(two({"s": [{"y": 1}]}, {"s": [{"x": "a", "y": 2}]}), **MERGED),
    "merged_arrays": parquet(
        two({"s": [[{"x": 1, "y": 1}]]}, {"s": [[{"z": 2, "x": 2}]]}), **MERGED
    ),
    "merged_by_case": parquet(two({"a": [1]}, {"A": [2]}), **MERGED),
    "merged_int_and_long": parquet(two(PLAIN, {"a": [1]}), **MERGED),
    "merged_precisions": parquet(two({"a": [Decimal("1.5")]}, {"a": [Decimal("10.5")]}), **MERGED),
    "merged_scales": parquet(two({"a": [Decimal("1.5")]}, {"a": [Decimal("1.55")]}), **MERGED),
    "calendar_unmarked": parquet(pq(OLD)),
    "calendar_of_spark_2": parquet(pq(OLD, {"version": "2.4.8"})),
    "calendar_of_spark_3": parquet(pq(OLD, SPARK_3), datetimeRebaseMode="LEGACY"),
    "calendar_marked": parquet(pq(OLD, LEGACY), datetimeRebaseMode="CORRECTED"),
    "calendar_marked_in_a_zone": parquet(pq(OLD, LEGACY | {"timeZone": NEW_YORK}), zone=NEW_YORK),
    "calendar_marked_nested": parquet(pq({"a": [[{"d": date(1000, 1, 1)}]]}, LEGACY)),
    "calendar_marked_ntz": parquet(pq({"t": OLD_DAYS}, LEGACY)),
    "calendar_exception_modern": parquet(pq(TIMES), datetimeRebaseMode="EXCEPTION"),
    "calendar_exception_dates": parquet(pq(OLD_DATES), datetimeRebaseMode="EXCEPTION"),
    "calendar_exception_1850": parquet(
        pq({"t": of(INSTANT, datetime(1850, 1, 1))}), datetimeRebaseMode="EXCEPTION"
    ),
    "calendar_legacy": parquet(pq(OLD), datetimeRebaseMode="LEGACY"),
    "calendar_corrected": parquet(pq(OLD), datetimeRebaseMode="CORRECTED"),
    "int96_of_spark_3_0": parquet(pq(OLD, {"version": "3.0.1"}, **INT96)),
    "int96_marked": parquet(pq(OLD, SPARK_3 | {"legacyINT96": "", "timeZone": "UTC"}, **INT96)),
    "int96_without_its_mark": parquet(pq(OLD, LEGACY, **INT96)),
    **{
        f"int96_{mode.lower()}": parquet(pq(OLD, **INT96), int96RebaseMode=mode)
        for mode in ("LEGACY", "CORRECTED", "EXCEPTION")
    },
    "orc_scalars": orc(oc(SCALARS)),
    "orc_nested": orc(oc(NESTED)),
    "orc_timestamps": orc(oc({"t": [TIME, datetime(1960, 1, 1), None]})),
    "orc_timestamps_in_a_zone": orc(oc({"t": [TIME]}), zone=NEW_YORK),
    "orc_instants": orc(oc({"t": of(INSTANT, TIME)})),
    "orc_old_dates": orc(oc(OLD_DATES)),
    "orc_no_rows": orc(oc({"a": pa.array([], pa.int32())})),
    **{f"orc_{name}": orc(oc(PLAIN, compression=name)) for name in ("zlib", "snappy", "zstd")},
    "orc_schema": orc(oc(PLAIN), "c date, B string, a bigint"),
    "orc_nested_subset": orc(oc(NESTED), "struct struct<y:string,z:int>"),
    "orc_merged": orc(two({"a": [1]}, {"a": [2], "b": ["x"]}, oc), **MERGED),
    "not_orc": orc("a,b\n1,2\n"),
}
