"""Lines of PySpark, with the answers that real PySpark gave.

`NAME.txt` holds a snippet on each line, and `NAME.json` their answers. A snippet is statements and
then an expression, over the names in `namespace`. A `Column` is selected from `df`. A DataFrame's
rows may come in any order, so a snippet about order ends with `collect()`.

After adding a snippet, run `python -m tests.snippets.record`.
"""

import ast
import importlib
import io
import itertools
import json
import linecache
import operator
from contextlib import redirect_stdout
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy
import pandas
import pyarrow

FOLDER = Path(__file__).parent
TOPICS = sorted(file.stem for file in FOLDER.glob("*.txt"))
REFUSED = "refused"
"""The topic of snippets that Spark answers, and that Davy says are not supported."""

# What Spark's and Davy's floating-point results must agree to.
_DIGITS = 12

_COLUMNS = {
    "id INT": [1, 2, 3, 4],
    "g STRING": ["a", "a", "b", "a"],
    "n INT": [7, -3, 2, None],
    "x DOUBLE": [0.25, 2.5, -0.75, None],
    "m DECIMAL(6,2)": [Decimal("1.25"), Decimal("-20.50"), Decimal("3.00"), None],
    "b BOOLEAN": [True, False, True, None],
    "s STRING": ["Hello World", " all 42 é ", "", None],
    "d DATE": [date(2020, 1, 31), date(2020, 2, 29), date(1999, 12, 26), None],
    "t TIMESTAMP": [
        datetime(2020, 3, 1, 12, 30, 45, 123456, timezone.utc),
        datetime(2020, 3, 1, 13, 5, tzinfo=timezone.utc),
        datetime(2001, 9, 9, tzinfo=timezone.utc),
        None,
    ],
    "xs ARRAY<INT>": [[3, 1, 3], [2, None], [], None],
    "ws ARRAY<STRING>": [["a", "b"], ["c", None], ["b"], None],
    "kv MAP<STRING,INT>": [{"a": 1}, {"b": 2}, {}, None],
    "st STRUCT<a:INT,b:STRING>": [(1, "p"), (2, None), (3, "r"), None],
    "j STRING": ['{"a":1,"b":[2,3]}', '{"a":null}', "{}", None],
}
_STAFF = [
    (1, "Ada", 10, None, 5200.0, date(2015, 3, 1)),
    (2, "Bo", 10, 1, 4100.5, date(2018, 7, 15)),
    (3, "Cy", 20, 1, 4100.5, date(2018, 7, 31)),
    (4, "Di", 20, 3, None, date(2021, 12, 31)),
    (5, "Ed O'Neil", None, 3, 2800.25, None),
    (6, "Flo", 40, 5, 3900.0, date(2020, 2, 29)),
]
_TEAMS = [(10, "Research", "Oslo"), (20, "Sales", "Lima"), (30, "Legal", None)]
_GAPS = [(1, 1.5, "a", True), (None, float("nan"), None, None), (3, None, "b", False), (None,) * 4]


def snippets(topic):
    """A topic's lines, less blanks and comments."""
    lines = (FOLDER / f"{topic}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def recorded(name):
    """What the recorder stored under this name."""
    file = FOLDER / f"{name}.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def namespace(package, spark):
    """The names that snippets use, from `package`: pyspark or davy."""
    sql = importlib.import_module(f"{package}.sql")
    df = spark.createDataFrame(list(zip(*_COLUMNS.values(), strict=True)), ", ".join(_COLUMNS))
    sc = spark.sparkContext
    return {
        "F": importlib.import_module(f"{package}.sql.functions"),
        "T": importlib.import_module(f"{package}.sql.types"),
        "StorageLevel": importlib.import_module(package).StorageLevel,
        "Column": sql.Column,
        "Row": sql.Row,
        "Window": sql.Window,
        "spark": spark,
        "sc": sc,
        "nums": sc.parallelize([3, 1, 4, 1, 5, 9, 2, 6], 3),
        "pairs": sc.parallelize([("b", 1), ("a", 2), ("c", 0), ("a", 3), ("b", 2), ("a", 1)], 2),
        "more": sc.parallelize([("a", "x"), ("d", "y"), ("a", "z")], 2),
        "add": operator.add,
        "df": df,
        "few": df.select("id", "g", "n"),
        "other": spark.createDataFrame([("a", 10), ("c", 30), (None, 0)], "g STRING, v INT"),
        "staff": spark.createDataFrame(_STAFF, ["id", "name", "team", "boss", "pay", "hired"]),
        "teams": spark.createDataFrame(_TEAMS, ["team", "name", "city"]),
        "gaps": spark.createDataFrame(_GAPS, "i INT, x DOUBLE, s STRING, b BOOLEAN"),
        "odd": spark.createDataFrame([(1, 2, "x")], ["a.b", "c d", "e`f'"]),
        **{each.__name__: each for each in (date, datetime, timedelta, Decimal)},
        **{each.__name__: each for each in (itertools, numpy, pandas, pyarrow)},
    }


def answer(snippet, names, folder):
    """What a snippet gives and prints. `folder` is for its files."""

    def file(name, text):
        (folder / name).write_bytes(text.encode())
        return str(folder / name)

    def written():
        parts = sorted((folder / "out").rglob("part-*"))
        return [(str(part.parent.relative_to(folder)), part.read_text("utf-8")) for part in parts]

    scope = {**names, "file": file, "out": str(folder / "out"), "written": written}
    # As a notebook would, so that a lambda's source can be found.
    linecache.cache["snippet"] = (len(snippet), None, [snippet], "snippet")
    *statements, last = ast.parse(snippet).body
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(ast.Module(statements, []), "snippet", "exec"), scope)
        value = eval(compile(ast.Expression(last.value), "snippet", "eval"), scope)
    if printed.getvalue():
        return {"printed": printed.getvalue()}
    if isinstance(value, names["Column"]):
        value = names["df"].select(value)
    if not isinstance(value, type(names["df"])):
        return {"value": _text(value)}
    return {
        "columns": [list(pair) for pair in value.dtypes],
        "rows": sorted(_text(tuple(row)) for row in value.collect()),
    }


def _text(value):
    match value:
        case float():
            return repr(float(f"{value:.{_DIGITS}g}"))
        case bytearray():
            return repr(bytes(value))
        case dict():
            return f"{{{', '.join(sorted(f'{_text(k)}: {_text(v)}' for k, v in value.items()))}}}"
        case tuple() if hasattr(value, "__fields__"):
            return f"Row({', '.join(map('{}={}'.format, value.__fields__, map(_text, value)))})"
        case list():
            return f"[{', '.join(map(_text, value))}]"
        case tuple():
            return f"({', '.join(map(_text, value))})"
    return repr(value)
