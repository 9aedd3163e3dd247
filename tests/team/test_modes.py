"""Oblivious tables and kept results stay right when several homes write."""

import json

import pytest

from tests.team.kit import NOT_SHARED, insert
from tests.team.leftovers import leftovers

TOTAL = "SELECT sum(patient) AS n FROM visits"
BIGINT = "--schema=patient BIGINT"


@pytest.fixture
def oblivious(owner):
    """Makes `visits` oblivious, with `patient` as its key."""
    seal = ("seal", "-", "--table=visits", "--mode=overwrite", "--oblivious", "--unique=patient")
    owner.ok(*seal, BIGINT, input="patient\n1\n2\n3\n")


def reusing(person):
    """The total, and how many whole results and parts were reused for it."""
    report = person.new_file()
    [row] = person.rows(TOTAL, "--reuse", "--report", report)
    reuse = json.loads(report.read_text())["reuse"]
    return row["n"], reuse["queries"], reuse["parts"]


def test_writers_keep_a_table_oblivious(oblivious, owner, reader, writer):
    writer.add(4)
    writer.ok("seal", "-", "--table=visits", "--mode=append", input="patient\n5\n")
    writer.sql("DELETE FROM visits WHERE patient = 2")
    assert "unique" in writer.fails(1, "sql", insert(4))
    assert owner.patients() == reader.patients() == [1, 3, 4, 5]
    assert "Oblivious" in reader.ok("describe", "visits")


def test_a_writer_does_not_take_away_a_key(oblivious, owner, writer):
    seal = ("seal", "-", "--table=visits", "--mode=overwrite", BIGINT)
    assert "only its owner can change" in writer.fails(1, *seal, input="patient\n4\n4\n")
    writer.ok(*seal, "--unique=patient", input="patient\n4\n")
    assert owner.patients() == [4]


def test_a_key_stays_unique_when_two_homes_append_at_once(oblivious, owner, writer):
    with writer.sealing() as same, writer.sealing() as different:
        owner.add(4)
        status, message = same(4)
        assert (status, "unique" in message) == (1, True), message
        assert different(5)[0] == 0
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, 4, 5], [])


def test_a_kept_result_follows_other_homes_changes(owner, copy, writer):
    assert [reusing(owner), reusing(owner)] == [(6, 0, 0), (6, 1, 0)]
    writer.add(4)
    copy.add(5)
    assert reusing(owner) == (15, 0, 1)
    assert reusing(writer) == (15, 1, 0)
    writer.sql("DELETE FROM visits WHERE patient = 5")
    assert reusing(owner) == (10, 0, 0)


def test_a_writers_delete_removes_the_results_that_others_kept(owner, reader, writer):
    reusing(reader)
    reusing(owner)
    assert list(owner.store.glob("*/reuse/*"))
    writer.sql("DELETE FROM visits WHERE patient = 1")
    assert list(owner.store.glob("*/reuse/*")) == []


def test_a_revoked_member_is_not_served_a_kept_result(owner, reader):
    reusing(owner)
    assert reusing(reader) == (6, 1, 0)
    owner.revoke(reader)
    owner.add(4)
    reusing(owner)
    assert NOT_SHARED in reader.fails(1, "sql", TOTAL, "--reuse")
