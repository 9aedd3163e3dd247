"""Commits on S3, when the put of an entry is overtaken, lost, late or not conditional at all."""

from dataclasses import replace
from operator import attrgetter
from threading import Lock

import pytest

from tests.team import proxy as proxies
from tests.team.kit import CREATE, NOT_SHARED, Person, insert
from tests.team.leftovers import leftovers
from tests.team.proxy import REFUSAL, Reply
from tests.team.stores import S3Store

UNKNOWN = "may or may not have been committed"
BUSY = Reply(503, [("Content-Length", "0")], b"")

is_commit = attrgetter("is_commit")


def is_naming(request):
    return request.is_conditional and "/names/" in request.path


@pytest.fixture
def proxy(s3_server):
    with proxies.running(s3_server) as proxy:
        yield proxy


@pytest.fixture
def store(s3_server):
    return S3Store(s3_server)


@pytest.fixture
def owner(tmp_path, store, proxy):
    owner = Person(tmp_path, "owner", {**store.env, **proxy.env})
    owner.sql(CREATE)
    return owner


@pytest.fixture
def left(owner, store):
    return lambda: leftovers(owner, store.as_folder(owner.new_file()))


def after(proxy, action):
    """An answer that does `action`, and only then passes the request on."""
    return lambda request: (action(), proxy.forward(request))[1]


def outage(proxy, matches, is_applied):
    """Fails the next request that `matches` and all after it. Returns a list for the first."""
    held = []

    def fail(request):
        held.append(request)
        if is_applied:
            proxy.forward(request)
        proxy.answer = lambda _: REFUSAL
        return REFUSAL

    proxy.on_next(matches, fail)
    return held


def test_an_entry_whose_number_is_taken_goes_in_the_next(owner, writer, proxy, left):
    proxy.on_next(is_commit, after(proxy, lambda: owner.add(5)))
    writer.add(4)
    assert owner.history("made_by", "rows") == [("owner", 3), ("owner", 4), ("walt", 5)]
    assert (owner.patients(), left()) == ([1, 2, 3, 4, 5], [])


def test_a_revocation_beats_an_entry_that_is_on_its_way(owner, writer, proxy, left):
    proxy.on_next(is_commit, after(proxy, lambda: owner.revoke(writer)))
    assert NOT_SHARED in writer.fails(1, "sql", insert(4))
    assert (owner.patients(), left()) == ([1, 2, 3], [])


def test_a_revocation_that_is_overtaken_keeps_the_row_and_still_holds(owner, writer, proxy):
    proxy.on_next(is_commit, after(proxy, lambda: writer.add(4)))
    owner.revoke(writer)
    assert NOT_SHARED in writer.fails(1, "sql", insert(5))
    assert owner.patients() == [1, 2, 3, 4]


def test_a_drop_that_is_overtaken_by_a_commit_is_refused(owner, writer, proxy):
    proxy.on_next(is_commit, after(proxy, lambda: writer.add(4)))
    assert "never seen" in owner.fails(1, "drop", "visits")
    assert owner.patients() == [1, 2, 3, 4]


def test_an_entry_does_not_take_a_number_that_a_drop_has_freed(owner, writer, proxy, store, left):
    proxy.on_next(is_commit, after(proxy, lambda: (owner.add(5), owner.ok("drop", "visits"))))
    assert "dropped" in writer.fails(1, "sql", insert(4))
    assert (len([name for name in store.objects() if "/logs/" in name]), left()) == (1, [])


@pytest.mark.parametrize("reply", [None, BUSY, REFUSAL], ids=["hung up", "busy", "refused"])
@pytest.mark.parametrize("is_applied", [True, False], ids=["reply lost", "request lost"])
def test_one_failed_put_gives_the_row_once(owner, proxy, left, is_applied, reply):
    proxy.on_next(is_commit, lambda request: (is_applied and proxy.forward(request), reply)[1])
    owner.add(4)
    assert (owner.patients(), owner.history("version"), left()) == ([1, 2, 3, 4], [1, 2], [])


