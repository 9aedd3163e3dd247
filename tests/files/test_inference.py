"""Neither the types that `davy seal` chooses nor an append loses what a value's text says."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from davy import QueryError
from tests.files.kit import lines, rows, workbook

MANY = 20_000


def csv(*values):
    return lines("id,v", *(f"{number},{value}" for number, value in enumerate(values)))


def values(table):
    return [value for _, value in rows(table)]


@pytest.mark.parametrize(
    "codes",
    [
        ["12345", "12E45", "67890"],
        ["12E45", "12345"],
        ["12345", "12e45"],
        ["10001", "02134"],
        [*["12345"] * MANY, "12E45"],
    ],
    ids=["between", "first", "small e", "zero", "late"],
)
def test_a_code_among_whole_numbers_makes_strings(sealer, file, codes):
    assert values(sealer.table(file(csv(*codes)))) == codes


@pytest.mark.parametrize(
    "amounts",
    [
        ["99999999999999.99", "0.10"],
        ["-99999999999999.99", "7"],
        ["0.123456789012345678901", "1.5"],
        [*["0.25"] * MANY, "99999999999999.99"],
    ],
    ids=["large", "negative", "fine", "late"],
)
def test_an_amount_that_a_double_would_change_makes_decimals(sealer, file, amounts):
    table = sealer.table(file(csv(*amounts)))
    assert pa.types.is_decimal(table["v"].type)
    assert values(table) == list(map(Decimal, amounts))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "id;v\n1;99.999.999.999.999,99\n"), ("a.json", '{"id": 1, "v": 99999999999999.99}')],
)
def test_an_amount_keeps_its_digits_however_it_is_written(sealer, file, name, content):
    assert values(sealer.table(file(content, name))) == [Decimal("99999999999999.99")]


@pytest.mark.parametrize(
    "numbers", [["1e-05", "1.5E+10", "1e+05"], ["1.10", "1.1", "0.30000000000000004"]]
)
def test_numbers_as_programs_write_them_are_doubles(sealer, file, numbers):
    table = sealer.table(file(csv(*numbers)))
    assert (table["v"].type, values(table)) == (pa.float64(), list(map(float, numbers)))


def test_a_german_export_needs_no_option(sealer, file):
    text = lines("name;preis;tag", "Jürgen Weiß;1.234,5;31.01.2026", "Käthe Möller;2,25;01.02.2026")
    assert rows(sealer.table(file(text.encode("cp1252")))) == [
        ["Jürgen Weiß", 1234.5, date(2026, 1, 31)],
        ["Käthe Möller", 2.25, date(2026, 2, 1)],
    ]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("10001", "02134"),
        ("1.5", "02134"),
        ("10001", "+442071234567"),
        ("10001", "12E45"),
        ("10001", "1.5"),
        ("1.5", "99999999999999.99"),
        ("1.5", "9007199254740993"),
        ("99999999999999.99", "0.125"),
        ("2026-01-31", "2026-02-01 10:30:00"),
    ],
)
def test_an_append_that_would_change_a_value_is_refused(sealer, file, first, later):
    name = sealer.seal(file(csv(first)))
    with pytest.raises(QueryError) as refusal:
        sealer.seal(file(csv(first, later), "b.csv"), into=name)
    assert later in str(refusal.value)
    assert "line 3" in str(refusal.value)
    assert sealer.rows(name).to_arrow().num_rows == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.json", '{"id": 1, "v": "02134"}'), ("b.xlsx", workbook(["id", "v"], [1, "02134"]))],
    ids=["json", "xlsx"],
)
def test_a_code_is_refused_from_any_format(sealer, file, name, content):
    table = sealer.seal(file(csv(10001)))
    with pytest.raises(QueryError, match="02134"):
        sealer.seal(file(content, name), into=table)


def test_a_schema_says_that_an_appended_code_is_a_number(davy, file):
    schema, later = ["--schema", "id INT, v INT"], file("id,v\n1,02134\n", "b.csv")
    davy.ok("seal", file(csv(10001)), "--table", "t", *schema)
    assert "02134" in davy.fails(1, "seal", later, "--table", "t", "--mode", "append")
    davy.ok("seal", later, "--table", "t", "--mode", "append", *schema)
    assert davy.rows("SELECT v FROM t ORDER BY id") == [{"v": 10001}, {"v": 2134}]


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [("A1", "02134", "02134"), ("A1", "1.10", "1.10"), ("1.5", "2", 2.0), ("1", "0", 0)],
)
def test_an_append_that_loses_nothing_is_accepted(sealer, file, first, later, expected):
    name = sealer.seal(file(csv(first)))
    sealer.seal(file(f"id,v\n1,{later}\n", "b.csv"), into=name)
    assert values(sealer.rows(name).to_arrow())[1] == expected
