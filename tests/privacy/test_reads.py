"""What the host and the store see of a job does not depend on whether one row passes a filter."""

import struct

import pytest

from davy import QueryError
from tests.hostile import Adversary
from tests.hostile.wire import Kind
from tests.privacy.kit import ignore_consent, studying
from tests.sealed_tables import open_table

pytestmark = ignore_consent

# Each has several row groups, in the order of `id`, so that statistics could skip most of them.
STAFF = """
    SELECT id, CASE id WHEN 42 THEN {} WHEN 43 THEN {} ELSE pmod(hash(id), 1000) END AS salary,
           pmod(hash(id, 1), 1000) AS bonus
    FROM range(280000)"""
LIST = "SELECT id AS person, pmod(hash(id, 2), 1000) AS tag FROM range(300000)"
VISITS = "SELECT id, pmod(hash(id, 3), 1000) AS cost FROM range(290000)"
PROBE = "WHERE id = 42 AND salary > {}"
QUERIES = {
    "alone": f"SELECT avg(bonus) FROM staff {PROBE}",
    "joined": f"SELECT tag, avg(bonus) FROM staff JOIN list ON id = person {PROBE} GROUP BY tag",
    "two hidden": f"SELECT avg(cost) FROM staff JOIN visits USING (id) {PROBE}",
}


@pytest.fixture(scope="module")
def study(shared):
    tables = {"rich": STAFF.format(900, 100), "poor": STAFF.format(100, 900)}
    with studying(shared, **tables, list=LIST, visits=VISITS) as study:
        study.show("list")
        yield study


def offer(study, kind, table, queries, name=None, **terms):
    name, column = name or table, "cost" if table == "visits" else "bonus"
    if kind == "aggregate":
        study.private(table, name=name, bounds={column: (0, 1000)}, **terms)
    else:
        study.exact(table, *queries, name=name, **terms)


def seen(study, kit, query, staff):
    """Each read of a table, with its offset and length, and the report's count of bytes."""
    tables = {"staff": staff, "list": "list", "visits": "visits"}
    files = {
        str(path.relative_to(study.davy.store)): (name, at, path.suffix)
        for name, table in tables.items()
        for at, file in enumerate(open_table(study.davy, table).files)
        for path in (file.data, file.hashes)
    }
    kit.forget()
    study.run(study.propose(query), host=kit.program)
    reads = [
        (*files[frame.object], *struct.unpack("<QI", frame.payload[-12:]))
        for frame in kit.frames
        if frame.kind == Kind.READ and not frame.object.startswith("jobs/")
    ]
    return sorted(reads), study.report["bytes_read"]


@pytest.mark.parametrize("shape", QUERIES)
@pytest.mark.parametrize("kind", ["aggregate", "exact"])
def test_the_reads_are_the_same_whether_or_not_a_row_passes(study, kit, kind, shape):
    queries, views = [QUERIES[shape].format(least) for least in (500, 950, 5000)], []
    for staff, asked in [("rich", queries), ("poor", queries[:1])]:
        offer(study, kind, "visits", queries)
        offer(study, kind, staff, queries, name="staff")
        views += [seen(study, kit, query, staff) for query in asked]
    assert views == [views[0]] * 4
    assert views[0][1] > 500_000


def test_an_offer_that_shows_its_rows_has_reads_that_tell(study, kit):
    study.show("rich", name="staff")
    passes, fails = (seen(study, kit, QUERIES["joined"].format(x), "rich") for x in (500, 950))
    assert passes[0] != fails[0] and passes[1] > fails[1]


@pytest.mark.parametrize("kind", ["aggregate", "exact"])
def test_a_job_is_one_task_unless_every_hidden_table_allows_partitions(study, kit, kind):
    query = "SELECT salary, avg(cost) FROM staff JOIN visits USING (id) GROUP BY salary"

    def tasks(do_both_allow):
        offer(study, kind, "rich", [query], name="staff", allow_partitions=True)
        offer(study, kind, "visits", [query], allow_partitions=do_both_allow)
        kit.forget()
        with study.settings(partitions=2, memory="200M"):
            job = study.propose(query)
        study.run(job, host=kit.program)
        appends = {frame.object for frame in kit.frames if frame.kind == Kind.APPEND}
        assert len(appends) == sum(job.summary["tasks"])
        return len(appends), "need offers with --allow-partitions" in str(job)

    assert tasks(False) == (1, True)
    count, is_told = tasks(True)
    assert (count > 4, is_told) == (True, False)


def test_a_job_spills_only_if_its_offer_allows_partitions(study, kit):
    study.hold(
        many="SELECT id, concat('the person who is number ', id) AS name FROM range(1000000)"
    )
    query = "SELECT name, count(*) FROM many GROUP BY name"
    for allowed in (False, True):
        offers = [study.exact("many", query, allow_partitions=allowed)]
        with study.settings(memory="112M"):
            job = study.propose(query, offers)
        assert study.run(job, host=kit.program) == []
        appends = (frame.object for frame in kit.frames if frame.kind == Kind.APPEND)
        assert any("/spills/" in name for name in appends) == allowed

    # On a small machine, the job that may not spill fails.
    small = ["sh", "-c", 'ulimit -m 150000; exec "$@"', "sh"]
    kit.adversary = Adversary(launch=lambda command: [*small, *command])
    kit.forget()
    with pytest.raises(QueryError, match="does not fit"):
        study.run(study.propose(query, [study.exact("many", query)]), host=kit.program)
    assert not any("/spills/" in frame.object for frame in kit.frames if frame.kind == Kind.APPEND)
