"""The format of the stored cases.

A blank line ends a case. Lines that start with `#` are notes, those that start with `=>` are
Spark's answer, and the rest are the statement. An answer is one of:

    => NAME :: TYPE :: VALUE, VALUE, ...     a line for each column, with values in JSON
    => fails: ERROR_CLASS                    Davy must raise QueryError; the class is only a note
    => done                                  a command, which the cases after it may rely on

Add `=> refused` by hand where Davy must say "not supported" instead of giving Spark's answer.
Rows are compared in order only if the outermost query has ORDER BY.
"""

import json
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tests.sql.answers import Column, Failure

FOLDER = Path(__file__).parent / "cases"

_ANSWER = "=> "
_SEPARATOR = " :: "


@dataclass
class Case:
    sql: str
    answer: list[Column] | Failure | None = None
    """None until it is recorded."""
    refused: bool = False
    notes: list[str] = field(default_factory=list)
    line: int = 0

    @property
    def is_command(self):
        return self.answer == []


def files():
    return sorted(FOLDER.glob("*.txt"))


def read(path):
    lines = enumerate(path.read_text(encoding="utf-8").split("\n"), start=1)
    blocks = groupby(lines, key=lambda numbered: bool(numbered[1]))
    return [_parse(list(block)) for filled, block in blocks if filled]


def write(path, cases):
    path.write_text("\n".join(map(_format, cases)), encoding="utf-8")


def _parse(block):
    case, statement, answer = Case("", line=block[0][0]), [], []
    for _, line in block:
        if line.startswith("#"):
            case.notes.append(line)
        elif line == _ANSWER + "refused":
            case.refused = True
        elif line.startswith(_ANSWER):
            answer.append(line.removeprefix(_ANSWER))
        else:
            statement.append(line)
    if not statement:
        raise ValueError(f"the case at line {case.line} has no statement")
    case.sql, case.answer = "\n".join(statement), _parse_answer(answer)
    return case


def _parse_answer(lines):
    if not lines:
        return None
    if lines == ["done"]:
        return []
    if _SEPARATOR not in lines[0]:
        return Failure(lines[0].removeprefix("fails: "))
    return [_parse_column(line) for line in lines]


def _parse_column(line):
    name, type_, values = f"{line} ".split(_SEPARATOR, 2)
    return Column(json.loads(name) if name[0] == '"' else name, type_, json.loads(f"[{values}]"))


def _format(case):
    if isinstance(case.answer, Failure):
        answer = [f"fails: {case.answer.reason}"]
    elif case.is_command:
        answer = ["done"]
    else:
        answer = [_format_column(column) for column in case.answer or []]
    if case.refused:
        answer.append("refused")
    return "\n".join([*case.notes, case.sql, *(_ANSWER + line for line in answer), ""])


def _format_column(column):
    name = column.name
    if not name or not name.isprintable() or name[0] == '"' or "::" in name:
        name = _json(name).replace("::", r":\u003a")
    return _SEPARATOR.join([name, column.type, _json(column.values)[1:-1]]).rstrip()


def _json(value):
    """JSON in which only the characters that cannot be seen are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
