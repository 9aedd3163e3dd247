"""Compares Davy's public names with PySpark's.

`python -m tests.snippets.surface` writes docs/supported.md.
"""

import importlib
import inspect
import textwrap

from tests.harness import ROOT
from tests.snippets import recorded

PAGE = ROOT / "docs" / "supported.md"
CLASSES = (
    "SparkSession",
    "DataFrame",
    "Column",
    "GroupedData",
    "Window",
    "WindowSpec",
    "DataFrameNaFunctions",
    "DataFrameStatFunctions",
    "DataFrameReader",
    "DataFrameWriter",
    "Catalog",
    "UDFRegistration",
    "SparkContext",
    "RDD",
)

_INTRODUCTION = """\
# What of PySpark is supported

Each list sets Davy against PySpark 4.3. A name that is not supported raises an error that says so.
[PySpark programs](pyspark.md) has the arguments that are refused, and what differs.

`python -m tests.snippets.surface` writes this page.
"""


def classes(package):
    """Each of `CLASSES`, from `package`: pyspark or davy."""
    top, sql = importlib.import_module(package), importlib.import_module(f"{package}.sql")
    return [getattr(top if name in ("SparkContext", "RDD") else sql, name) for name in CLASSES]


def public_names(owner):
    """The names of a class's public members."""
    return [name for name in dir(owner) if not name.startswith("_")]


def parameters(function):
    """A function's parameters with their defaults, or None for what is no function."""
    if not (inspect.isroutine(function) and callable(function)):
        return None
    listed = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in listed if each.name != "self"]
    return [str(each if _is_plain(each.default) else each.replace(default=...)) for each in bare]


def offered():
    """Davy's own public objects, by names such as `DataFrame.select`."""
    from davy import sql

    members = {
        f"{module}.{name}": getattr(getattr(sql, module), name)
        for module in ("functions", "types")
        for name in getattr(sql, module).__all__
    }
    for owner in classes("davy"):
        members |= {f"{owner.__name__}.{n}": getattr(owner, n) for n in public_names(owner)}
    return members


def page():
    """The text of docs/supported.md."""
    from davy._native import functions

    theirs, ours = recorded("pyspark"), offered()
    sections = [_INTRODUCTION]
    for part in (*CLASSES, "types", "functions"):
        names = [name for name in theirs if name.startswith(f"{part}.")]
        sections.append(f"## `{part}`\n")
        sections += _paragraph("Supported", [name for name in names if name in ours])
        sections += _paragraph("Not supported", [name for name in names if name not in ours])
    sections.append("## Functions in SQL\n")
    sections += _paragraph("Supported", sorted(filter(str.isidentifier, functions())))
    return "\n".join(sections)


def _is_plain(default):
    return default is inspect.Parameter.empty or isinstance(default, int | float | str | None)


def _paragraph(title, names):
    listed = ", ".join(f"`{name.rpartition('.')[2]}`" for name in names)
    return [textwrap.fill(f"**{title} ({len(names)}):** {listed}", 120) + "\n"] if names else []


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
