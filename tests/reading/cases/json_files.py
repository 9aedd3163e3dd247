"""JSON: inference, schemas, modes and documents of several lines."""

from tests.reading.case import BAD_ENCODING, CORRUPT, jsonl, malformed

BROKEN = '{"a":1,"b":"x"}\n{"a":2,"b":\n{"a":"y","b":"z"}\nwords\n{"a":4}\n'
PAIR = "a int, b string"
PRETTY = '[\n  {"a": 1, "b": {"c": [1, 2]}},\n  {"a": 2}\n]\n'


def numbered(values):
    """A line for each of the values, which have `|` between them."""
    return "".join(f'{{"n":{at},"v":{value}}}\n' for at, value in enumerate(values.split("|")))


def infer(values, **options):
    return jsonl(numbered(values), **options)


def typed(type_, values, **options):
    """The field after `v` shows whether the rest of a bad row is kept."""
    lines = numbered(values).replace("}\n", ',"z":1}\n')
    return jsonl(lines, f"n int, v {type_}, z int, {CORRUPT}", **options)


def loose(files, schema=None, **options):
    return jsonl(files, schema, mode="PERMISSIVE", **options)


CASES = {
    "infer_sorted_names": jsonl('{"b":1,"a":true,"C":"x","_d":{"z":1.5,"y":null}}\n{"é":1}'),
    "infer_long_and_double": infer("1|2.5|1e2|-0.0"),
    "infer_big_integers": infer("1|9223372036854775808"),
    "infer_big_integer_and_double": infer("12345678901234567890123|1.5"),
    "infer_39_digits": infer("9" * 39),
    "infer_number_and_string": infer('1|1.50|1e2|true|"x"'),
    "infer_number_and_boolean": infer("1|true"),
    "infer_number_and_empty_string": infer('1|""'),
    "infer_double_and_empty_string": infer('1.5|""', mode="PERMISSIVE"),
    "infer_struct_and_empty_string": infer('{"a":1}|""', mode="PERMISSIVE"),
    "infer_object_and_scalar": infer('{"a": 1, "b" : [1.0, "x"]}|2'),
    "infer_array_and_scalar": infer("[1, 2]|3"),
    "infer_array_and_object": infer('[{"a":1}]|{"a":2}'),
    "infer_mixed_array": infer('[1,"a",null,{"b": 2},[3]]'),
    "infer_nested_arrays": infer("[[1],[],null]|[[2.5]]"),
    "infer_merged_structs": infer('[{"b":1},{"a":"x"}]|[{"b":2.5,"c":{"d":[]}}]'),
    "infer_nulls": infer("null|null"),
    "infer_empty_array": infer("[]|[null]"),
    "infer_empty_object": infer('{}|{"a":{}}'),
    "infer_array_of_empty_objects": infer("[{}]"),
    "infer_only_empty_objects": jsonl("{}\n{}\n"),
    "infer_nan": infer("NaN|Infinity|-Infinity|+INF|-INF|1"),
    "infer_quoted_nan": infer('"NaN"|1.5'),
    "infer_nan_disallowed": infer("1|NaN", allowNonNumericNumbers=False, mode="PERMISSIVE"),
    "infer_dates_as_strings": infer('"2020-01-02"|"2020-01-02T03:04:05Z"'),
    "infer_timestamps": infer('"2020-01-02T03:04:05+01:00"|"2020-01-02"', inferTimestamp=True),
    "infer_timestamp_and_string": infer('"2020-01-02 03:04:05"|"x"', inferTimestamp=True),
    "infer_timestamp_of_a_year": infer('"2020"', inferTimestamp=True),
    "infer_timestamp_format": infer('"2/1/2020"', inferTimestamp=True, timestampFormat="d/M/yyyy"),
    "primitives_as_string": infer(
        '{"a":1.50,"b":[true],"c":null,"d":1e2}', primitivesAsString=True
    ),
    "prefers_decimal": infer("1.50|123.4|-0.001", prefersDecimal=True),
    "prefers_decimal_and_long": infer("1.5|2", prefersDecimal=True),
    "prefers_decimal_exponent": infer("1.5e-3|1e-50", prefersDecimal=True),
    "prefers_decimal_of_strings": infer('"1.50"|"12"', prefersDecimal=True),
    "drop_all_null": infer(
        '{"a":null,"b":[],"c":{"d":null},"e":1,"f":""}', dropFieldIfAllNull=True
    ),
    "repeated_key": jsonl('{"a":1,"a":2}\n'),
    "repeated_key_with_schema": jsonl('{"a":1,"b":"x","a":2}\n', PAIR),
    "keys_by_case": jsonl('{"a":1}\n{"A":2}\n'),
    "keys_by_case_nested": infer('{"a":1,"A":2}'),
    "keys_by_case_with_schema": jsonl('{"A":1,"b":"x"}\n', PAIR),
    "odd_keys": jsonl('{"a.b":1,"c d":2,"":3,"\\u00e9":4}\n'),
    "escapes": infer(r'"a\n\t\"\\\/\b\u00e9\ud83d\ude00\u0000"|"日本"'),
    "root_arrays": jsonl('[{"a":1},{"a":2}]\n[]\n{"a":3}\n'),
    "root_array_with_bad_element": jsonl('[{"a":1},{"a":"x"}]\n[{"a":2},3]\n', f"a int, {CORRUPT}"),
    "root_array_with_null": loose('[{"a":1},null]\n', PAIR),
    "root_scalars": loose('{"a":1}\n2\n"x"\nnull\n[1,2]\n'),
    "root_scalars_failfast": jsonl('{"a":1}\n2\n', mode="FAILFAST"),
    "single_quotes": jsonl("{'a':'x\"y','b':'it\\'s'}\n"),
    "single_quotes_disallowed": loose("{'a':1}\n{\"a\":2}\n", allowSingleQuotes=False),
    "not_quite_json": typed("string", '01|+1|.5|1.|True|[1,]|"a\tb"|"\\q"|/*c*/1|x'),
    "comments": jsonl('{"a":/* x */1} // y\n', allowComments=True),
    "unquoted_names": jsonl("{a:1,b_2:2}\n", allowUnquotedFieldNames=True),
    "leading_zeros": infer("007|-01", allowNumericLeadingZeros=True),
    "any_backslash": infer(r'"\q\$"', allowBackslashEscapingAnyCharacter=True),
    "control_characters": infer('"a\tb"', allowUnquotedControlChars=True),
    "tinyint": typed("tinyint", "127|-128|128|255|256"),
    "int": typed("int", '1|2147483648|1.0|1e2|"1"|""|true|null|[1]|{"a":1}'),
    "bigint": typed("bigint", "-9223372036854775808|9223372036854775808"),
    "float": typed("float", '1|0.1|1e39|"NaN"|"1.5"'),
    "double": typed("double", '1|1e400|"1.5"|"NaN"|"Infinity"|"-INF"|"+Infinity"|"Inf"|NaN|""'),
    "decimal": typed("decimal(6,2)", '1|1.005|1e2|"1.5"|"1,000.5"|10000|"x"|""|true'),
    "boolean": typed("boolean", 'true|"true"|1|""'),
    "string": typed("string", '"x"|""|1.50|1e2|-0|true|null|NaN'),
    "objects_as_strings": typed("string", '{ "a" : 1.50,  "b": [1, "\\u00e9"] }|[ ]|{\'a\':1}'),
    "objects_as_strings_multiline": jsonl('{"b": {\n  "c": [1.50, 2]\n}}', PAIR, multiLine=True),
    "binary": typed("binary", '"YWJj"|"/wA="|"YQ"|""|"!"|1'),
    "date": typed("date", '"2020-01-02"|"2020-1-2"|"2020-01"|"2020-01-02T03:04"|"18263"|18263|""'),
    "date_format": typed("date", '"02/01/2020"|"2020-01-02"|"x"', dateFormat="dd/MM/yyyy"),
    "timestamp": typed(
        "timestamp",
        '"2020-01-02T03:04:05.678Z"|"2020-01-02 03:04:05"|"0001-01-01"|1577934245|1.5|"x"|""',
        zone="America/New_York",
    ),
    "timestamp_format": typed(
        "timestamp", '"2/1/2020 3:04"|"x"', timestampFormat="d/M/yyyy H:mm", timeZone="Asia/Tokyo"
    ),
    "ntz": typed("timestamp_ntz", '"2020-01-02T03:04:05.678"|"2020-01-02T03:04:05Z"|1'),
    "year_month": typed("interval year to month", '"INTERVAL \'1-2\' YEAR TO MONTH"|"1-2"|14'),
    "day_time": typed("interval day to second", '"INTERVAL \'1 02:03:04\' DAY TO SECOND"|"x"|1'),
    "map": typed("map<string,int>", '{"b":1,"a":null}|{}|{"a":1,"b":"x","c":3}|[]|1|""'),
    "map_of_strings": typed("map<string,string>", '{"a":1,"b":{"c": 2}}'),
    "map_of_structs": typed("map<string,struct<a:int,b:int>>", '{"k":{"a":"x","b":1},"l":{"a":2}}'),
    "map_with_int_keys": typed("map<int,int>", '{"1":2}'),
    "partial_struct": typed("struct<a:int,b:int>", '{"a":"x","b":2}|{"a":1,"c":3}|{}|[]|1|""'),
    "partial_deep_struct": typed(
        "struct<a:struct<b:int,c:int>,d:int>", '{"a":{"b":[],"c":1},"d":2}'
    ),
    "partial_array": typed("array<int>", '[1,"x",3]|[1,null]|[]|1|{"a":1}|""'),
    "partial_array_of_structs": typed(
        "array<struct<a:int,b:int>>", '[{"a":"x","b":1},{"a":2}]|[{"a":1},2]|{"a":1}'
    ),
    "partial_nested_array": typed("array<array<int>>", '[[1],["x"],[2]]|[1]'),
    "permissive": loose(BROKEN, PAIR),
    "permissive_inferred": loose(BROKEN),
    "dropmalformed": jsonl(BROKEN, PAIR, mode="DROPMALFORMED"),
    "dropmalformed_inferred": jsonl(BROKEN, mode="DROPMALFORMED"),
    "failfast": jsonl(BROKEN, PAIR, mode="FAILFAST"),
    "failfast_inferred": jsonl(BROKEN, mode="FAILFAST"),
    "corrupt_column": jsonl(BROKEN, f"{PAIR}, {CORRUPT}"),
    "corrupt_column_named": loose(BROKEN, columnNameOfCorruptRecord="bad"),
    "corrupt_column_not_a_string": jsonl(BROKEN, "a int, _corrupt_record int"),
    "corrupt_column_alone": loose(PRETTY.replace("{", "{\n")),
    "second_value": loose('{"a":1}{"a":2}\n{"a":3} x\n{"a":4},\n'),
    "refused_bad_value": jsonl('{"a":1}\n\n{"a":"x"}\n', PAIR, refused=malformed(3)),
    "refused_nested_value": jsonl('{"a":[1]}\n{"a":[1.5]}', "a array<int>", refused=malformed(2)),
    "refused_broken": jsonl(BROKEN, PAIR, refused=malformed(2)),
    "refused_second_value": jsonl('{"a":1}\n{"a":2} {"a":3}\n', refused=malformed(2)),
    "refused_latin1": jsonl('{"a":1,"b":"café"}\n'.encode("latin-1"), PAIR, refused=BAD_ENCODING),
    "fields_not_in_the_schema": jsonl('{"a":1,"c":{"d":[1]}}\n{}\n', PAIR),
    "multiline_array": jsonl(PRETTY, multiLine=True),
    "multiline_object": jsonl('{\n"a": 1\n}\n', multiLine=True),
    "multiline_second_value": loose('{"a":1}\n{"a":2}\n', multiLine=True),
    "multiline_broken": jsonl('[{"a":1},\n{"a":', f"a int, {CORRUPT}", multiLine=True),
    "multiline_bad_value": jsonl('[{"a":1},\n{"a":"x"}]', f"a int, {CORRUPT}", multiLine=True),
    "multiline_dropped": jsonl('[{"a":1},{"a":"x"}]', PAIR, multiLine=True, mode="DROPMALFORMED"),
    "multiline_bom": jsonl(f"\ufeff{PRETTY}", multiLine=True),
    "multiline_utf16": jsonl(PRETTY.encode("utf-16"), multiLine=True, encoding="UTF-16"),
    "latin1": jsonl('{"a":"café"}\n'.encode("latin-1"), encoding="ISO-8859-1", lineSep="\n"),
    "bom_crlf_and_blank_lines": jsonl('\ufeff{"a":1}\r\n\r\n  \r\n {"a":2} \r\n'),
    "line_sep": jsonl('{"a":\n1};{"a":2}', lineSep=";"),
    "empty_file": jsonl(""),
    "empty_file_with_schema": jsonl("", PAIR),
    "several_files": jsonl({"a.json": '{"a":1}', "b.json": '{"a":1.5,"b":"x"}', "c.json": ""}),
}
