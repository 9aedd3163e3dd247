"""Real tables, saved in every ordinary way, give the table that pyarrow reads from the original."""

import functools

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from tests import datasets
from tests.files import forms

SAMPLES = {"penguins.csv": 1, "penguins_raw.csv": 1, "weather.csv": 97, "airports.csv": 5}
"""Each file, and the step by which its rows are taken."""

NOTES = ["Zürich, Genève", 'a "quoted" word', "two\nlines", "5 € – café; or|not", "007"]  # noqa: RUF001


@functools.cache
def original(name):
    """A sample with a column of awkward text, in the types that Davy chooses."""
    nulls = pyarrow.csv.ConvertOptions(null_values=["NA"], strings_can_be_null=True)
    table = pyarrow.csv.read_csv(datasets.folder() / name, convert_options=nulls)
    table = table.take(list(range(0, len(table), SAMPLES[name])))
    table = pa.table([narrowed(column) for column in table.columns], names=table.column_names)
    return table.append_column("note", pa.array(NOTES[at % len(NOTES)] for at in range(len(table))))


def narrowed(column):
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", "UTC"))
    if pa.types.is_floating(column.type):
        # A spreadsheet keeps 15 digits.
        return pa.array(v if v is None else float(f"{v:.15g}") for v in column.to_pylist())
    return column.cast(pa.int32()) if column.type == pa.int64() else column


def assert_same(found, expected):
    assert [name.lower() for name in found.column_names] == [
        name.lower() for name in expected.column_names
    ]
    assert found.schema.types == expected.schema.types
    order = [(name, "ascending") for name in expected.column_names]
    found = found.rename_columns(expected.column_names)
    assert found.sort_by(order).to_pydict() == expected.sort_by(order).to_pydict()


@pytest.mark.parametrize("form", forms.FORMS)
@pytest.mark.parametrize(
    "sample", ["penguins.csv", *(pytest.param(s, marks=pytest.mark.slow) for s in [*SAMPLES][1:])]
)
def test_a_form_gives_the_same_table_and_can_be_appended(sealer, file, sample, form):
    table = original(sample)
    path = file(forms.FORMS[form](table), form)
    name = sealer.seal(path)
    sealer.seal(path, into=name)
    assert_same(sealer.rows(name).to_arrow(), pa.concat_tables([table, table]))


@pytest.mark.parametrize("target", ["parts", "parts/**/*.csv*", "parts/**/*"])
def test_a_folder_or_a_glob(sealer, file, tmp_path, target):
    table = original("airports.csv")
    reordered = table[100:].select(table.column_names[::-1])
    file(forms.text(table[:100]), "parts/a.csv")
    file(forms.FORMS["packed.csv.gz"](reordered), "parts/later/b.csv.gz")
    file("", "parts/_SUCCESS")
    file(b"\0\1", "parts/.a.csv.crc")
    assert_same(sealer.table(tmp_path / target), table)


@pytest.mark.parametrize(
    "form", ["utf-16.txt", "packed.csv.gz", "array.json", "book.xlsx", "table.parquet"]
)
def test_standard_input(davy, tmp_path, form):
    table = original("penguins.csv")
    content = forms.FORMS[form](table)
    content = content.encode() if isinstance(content, str) else content
    davy.ok("seal", "-", "--table", "t", input=content, text=False)
    davy.ok("sql", "SELECT * FROM t", "--output", tmp_path / "out.parquet")
    assert_same(pyarrow.parquet.read_table(tmp_path / "out.parquet"), table)
