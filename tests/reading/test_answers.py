"""Davy reads and writes files as Spark did, fails where it failed, or refuses as a case says."""

import pytest

from davy import InternalError, QueryError
from tests.harness import Davy
from tests.reading import recorded
from tests.reading.cases import CASES
from tests.reading.departures import GARBLED, OWN_ROWS, REFUSALS
from tests.zones import machine_in

SPARKS = recorded()


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with machine_in("UTC"), Davy(tmp_path_factory.mktemp("reading")).session() as spark:
        yield spark


def test_the_recording_has_every_case_and_no_other():
    assert SPARKS.keys() == CASES.keys() >= REFUSALS.keys() | OWN_ROWS.keys()


@pytest.mark.parametrize("name", CASES)
def test_case(session, tmp_path_factory, name):
    # `tmp_path` has the case's name, which would let a path in a message match a refusal.
    case, folder = CASES[name], tmp_path_factory.mktemp("files")
    refusal = case.refused or REFUSALS.get(name)
    if name in OWN_ROWS:
        assert OWN_ROWS[name] in case.answer(session, folder)["rows"]
        assert OWN_ROWS[name] not in SPARKS[name].get("rows", [])
    elif refusal or "error" in SPARKS[name]:
        with pytest.raises(QueryError, match=refusal) as raised:
            case.answer(session, folder)
        assert not isinstance(raised.value, InternalError)
    else:
        try:
            assert case.answer(session, folder) == SPARKS[name]
        except QueryError as error:
            if not (GARBLED in str(error) and "backslash" in name and '"\\' in case.files["a.csv"]):
                raise
