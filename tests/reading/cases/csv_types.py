"""CSV's values: the types that are inferred, and the texts that each type of a schema takes."""

from tests.reading.case import CORRUPT, csv

NEW_YORK = "America/New_York"
TIME_OF_DAY = "SELECT typeof(_c1) AS type, right(string(_c1), 8) AS time FROM t"


def numbered(values):
    """A line for each of the values, which have `|` between them."""
    return "".join(f"{at};{value}\n" for at, value in enumerate(values.split("|")))


def infer(values, **options):
    return csv(numbered(values), sep=";", inferSchema=True, **options)


def typed(type_, values, **options):
    return csv(numbered(values), f"n int, v {type_}, {CORRUPT}", sep=";", **options)


INTEGERS = "1|+2|-0|007| 3|4 |1.0|1e2|1,000|0x10|1L|x||"
REALS = "1|1.5|.5|1.|1e5|1E-3|1d|2f| 1.5 |1,5|0x1p3|-0.0|1e400|1e-400|1_0|x|"
SPECIALS = "NaN|nan|Inf|-Inf|+Inf|inf|Infinity|-Infinity|+Infinity|infinity"
DATES = "2020-01-02|2020-1-2|2020-01|2020|2020-01-02 03:04:05|2020-01-02T03|2020-01-02 x"
ODD_DATES = "2020-02-30|20200102|2020/01/02|01/02/2020| 2020-01-02 |18263|+12020-01-02|epoch"
TIMES = "2020-01-02 03:04:05|2020-01-02T03:04:05.123456789|2020-01-02 03:04|2020-01-02|2020-1-2 3:4"
ZONED = "|".join(
    f"2020-01-02T03:04:05{zone}" for zone in ("Z", "+01:00", "-0530", "+01", " UTC", " Asia/Tokyo")
)

