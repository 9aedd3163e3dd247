"""`davy seal` takes a workbook's cells by their types, and does not guess from their text."""

from datetime import date, timedelta

import pytest

from tests.files.kit import rows, workbook


@pytest.fixture
def column(sealer, file):
    """Seals cells as a column of a workbook, and gives its values."""

    def seal(*cells):
        path = file(workbook(["id", "v"], *enumerate(cells)), "a.xlsx")
        return [value for _, value in rows(sealer.table(path))]

    return seal


@pytest.mark.parametrize("text", ["2,5", "1.234,5", "1 234,5", "1,234.5", "pending"])
def test_a_number_cell_keeps_its_value_beside_text(column, text):
    first, _, last = column(1.125, text, 3.375)
    assert [float(first), float(last)] == [1.125, 3.375]


def test_a_number_cell_keeps_its_value_beside_a_column_of_decimal_commas(sealer, file):
    path = file(workbook(["dose", "said"], [1.125, "2,5"], [3.375, "0,25"]), "a.xlsx")
    assert rows(sealer.table(path)) == [[1.125, "2,5"], [3.375, "0,25"]]


def test_the_decimal_mark_does_not_apply_to_number_cells(sealer, file):
    path = file(workbook(["dose"], [1.125], [3.375]), "a.xlsx")
    assert rows(sealer.table(path, decimal_comma=True)) == [[1.125], [3.375]]


@pytest.mark.parametrize(
    "cells",
    [
        ["250.10", "250.1"],
        ["2E3", "4E1"],
        ["1,234", "5,678"],
        ["1.50", "2.00"],
        ["03/04/2026", "05/06/2026"],
        ["two\nlines", 'say "hi", \\"'],
    ],
    ids=repr,
)
def test_a_text_cell_keeps_its_text(column, cells):
    assert column(*cells) == cells


@pytest.mark.parametrize(
    "cells",
    [
        [timedelta(seconds=12.345)],
        [timedelta(hours=30, minutes=15), timedelta(days=400), timedelta(0)],
        [timedelta(minutes=-90), None],
        [0.1, 1e-300, 1.5e300, 123456.789012345],
        [True, False],
    ],
    ids=["fraction", "long", "negative", "doubles", "booleans"],
)
def test_a_typed_cell_keeps_its_type_and_value(column, cells):
    assert repr(column(*cells)) == repr(cells)


def test_a_workbook_has_typed_columns_below_its_title(sealer, file):
    march, may = date(2026, 3, 4), date(2026, 5, 6)
    header = ["id", "code", "dose", "day"]
    book = workbook(["Doses"], [], header, [1, "007", 1.125, march], [2, "012", "n/a", may])
    table = sealer.table(file(book, "a.xlsx"))
    assert table.column_names == header
    assert rows(table) == [[1, "007", 1.125, march], [2, "012", None, may]]