def test_a_store_that_shows_other_bytes_for_an_entry_does_not_get_its_rows_twice(owner, proxy):
    def garbled(request):
        reply = proxy.forward(request)
        return replace(reply, body=reply.body[::-1])

    def commit(request):
        proxy.on_next(lambda read: (read.method, read.path) == ("GET", request.path), garbled)
        return proxy.forward(request)

    proxy.on_next(is_commit, commit)
    owner.add(4)
    assert proxy.answer == proxy.forward
    assert (owner.patients(), owner.history("version")) == ([1, 2, 3, 4], [1, 2])


def test_a_reply_that_fails_only_after_others_have_built_on_the_entry(owner, writer, proxy, left):
    def late(request):
        proxy.forward(request)
        owner.sql("DELETE FROM visits WHERE patient = 1")
        owner.ok("vacuum", "--purge")
        return BUSY

    proxy.on_next(is_commit, late)
    writer.add(4)
    assert (writer.patients(), left()) == ([2, 3, 4], [])


@pytest.mark.parametrize("home", ["owner", "writer"])
@pytest.mark.parametrize("arrives", ["at once", "before the vacuum", "after the vacuum"])
def test_vacuum_settles_a_commit_of_unknown_outcome(owner, proxy, left, request, home, arrives):
    person = request.getfixturevalue(home)
    held = outage(proxy, is_commit, is_applied=arrives == "at once")
    assert UNKNOWN in person.fails(1, "sql", insert(4))
    proxy.answer = proxy.forward
    if arrives == "before the vacuum":
        assert proxy.forward(held[0]).status == 200
    person.ok("vacuum")
    assert proxy.forward(held[0]).status == 412
    assert owner.patients() == ([1, 2, 3] if arrives == "after the vacuum" else [1, 2, 3, 4])
    assert (person.claims(), left()) == ([], [])


@pytest.mark.parametrize("is_applied", [True, False])
def test_vacuum_settles_a_create_of_unknown_outcome(owner, proxy, store, left, is_applied):
    held = outage(proxy, is_naming, is_applied)
    assert UNKNOWN in owner.fails(1, "sql", "CREATE TABLE later AS SELECT 1 AS n")
    proxy.answer = proxy.forward
    owner.ok("vacuum")
    assert proxy.forward(held[0]).status == 412
    tables = ["later", "visits"] if is_applied else ["visits"]
    assert (owner.tables(), left()) == (tables, [])
    assert len([name for name in store.objects() if "/logs/" in name]) == len(tables)


def test_a_store_that_ignores_the_condition_is_only_read(owner, writer, proxy, store, s3_server):
    turn = Lock()

    def unconditionally(request):
        if not request.is_conditional:
            return proxy.forward(request)
        # The condition is signed, so it is made true instead of being taken off.
        with turn:
            if (reply := proxy.forward(request)).status != 412:
                return reply
            s3_server.filesystem.delete_file(request.path.lstrip("/"))
            return proxy.forward(request)

    heir, before = owner.restored(), store.objects()
    proxy.answer = unconditionally
    for person, command in (
        (writer, ["sql", insert(4)]),
        (writer, ["sql", "DELETE FROM visits"]),
        (writer, ["sql", "CREATE TABLE mine AS SELECT 1 AS n"]),
        (heir, ["key", "revoke", "visits", "--member=walt"]),
        (heir, ["drop", "visits"]),
    ):
        refusal = person.fails(1, *command)
        assert ("cannot compare and swap" in refusal, UNKNOWN in refusal) == (True, False), refusal
    assert heir.patients() == writer.patients() == [1, 2, 3]
    assert store.objects() == before


def test_a_home_probes_a_store_once(owner, writer, proxy):
    def probes(patient):
        puts = []
        proxy.answer = lambda request: (puts.append(request), proxy.forward(request))[1]
        writer.add(patient)
        return any(put.is_conditional and not put.is_commit for put in puts)

    assert [probes(4), probes(5)] == [True, False]
