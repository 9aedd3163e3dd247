"""Checks of a refusal: it names its cause, it is not a bug's report, and it seals nothing."""

import re
from contextlib import contextmanager

import pytest

from davy import InternalError, QueryError

PAST_THE_LIMIT = "unpacks past the limit"


@contextmanager
def refused(cause):
    with pytest.raises(QueryError) as raised:
        yield
    assert not isinstance(raised.value, InternalError)
    # A temporary folder has the name of its test, which must not pass for the cause.
    assert re.search(cause, re.sub(r"/test_\w+/", "/", str(raised.value))), raised.value


def assert_not_sealed(sealer, cause, *paths, into=None, **options):
    """Requires that no table is made, and that the table `into` keeps its rows."""

    def state():
        return sealer.client.tables(), into and sealer.rows(into).cells()

    before = state()
    with refused(cause):
        sealer.seal(*paths, into=into, **options)
    assert state() == before
