"""Lays out rows and schemas exactly as Spark's `show` and `printSchema` do."""

import html
from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

from davy.sql import types as T

_NARROWEST_COLUMN = 3
_ESCAPES = str.maketrans(
    {"\a": r"\a", "\b": r"\b", "\t": r"\t", "\n": r"\n", "\v": r"\v", "\f": r"\f", "\r": r"\r"}
)


def rows_text(
    names: Sequence[str],
    cells: Sequence[Sequence[str | None]],
    shown: int,
    truncate: int,
    vertical: bool,
) -> str:
    """Lay out `shown` rows, with a footer if there are more. `truncate=0` keeps cells whole."""
    header = [name.translate(_ESCAPES) for name in names]
    rows = [[_cell(value, truncate) for value in row] for row in cells[:shown]]
    if vertical and not rows:
        return "(0 rows)"
    lines = _records(header, rows) if vertical else _grid(header, rows, to_right=truncate > 0)
    more = f"only showing top {shown} {'row' if shown == 1 else 'rows'}"
    return "\n".join([*lines, more if len(cells) > shown else ""])


def rows_html(
    names: Sequence[str], cells: Sequence[Sequence[str | None]], shown: int, truncate: int
) -> str:
    """Lay out the rows as HTML for a notebook. No name or value can become markup."""

    def line(tag: str, texts: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"

    rows = [line("td", [_cell(value, truncate) for value in row]) for row in cells[:shown]]
    footer = [f"only showing top {shown} rows"] if len(cells) > shown else []
    return "\n".join(["<table border='1'>", line("th", names), *rows, "</table>", *footer, ""])


def schema_text(schema: T.StructType, levels: int | None) -> str:
    """Return the schema as a tree, `levels` deep or whole."""
    lines = [line for depth, line in _branches(schema, 0) if not levels or depth < levels]
    return "\n".join(["root", *lines, ""])


def _cell(value: str | None, truncate: int) -> str:
    text = "NULL" if value is None else value.translate(_ESCAPES)
    if not 0 < truncate < len(text):
        return text
    return text[:truncate] if truncate < 4 else text[: truncate - 3] + "..."


def _grid(header: list[str], rows: list[list[str]], to_right: bool) -> list[str]:
    widths = [_widest(column) for column in zip(header, *rows, strict=True)]

    def line(row: list[str]) -> str:
        cells = (_pad(text, width, to_right) for text, width in zip(row, widths, strict=True))
        return f"|{'|'.join(cells)}|"

    rule = f"+{'+'.join('-' * width for width in widths)}+"
    return [rule, line(header), rule, *map(line, rows), rule]


def _records(header: list[str], rows: list[list[str]]) -> list[str]:
    left, right = _widest(header), _widest([text for row in rows for text in row])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        for name, text in zip(header, row, strict=True):
            lines.append(f" {_pad(name, left)} | {_pad(text, right)} ")
    return lines


def _pad(text: str, width: int, to_right: bool = False) -> str:
    gap = " " * (width - _width(text))
    return gap + text if to_right else text + gap


def _widest(texts: Sequence[str]) -> int:
    return max([_NARROWEST_COLUMN, *map(_width, texts)])


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(character) in ("W", "F") for character in text)


def _branches(type_: T.DataType, depth: int) -> Iterator[tuple[int, str]]:
    for name, member, note in _members(type_):
        has_parameters = isinstance(
            member, T.DecimalType | T.DayTimeIntervalType | T.YearMonthIntervalType
        )
        label = member.simpleString() if has_parameters else member.typeName()
        yield depth, f"{' |   ' * depth} |-- {name.translate(_ESCAPES)}: {label}{note}"
        yield from _branches(member, depth + 1)


def _members(type_: T.DataType) -> list[tuple[str, T.DataType, str]]:
    match type_:
        case T.StructType():
            return [(f.name, f.dataType, _note("nullable", f.nullable)) for f in type_]
        case T.ArrayType():
            return [("element", type_.elementType, _note("containsNull", type_.containsNull))]
        case T.MapType():
            note = _note("valueContainsNull", type_.valueContainsNull)
            return [("key", type_.keyType, ""), ("value", type_.valueType, note)]
    return []


def _note(name: str, value: bool) -> str:
    return f" ({name} = {str(value).lower()})"
