"""Cases with Spark's answers: faults that other engines have had, and those that Davy has had.

`sql.json` has the first and `wrong-answers.json` the second. A case there may also have `setup`
statements, identity `functions` and column `names`. With `"refused": WORDS`, Davy must say that
WORDS is not supported instead of answering.
"""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from davy import _native
from tests.sql.answers import Column, Failure, plain
from tests.sql.compare import difference
from tests.sql.engines import davy_engine


def cases_of(file):
    cases = json.loads((Path(__file__).parent / file).read_text(encoding="utf-8"))
    return [pytest.param(case, id=case["name"]) for case in cases]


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
    arrays = [[] for _ in case["types"]]
    if case["rows"]:
        arrays = typed_columns(case["rows"], [_native.parse_type(name) for name in case["types"]])
    return [
        Column(str(place), type_, [plain(scalar) for scalar in array])
        for place, (type_, array) in enumerate(zip(case["types"], arrays, strict=True))
    ]


def load_tables(engine, case):
    for name, table in case["tables"].items():
        schema = _native.parse_schema(table["schema"])
        files = [
            pa.table(typed_columns(rows, schema.types), schema=schema) for rows in table["files"]
        ]
        engine.load(name, files)


def check(case, got):
    if isinstance(got, Failure):
        assert "not supported" not in got.reason
    if isinstance(got, list):
        if "names" in case:
            assert [column.name for column in got] == case["names"]
        got = [Column(str(place), column.type, column.values) for place, column in enumerate(got)]
    assert difference(expected_answer(case), got, case.get("ordered", False)) is None


@pytest.fixture(scope="module", params=cases_of("sql.json"))
def loaded(engine, request):
    """A case whose tables are sealed, once for every number of partitions."""
    engine.cut(None)
    load_tables(engine, request.param)
    return request.param


@pytest.mark.parametrize("partitions", [1, 2, 6, pytest.param(64, marks=pytest.mark.slow)])
def test_case(engine, loaded, partitions):
    engine.cut(partitions)
    check(loaded, engine.ask(loaded["sql"]))


@pytest.mark.parametrize("case", cases_of("wrong-answers.json"))
def test_former_wrong_answer(case):
    with davy_engine() as engine:
        load_tables(engine, case)
        for name in case.get("functions", []):
            engine.session.udf.register(name, lambda value: value, "int")
        failures = [found for sql in case.get("setup", []) if (found := engine.ask(sql))]
        for partitions in (None, 2, 6):
            engine.cut(partitions)
            got = failures[0] if failures else engine.ask(case["sql"])
            if "refused" in case:
                assert isinstance(got, Failure)
                assert "not supported" in got.reason
                assert case["refused"] in got.reason
            else:
                check(case, got)
