"""Each snippet gives on Davy the answer that real PySpark gave."""

import os
import time

import pytest

from davy import QueryError
from tests.harness import Davy
from tests.snippets import REFUSED, TOPICS, answer, namespace, recorded, snippets

# The topics with the most stages to cut.
_PARTITIONED = ("joins", "recipes", "rdds")
_ANSWERS = {topic: recorded(topic) for topic in TOPICS}


def _cases(topics):
    return [
        pytest.param(snippet, _ANSWERS[topic][snippet], id=f"{topic}: {snippet[:80]}")
        for topic in topics
        for snippet in snippets(topic)
    ]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """The snippets' names, on one session, in the time zone of the recording."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", "UTC")
        time.tzset()
        with Davy(tmp_path_factory.mktemp("snippets")).session() as spark:
            spark.conf.set("spark.master", "local[1]")
            yield namespace("davy", spark)
    time.tzset()


@pytest.fixture(autouse=True)
def _empty_catalog(names):
    """A snippet that fails halfway must not fail the next one."""
    yield
    spark = names["spark"]
    for table in spark.catalog.listTables():
        spark.sql(f"DROP {'VIEW' if table.isTemporary else 'TABLE'} {table.name}")


def _check(snippet, expected, names, folder):
    if expected != "error":
        assert answer(snippet, names, folder) == expected
        return
    with pytest.raises(QueryError) as caught:
        answer(snippet, names, folder)
    assert "bug in" not in str(caught.value)


@pytest.mark.parametrize(("snippet", "expected"), _cases(t for t in TOPICS if t != REFUSED))
def test_uncut(snippet, expected, names, tmp_path):
    _check(snippet, expected, names, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("snippet", "expected"), _cases(_PARTITIONED))
def test_with_6_partitions(snippet, expected, names, tmp_path):
    names["spark"].conf.set("davy.partitions", 6)
    try:
        _check(snippet, expected, names, tmp_path)
    finally:
        names["spark"].conf.unset("davy.partitions")


@pytest.mark.parametrize(("snippet", "expected"), _cases([REFUSED]))
def test_what_only_spark_answers_is_refused(snippet, expected, names, tmp_path):
    assert expected != "error"
    with pytest.raises(QueryError, match="not supported"):
        answer(snippet, names, tmp_path)
