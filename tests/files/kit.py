"""What the tests of files share: small files to read, and rows in a form that is easy to write."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq

CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}


def lines(*texts):
    return "".join(f"{text}\n" for text in texts)


def packed(text, suffix):
    out = pa.BufferOutputStream()
    with pa.CompressedOutputStream(out, CODECS[suffix]) as stream:
        stream.write(text.encode())
    return out.getvalue().to_pybytes()


def workbook(*rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


def parquet(columns, footer=None, **options):
    """A file without Arrow's own schema, as other writers make it."""
    table, out = pa.table(columns), io.BytesIO()
    with pq.ParquetWriter(out, table.schema, store_schema=False, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(footer or {})
    return out.getvalue()


def orc(columns, **options):
    out = io.BytesIO()
    pyarrow.orc.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def rows(source):
    """An Arrow table's or a DataFrame's rows as lists, sorted by their first value, NULL first."""
    table = source if isinstance(source, pa.Table) else source.toArrow()
    listed = [list(row.values()) for row in table.to_pylist()]
    return sorted(listed, key=lambda row: (row[0] is not None, row[0]))
