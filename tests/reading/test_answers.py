"""Davy reads and writes files as Spark did, fails where it failed, or refuses as a case says."""

import pytest

from davy import InternalError, QueryError
from tests.harness import Davy
from tests.reading import recorded
from tests.reading.cases import CASES
from tests.zones import machine_in

SPARKS = recorded()


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with machine_in("UTC"), Davy(tmp_path_factory.mktemp("reading")).session() as spark:
        yield spark


def test_the_recording_has_every_case_and_no_other():
    assert SPARKS.keys() == CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_case(session, tmp_path_factory, name):
    # `tmp_path` has the case's name, which would let a path in a message match a refusal.
    case, folder = CASES[name], tmp_path_factory.mktemp("files")
    if case.refused or "error" in SPARKS[name]:
        with pytest.raises(QueryError, match=case.refused) as raised:
            case.answer(session, folder)
        assert not isinstance(raised.value, InternalError)
    else:
        assert case.answer(session, folder) == SPARKS[name]