CASES = {
    "infer_ints": infer("1|-2|+3|2147483647|-2147483648|"),
    "infer_leading_zeros": infer("02134|00501"),
    "infer_longs": infer("1|2147483648|-9223372036854775808"),
    "infer_long_decimal": infer("9223372036854775808|12345678901234567890123"),
    "infer_int_then_long_decimal": infer("1|9223372036854775808"),
    "infer_long_decimal_then_int": infer("9223372036854775808|1"),
    "infer_long_then_long_decimal": infer("3000000000|9223372036854775808"),
    "infer_long_decimal_then_double": infer("9223372036854775808|1.5"),
    "infer_38_digits": infer("9" * 38),
    "infer_39_digits": infer("9" * 39),
    "infer_doubles": infer("1|2.5|-.5|0.1234567890123456789"),
    "infer_exponent": infer("1e5|2E-3"),
    "infer_exponent_alone": infer("1e5"),
    "infer_exponent_zero": infer("12e0"),
    "infer_trailing_point": infer("1.|22."),
    "infer_suffix_d": infer("1d|2F"),
    "infer_suffix_l": infer("1L"),
    "infer_hex": infer("0x1F"),
    "infer_thousands": infer("1,000|2,500"),
    "infer_decimal_comma": infer("1,5|2,25"),
    "infer_nan_and_inf": infer("1|NaN|Inf|-Inf"),
    "infer_infinity": infer("Infinity|-Infinity|+Infinity"),
    "infer_lower_case_nan": infer("1.5|nan|inf"),
    "infer_own_nan_and_inf": infer("1|?|up|dn", nanValue="?", positiveInf="up", negativeInf="dn"),
    "infer_padded": infer(" 1| 2"),
    "infer_padded_after": infer("1 |2 "),
    "infer_padded_trimmed": infer(
        " 1 | 2 ", ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True
    ),
    "infer_space_among_ints": infer("1| "),
    "infer_quoted_ints": infer('"1"|"2"|""'),
    "infer_booleans": infer("true|FALSE|True|"),
    "infer_padded_boolean": infer(" true"),
    "infer_yes_no": infer("yes|no|t"),
    "infer_boolean_then_int": infer("true|1"),
    "infer_int_then_boolean": infer("1|true"),
    "infer_all_null": infer("|"),
    "infer_word_null": infer("1|null|NULL"),
    "infer_null_value": infer("1|NA|", nullValue="NA"),
    "infer_dates": infer("2020-01-02|0001-01-01|9999-12-31|1582-10-10"),
    "infer_short_dates": infer("2020-1-2"),
    "infer_padded_date": infer(" 2020-01-02"),
    "infer_impossible_date": infer("2020-02-30"),
    "infer_slashed_dates": infer("2020/01/02|01/02/2020"),
    "infer_year_and_month": infer("2020-01|2021-12"),
    "infer_time_of_day": infer("12:30|01:02", query=TIME_OF_DAY),
    "infer_time_with_seconds": infer("12:30:45", query=TIME_OF_DAY),
    "infer_timestamps": infer(TIMES),
    "infer_zoned_timestamps": infer(ZONED, zone=NEW_YORK),
    "infer_extreme_timestamps": infer("0001-01-01 00:00:00|9999-12-31 23:59:59.999999"),
    "infer_date_then_timestamp": infer("2020-01-02|2020-01-02 03:04:05"),
    "infer_timestamp_then_date": infer("2020-01-02 03:04:05|2020-01-02"),
    "infer_int_then_date": infer("2020|2020-01-02"),
    "infer_date_then_int": infer("2020-01-02|2020"),
    "infer_timestamp_then_int": infer("2020-01-02 03:04:05|2020"),
    "infer_no_prefer_date": infer("2020-01-02", preferDate=False),
    "infer_date_format": infer("02/01/2020|31/12/1999", dateFormat="dd/MM/yyyy"),
    "infer_date_format_and_iso": infer("2020-01-02", dateFormat="dd/MM/yyyy"),
    "infer_date_format_of_digits": infer("20200102", dateFormat="yyyyMMdd"),
    "infer_timestamp_format": infer("02/01/2020 03:04", timestampFormat="dd/MM/yyyy HH:mm"),
    "infer_timestamp_format_and_iso": infer("2020-01-02 03:04:05", timestampFormat="d/M/y H:m"),
    "infer_two_formats": infer(
        "2/1/2020|2/1/2020 3:04", dateFormat="d/M/yyyy", timestampFormat="d/M/yyyy H:mm"
    ),
    "infer_ntz_format": infer("2/1/2020 3:04", timestampNTZFormat="d/M/yyyy H:mm"),
    "infer_time_zone_option": infer("2020-01-02 03:04:05", timeZone="Asia/Tokyo", zone=NEW_YORK),
    "infer_late_string": infer("1|" * 150 + "x", query="SELECT max(_c0), max(_c1) FROM t"),
    "infer_across_files": csv({"a.csv": "1,1,\n", "b.csv": "2.5,x,true\n"}, inferSchema=True),
    "tinyint": typed("tinyint", "127|-128|128|+1|1.0"),
    "smallint": typed("smallint", "32767|-32768|32768"),
    "int": typed("int", f"{INTEGERS}2147483648"),
    "bigint": typed("bigint", f"{INTEGERS}-9223372036854775808|9223372036854775808"),
    "float": typed("float", f"{REALS}0.1|16777217|1e39|{SPECIALS}"),
    "double": typed("double", REALS),
    "double_specials": typed("double", SPECIALS),
    "own_specials": typed(
        "double", f"?|up|dn|{SPECIALS}", nanValue="?", positiveInf="up", negativeInf="dn"
    ),
    "decimal_rounding": typed("decimal(5,2)", "1.005|-1.005|1.004|999.994|999.995|1000|1e2|1e-9"),
    "decimal_commas": typed("decimal(10,2)", "1,000.50|1,5|1.000,50|,1|$1| 1|1 |+.5|5.|NaN|"),
    "decimal_widest": typed("decimal(38,0)", f"{'9' * 38}|{'9' * 39}|0.5"),
    "boolean": typed("boolean", "true|FALSE|tRuE|1|0|t|yes| true|"),
    "string": typed("string", 'a| a |""|" "|null|é日本😀|'),
    "binary": typed("binary", 'abc|é|[61 62]|YWJj|""|'),
    "date": typed("date", f"{DATES}|0001-01-01|9999-12-31|1582-10-10"),
    "date_odd": typed("date", ODD_DATES),
    "date_format": typed("date", "02/01/2020|31/02/2020|2020-01-02|x", dateFormat="dd/MM/yyyy"),
    "date_format_short_fields": typed("date", "2/1/2020", dateFormat="dd/MM/yyyy"),
    "date_format_trailing_text": typed("date", "02/01/2020 03:04", dateFormat="dd/MM/yyyy"),
    "date_format_names": typed("date", "2 Jan 20|31 DEC 99", dateFormat="d MMM yy"),
    "date_format_digits": typed("date", "20200102|20201301", dateFormat="yyyyMMdd"),
    "date_format_week_year": typed("date", "2020-01-02", dateFormat="YYYY-MM-dd"),
    "timestamp": typed("timestamp", f"{TIMES}|2020-01|2020|1577934245|2020-01-02 24:00:00|x"),
    "timestamp_zoned": typed("timestamp", ZONED, zone=NEW_YORK),
    "timestamp_clock_changes": typed(
        "timestamp",
        "2024-03-10 02:30:00|2024-11-03 01:30:00|1800-01-01 00:00:00",
        zone=NEW_YORK,
        query="SELECT *, unix_seconds(v) AS seconds FROM t",
    ),
    "timestamp_time_zone_option": typed("timestamp", f"{TIMES}|{ZONED}", timeZone="Asia/Tokyo"),
    "timestamp_format": typed(
        "timestamp",
        "1/2/2020 3:04 PM|1/2/2020 12:00 am|2020-01-02 03:04:05|x",
        timestampFormat="M/d/yyyy h:mm a",
    ),
    "timestamp_format_fraction": typed(
        "timestamp",
        "2020-01-02 03:04:05.1+01:00|2020-01-02 03:04:05.123Z",
        timestampFormat="yyyy-MM-dd HH:mm:ss.SSSXXX",
    ),
    "timestamp_format_optional": typed(
        "timestamp", "2020-01-02|2020-01-02 03:04", timestampFormat="yyyy-MM-dd[ HH:mm]"
    ),
    "ntz": typed("timestamp_ntz", f"{TIMES}|2024-03-10 02:30:00|{ZONED}", zone=NEW_YORK),
    "ntz_format": typed("timestamp_ntz", "2/1/2020 3:04|x", timestampNTZFormat="d/M/yyyy H:mm"),
    "ntz_and_timestamp_format": typed(
        "timestamp_ntz", "2/1/2020 3:04|2020-01-02 03:04:05", timestampFormat="d/M/yyyy H:mm"
    ),
    "year_month": typed("interval year to month", "INTERVAL '1-2' YEAR TO MONTH|-1-2|14|1-12|"),
    "day_time": typed(
        "interval day to second", "INTERVAL '1 02:03:04.5' DAY TO SECOND|-1 02:03:04|1 day|"
    ),
    "hours": typed("interval hour", "INTERVAL '26' HOUR|3|INTERVAL '1' DAY"),
    "array": typed("array<int>", "[1]"),
    "null_value": typed("string", 'NA|"NA"|na| NA|""|', nullValue="NA"),
    "null_value_int": typed("int", '-1|1|""|', nullValue="-1"),
    "empty_value": typed("string", '""||EMPTY', emptyValue="EMPTY"),
    "empty_value_int": typed("int", '""||1', emptyValue="0"),
    "empty_and_null_value": typed("string", '""||E|N', emptyValue="E", nullValue="N"),
}
