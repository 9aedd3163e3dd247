"""The ways in which people save a table. Each takes an Arrow table and gives a file's bytes."""

import csv
import datetime
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def text(table, *, spell=str, null="", names=None, above=(), below=(), between=None, **dialect):
    """CSV, with the rows `above` and `below` the table, and the row `between` every seventh."""
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n", **dialect})
    writer.writerows([*above, names or table.column_names])
    for at, row in enumerate(_rows(table)):
        if between is not None and at % 7 == 3:
            writer.writerow(between)
        writer.writerow(_cell(value, spell, null) for value in row)
    writer.writerows(below)
    return out.getvalue()


def workbook(table, above=(), indent=0):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.create_sheet("Unused")
    for row in [*above, table.column_names, *_rows(table)]:
        local = [v.replace(tzinfo=None) if isinstance(v, datetime.datetime) else v for v in row]
        book.active.append([None] * indent + local)
    book.save(out)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


def arrow(table, new_writer=pa.ipc.new_file, compression=None):
    out, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression=compression)
    with new_writer(out, table.schema, options=options) as writer:
        writer.write_table(table)
    return out.getvalue()


def json_array(table, **style):
    return json.dumps(table.to_pylist(), default=str, **style)


def json_lines(table):
    return "".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist())


def _rows(table):
    return [list(row.values()) for row in table.to_pylist()]


def _cell(value, spell, null):
    return value if isinstance(value, str) else spell(value) if value is not None else null


def _numbers(template, marks):
    def spell(value):
        is_number = isinstance(value, int | float)
        return format(value, template).translate(str.maketrans(",.", marks)) if is_number else value

    return spell


def _dates(day, clock=" %H:%M"):
    def spell(value):
        if isinstance(value, datetime.datetime):
            return value.strftime(day + clock)
        return value.strftime(day) if isinstance(value, datetime.date) else value

    return spell


def _with_nulls_as(word):
    """In a column of text the word would be a value, so a NULL there stays an empty field."""

    def write(table):
        strings = [field.name for field in table.schema if field.type == pa.string()]
        for name in strings:
            at = table.column_names.index(name)
            table = table.set_column(at, name, table[name].fill_null(""))
        return text(table, null=word)

    return write


def _padded(words, table):
    return [*words, *[""] * (table.num_columns - len(words))]


def _spaced(table):
    quoted = text(table, delimiter="\x1f", quoting=csv.QUOTE_ALL)
    return quoted.replace("\x1f", ", ")


FORMS = {
    "clean.csv": text,
    "semicolons.csv": lambda t: text(t, delimiter=";"),
    "tabs.tsv": lambda t: text(t, delimiter="\t"),
    "tabs.txt": lambda t: text(t, delimiter="\t"),
    "bars.csv": lambda t: text(t, delimiter="|"),
    "separator-line.csv": lambda t: "sep=;\r\n" + text(t, delimiter=";"),
    "spaces-after-commas.csv": _spaced,
    "all-quoted.csv": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "decimal-commas.csv": lambda t: text(t, delimiter=";", spell=_numbers("", ".,")),
    "quoted-decimal-commas.csv": lambda t: text(t, spell=_numbers("", ".,")),
    "thousands.csv": lambda t: text(t, spell=_numbers(",", ",.")),
    "german-thousands.csv": lambda t: text(t, delimiter=";", spell=_numbers(",", ".,")),
    "french-thousands.csv": lambda t: text(t, delimiter=";", spell=_numbers(",", "\u202f,")),
    "bom.csv": lambda t: text(t).encode("utf-8-sig"),
    "utf-16.txt": lambda t: text(t, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16-be.csv": lambda t: ("\ufeff" + text(t)).encode("utf-16-be"),
    "windows-1252.csv": lambda t: text(t).encode("cp1252"),
    "crlf.csv": lambda t: text(t, lineterminator="\r\n"),
    "cr.csv": lambda t: text(t, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no-last-line-end.csv": lambda t: text(t).rstrip("\n"),
    "empty-lines.csv": lambda t: text(t, above=[[]], between=[], below=[[], []]),
    "lines-of-spaces.csv": lambda t: text(t, between=["  "]),
    "empty-rows.csv": lambda t: text(t, between=_padded([], t), below=[_padded([], t)] * 3),
    "empty-column.csv": lambda t: text(t.append_column("", pa.nulls(len(t)))),
    "title.csv": lambda t: text(t, above=[["Field report"]]),
    "title-and-gap.csv": lambda t: text(t, above=[_padded(["Report"], t), _padded([], t)]),
    "export-details.csv": lambda t: text(t, above=[["Exported", "2026-01-05"], ["By", "Al"], []]),
    "spaced-header.csv": lambda t: text(t, names=[f" {name} " for name in t.column_names]),
    "capital-header.csv": lambda t: text(t, names=[name.upper() for name in t.column_names]),
    "day-first.csv": lambda t: text(t, spell=_dates("%d/%m/%Y")),
    "month-first.csv": lambda t: text(t, spell=_dates("%-m/%-d/%Y", " %-I:%M:%S %p")),
    "dotted-dates.csv": lambda t: text(t, spell=_dates("%d.%m.%Y")),
    "year-first.csv": lambda t: text(t, spell=_dates("%Y/%m/%d")),
    "short-months.csv": lambda t: text(t, spell=_dates("%d-%b-%Y")),
    "long-months.csv": lambda t: text(t, spell=_dates("%B %-d, %Y")),
    **{f"missing-{at}.csv": _with_nulls_as(w) for at, w in enumerate(["NA", "#N/A", "NULL", "-"])},
    "packed.csv.gz": lambda t: gzip.compress(text(t).encode()),
    "array.json": json_array,
    "indented.json": lambda t: json_array(t, indent=2, ensure_ascii=False).encode("utf-8-sig"),
    "utf-16.json": lambda t: json_array(t, ensure_ascii=False).encode("utf-16"),
    "wrapped.json": lambda t: f'{{"data": {json_array(t)}}}',
    "lines.jsonl": json_lines,
    "lines-with-no-extension": json_lines,
    "lines.jsonl.gz": lambda t: gzip.compress(json_lines(t).encode()),
    "book.xlsx": workbook,
    "titled.xlsx": lambda t: workbook(t, above=[[], ["Report"], []], indent=1),
    "table.parquet": parquet,
    "table.parquet.gz": lambda t: gzip.compress(parquet(t)),
    "file.arrow": arrow,
    "packed.feather": lambda t: arrow(t, compression="lz4"),
    "stream.arrows": lambda t: arrow(t, pa.ipc.new_stream),
}
