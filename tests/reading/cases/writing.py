"""The exact bytes that `df.write` puts in CSV, JSON and text files, and the names of folders."""

from tests.reading.case import Write

NUMBERS = """SELECT * FROM VALUES
    (true, 1Y, 2S, 3, 4L, 0.1F, 1e7D, 1.50BD, 0.000000001BD),
    (false, -128Y, -1S, 0, -9223372036854775808L, float('NaN'), double('-Infinity'), -0.05BD, 0BD),
    (NULL, NULL, NULL, NULL, NULL, 1e10F, 1e-4D, 100BD, NULL)
    AS t(b, y, s, i, l, f, d, m, tiny)"""
TIMES = """SELECT date(v) AS d, timestamp(v) AS t, CAST(v AS TIMESTAMP_NTZ) AS ntz FROM VALUES
    ('2020-01-02 03:04:05.678912'), ('2020-07-01'), ('0001-01-01'), ('9999-12-31 23:59:59'), (NULL)
    AS t(v)"""
OTHERS = """SELECT X'616263' AS text, X'00FF2C' AS bytes, X'' AS none,
    INTERVAL '-1-2' YEAR TO MONTH AS ym, INTERVAL 3 MONTHS AS m,
    INTERVAL '1 02:03:04.5' DAY TO SECOND AS ds, INTERVAL 26 HOURS AS h"""
STRINGS = r"""SELECT * FROM VALUES
    (1, 'a'), (2, ''), (3, NULL), (4, ' a '), (5, ' '), (6, 'a,b'), (7, 'a"b'), (8, '"a"'),
    (9, 'a\\b'), (10, 'a\\",b'), (11, 'a\nb'), (12, 'a\rb'), (13, 'a\tb;c|d'), (14, '#a'),
    (15, 'it\'s'), (16, 'é😀/\u0001x'), (17, 'NA'), (18, 'a,\\') AS t(n, `s, t`)"""
ONE_COLUMN = r"SELECT * FROM VALUES ('a'), (''), (NULL), ('#b'), (' c\nd') AS t(s)"
NESTED = """SELECT array(1, NULL) AS a, map('k', NULL, 'l', 1) AS m, map(1, DATE '2020-01-02') AS i,
    named_struct('x', 1, 'y', string(NULL)) AS s, int(NULL) AS n"""
FOLDERS = r"""SELECT * FROM VALUES
    ('a b', 1), ('a/b:c=d%', 2), ('', 3), (NULL, 3), ('é+#?*"[]{}^\\\'', 5) AS t(p, n)"""
TYPED_FOLDERS = """SELECT 1 AS n, DATE '2020-01-02' AS d, TIMESTAMP '2020-01-02 03:04:05.6' AS t,
    1.50 AS m, 1e7 AS x, true AS b"""
ACCENTS = "SELECT 'café' AS `név` UNION ALL SELECT '€' ORDER BY 1"
FORMATS = {
    "dateFormat": "d MMM yyyy",
    "timestampFormat": "yyyy/MM/dd HH:mm:ss.SSSSSS XXX",
    "timestampNTZFormat": "h:mm a, d/M/yy",
}


def csv(query, zone="UTC", **options):
    return Write("csv", query, options, zone)


def json(query, zone="UTC", **options):
    return Write("json", query, options, zone)


CASES = {
    "csv_numbers": csv(NUMBERS, header=True),
    "csv_times": csv(TIMES),
    "csv_times_in_a_zone": csv(TIMES, "America/New_York"),
    "csv_time_formats": csv(f"{TIMES} LIMIT 2", timeZone="Asia/Tokyo", **FORMATS),
    "csv_binary_and_intervals": csv(OTHERS),
    "csv_strings": csv(STRINGS, header=True),
    "csv_one_column": csv(ONE_COLUMN),
    "csv_tabs": csv(STRINGS, sep="\t"),
    "csv_long_sep": csv(STRINGS, sep=";c"),
    "csv_quote": csv(STRINGS, quote="'"),
    "csv_empty_quote": csv(STRINGS, quote=""),
    "csv_escape": csv(STRINGS, escape='"'),
    "csv_quote_all": csv(STRINGS, quoteAll=True, header=True),
    "csv_no_escape_quotes": csv(STRINGS, escapeQuotes=False),
    "csv_null_and_empty": csv(STRINGS, nullValue="NA", emptyValue="EMPTY"),
    "csv_null_quoted": csv(ONE_COLUMN, nullValue="NA", emptyValue="", quoteAll=True),
    "csv_spaces_kept": csv(STRINGS, ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False),
    "csv_crlf": csv(STRINGS, lineSep="\r\n", header=True),
    "csv_latin1": csv("SELECT 'café' AS `név`", encoding="ISO-8859-1", header=True),
    "csv_utf16": csv(ACCENTS, encoding="UTF-16", header=True),
    "csv_no_rows": csv("SELECT 1 AS a WHERE false", header=True),
    "csv_nested": csv(NESTED),
    "csv_folders": csv(FOLDERS, partitionBy="p", header=True),
    "csv_typed_folders": csv(TYPED_FOLDERS, "Asia/Tokyo", partitionBy=list("dtmxb")),
    "json_numbers": json(NUMBERS),
    "json_times": json(TIMES, "America/New_York"),
    "json_time_formats": json(f"{TIMES} LIMIT 2", timeZone="Asia/Tokyo", **FORMATS),
    "json_binary_and_intervals": json(OTHERS),
    "json_strings": json(STRINGS),
    "json_nested": json(NESTED),
    "json_nulls_kept": json(NESTED, ignoreNullFields=False),
    "json_line_sep_and_encoding": json(ACCENTS, lineSep="\r\n", encoding="UTF-16LE"),
    "text": Write("text", ONE_COLUMN),
    "text_line_sep": Write("text", ONE_COLUMN, {"lineSep": "||"}),
    "text_folders": Write("text", "SELECT 'x' AS s, 1 AS p", {"partitionBy": "p"}),
    "text_not_a_string": Write("text", "SELECT 1 AS n"),
}
