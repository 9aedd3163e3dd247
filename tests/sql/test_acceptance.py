"""The cases of `sql.json`: faults that other engines have had, with Spark's answers."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from davy import _native
from tests.sql.answers import Column, Failure, plain
from tests.sql.compare import difference

CASES = json.loads((Path(__file__).parent / "sql.json").read_text(encoding="utf-8"))


def typed(values, type_):
    """JSON values, among which decimals, times, NaN and infinities are text, as an Arrow array."""
    text = pa.array([None if value is None else str(value) for value in values], pa.string())
    if pa.types.is_timestamp(type_):
        text = text.cast(pa.timestamp(type_.unit))
    return text.cast(type_)


def typed_columns(rows, types):
    return [typed([row[place] for row in rows], type_) for place, type_ in enumerate(types)]


def expected_answer(case):
    if case.get("error"):
        return Failure(case["error_class"])
    arrays = typed_columns(case["rows"], [_native.parse_type(name) for name in case["types"]])
    return [
        Column(str(place), type_, [plain(scalar) for scalar in array])
        for place, (type_, array) in enumerate(zip(case["types"], arrays, strict=True))
    ]


@pytest.mark.parametrize("partitions", [1, 2, 6, 64])
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(engine, case, partitions):
    engine.cut(None)
    for name, table in case["tables"].items():
        schema = _native.parse_schema(table["schema"])
        files = [
            pa.table(typed_columns(rows, schema.types), schema=schema) for rows in table["files"]
        ]
        engine.load(name, files)

    engine.cut(partitions)
    got = engine.ask(case["sql"])

    if isinstance(got, Failure):
        assert "not supported" not in got.reason
    if isinstance(got, list):
        got = [Column(str(place), column.type, column.values) for place, column in enumerate(got)]
    assert difference(expected_answer(case), got, case.get("ordered", False)) is None
