"""What a case is, and how either engine is asked for its answer, which is fit for JSON."""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tests.zones import KEY

CORRUPT = "_corrupt_record string"
BAD_ENCODING = r"\bencoding\b"


def malformed(line):
    """The refusal of a row that would lose a value, where the program names no mode."""
    return rf"(?s)(?=.*\bline {line}\b).*\bmode\b"


def open_quote(line):
    """The refusal of a line that ends within quotes, where `multiLine` is not given."""
    return rf"(?s)(?=.*\bline {line}\b).*\bmultiLine\b"


@dataclass
class Read:
    """`files` maps paths to text, bytes, or a function that writes the file at a path.

    `paths` are loaded, unless there are none. Then comes `then(frame, functions)`, or `query` over
    the view `t`. In a query or an option, `<folder>` is the files' folder. `refused` matches
    Davy's message where it refuses what Spark reads.
    """

    format: str
    files: dict
    schema: str | None
    options: dict
    paths: tuple = ("",)
    zone: str = "UTC"
    then: Callable | None = None
    query: str | None = None
    refused: str | None = None

    def answer(self, spark, folder):
        spark.conf.set(KEY, self.zone)
        for name, content in self.files.items():
            _put(folder / name, content)
        frame = self._load(spark, folder) if self.paths else None
        if self.then:
            engine = type(spark).__module__.partition(".")[0]
            frame = self.then(frame, importlib.import_module(f"{engine}.sql.functions"))
        if self.query:
            if self.paths:
                frame.createOrReplaceTempView("t")
            frame = spark.sql(_placed(self.query, folder))
        return {"dtypes": [list(column) for column in frame.dtypes], "rows": _rows(frame)}

    def _load(self, spark, folder):
        options = {name: _placed(value, folder) for name, value in self.options.items()}
        reader = spark.read.format(self.format).options(**options)
        if self.schema:
            reader = reader.schema(self.schema)
        paths = [str(folder / path) for path in self.paths]
        return reader.load(paths if len(paths) > 1 else paths[0])


@dataclass
class Write:
    """Writes a query's rows. The answer has each data file's bytes, by its folder and extension."""

    format: str
    query: str
    options: dict = field(default_factory=dict)
    zone: str = "UTC"
    refused = None

    def answer(self, spark, folder):
        spark.conf.set(KEY, self.zone)
        out = folder / "out"
        spark.sql(self.query).write.save(str(out), format=self.format, **self.options)
        files = [
            [
                str(path.with_stem("*").relative_to(out)),
                path.read_bytes().decode(errors="surrogateescape"),
            ]
            for path in out.rglob("[!._]*")
            if path.is_file()
        ]
        return {"files": sorted(files)}


def read(format_, files, schema=None, **options):
    """A `Read` of files, or of one file's content. Keywords that it lacks are reader's options."""
    own = {name: options.pop(name) for name in options.keys() & Read.__annotations__.keys()}
    if not isinstance(files, dict):
        files, own = {f"a.{format_}": files}, {"paths": (f"a.{format_}",), **own}
    return Read(format_, files, schema, options, **own)


csv, jsonl, text, parquet, orc = (
    partial(read, name) for name in ("csv", "json", "text", "parquet", "orc")
)


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def _placed(value, folder):
    return value.replace("<folder>", str(folder)) if isinstance(value, str) else value


def _rows(frame):
    """The rows in order, as the engine's own strings, since Python's types lose some values."""
    shown = {
        f"c{at}": f"hex(c{at})" if type_ == "binary" else f"CAST(c{at} AS STRING)"
        for at, (_, type_) in enumerate(frame.dtypes)
    }
    if shown:
        frame = frame.toDF(*shown).selectExpr(*shown.values())
    return sorted(map(list, frame.collect()), key=json.dumps)
