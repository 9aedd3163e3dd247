"""`spark.read` honours the options that are passed every day, and infers JSON as Spark does."""

from datetime import date

import pytest

from tests.files.kit import lines, rows


def test_everyday_csv_options_are_honoured_together(spark, file):
    text = lines("# exported", "name,seen", " 'Müller, Ada',31/01/2026", "Bo ,01/02/2026")
    frame = spark.read.csv(
        str(file(text.encode("latin-1"))),
        header=True,
        inferSchema=True,
        comment="#",
        quote="'",
        encoding="ISO-8859-1",
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        dateFormat="dd/MM/yyyy",
    )
    assert rows(frame) == [["Bo", date(2026, 2, 1)], ["Müller, Ada", date(2026, 1, 31)]]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("#a,b\n", {}, ["#a", "b"]),
        ("#x\na,#b\n", {"comment": "#"}, ["a", "#b"]),
        ("'a,b',\"c\"\n", {"quote": "'"}, ["a,b", '"c"']),
        ('"a,b"\n', {"quote": ""}, ['"a', 'b"']),
        ('"a""b",c\n', {"escape": '"'}, ['a"b', "c"]),
        (" a , b \n", {}, [" a ", " b "]),
        (" a , b \n", {"ignoreLeadingWhiteSpace": True}, ["a ", "b "]),
        (" a , b \n", {"ignoreTrailingWhiteSpace": True}, [" a", " b"]),
        ('a,"",\n', {"emptyValue": "none"}, ["a", "none", None]),
        ("a||b|c\n", {"sep": "||"}, ["a", "b|c"]),
        ("é,ü\n".encode("latin-1"), {"encoding": "ISO-8859-1"}, ["é", "ü"]),
    ],
)
def test_a_csv_option(spark, file, content, options, expected):
    assert rows(spark.read.csv(str(file(content)), **options)) == [expected]


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (['{"age":40,"tag":"a"}', '{"age":"","tag":{"b":[2]}}'], [[None, '{"b":[2]}'], [40, "a"]]),
        (['{"a":1,"v":[1]}', '{"a":2,"v":true}'], [[1, "[1]"], [2, "true"]]),
        (['{"a":1,"v":[1,"x"]}', '{"a":2.5,"v":[]}'], [[1.0, ["1", "x"]], [2.5, []]]),
        (
            ['{"code":"007","id":9007199254740993,"tags":[1,2]}', '{"code":"1E5"}'],
            [["007", 9007199254740993, [1, 2]], ["1E5", None, None]],
        ),
    ],
    ids=["text or object", "array or boolean", "widened", "kept"],
)
def test_json_is_inferred_as_in_spark(spark, file, objects, expected):
    assert rows(spark.read.json(str(file(lines(*objects), "a.json")))) == expected
