"""An exact offer answers the queries that it lists, and notices when their inputs change.

`tests/owners/test_rules.py` has what its minimum lets through.
"""

import pytest

from davy import QueryError, jobs
from tests.parties import CONSENT
from tests.privacy.kit import ignore_consent, studying, values

pytestmark = ignore_consent

BY_TEAM = "SELECT team, sum(pay) AS pay FROM staff WHERE site = 'a' GROUP BY team ORDER BY team"
JOINED = "SELECT count(*) AS n FROM staff JOIN list ON id = person"
CHANGED = "has changed since a job over staff was approved under this offer"


@pytest.fixture(scope="module")
def holder(shared):
    # The team 0 has ten people. The team 1 has nine, and rows that are nobody's.
    staff = """SELECT nullif(id % 20, 19) AS id, id % 2 AS team, 'a' AS site, id AS pay,
                      double(id) AS score FROM range(100)"""
    with studying(shared, staff=staff) as study:
        yield study


@pytest.fixture
def study(holder):
    holder.offers.clear()
    return holder


def offer_list(study, people):
    study.hold(list=f"SELECT id AS person FROM range({people})")
    study.show("list")


def test_a_query_must_parse_as_one_that_is_listed(study):
    study.exact("staff", "SELECT 1", BY_TEAM)
    respelt = "/* Ours */ " + BY_TEAM.replace("SELECT ", "select\n\t").replace(" BY", " by") + ";"
    assert study.rows(respelt) == study.rows(BY_TEAM) == [{"team": 0, "pay": 2450}]
    for other in [
        BY_TEAM.replace("'a'", "'A'"),
        BY_TEAM.replace("'a'", "'a '"),
        BY_TEAM.replace("'a'", "'a' AND id <> 2"),
        BY_TEAM.replace("sum", "avg"),
        f"{BY_TEAM} LIMIT 1",
        f"SELECT * FROM ({BY_TEAM})",
    ]:
        assert "offered only to the queries that its offer lists" in study.refusal(other)


def test_each_exact_offer_must_list_it(study):
    study.hold(list="SELECT id AS person FROM range(19)")
    study.exact("staff", JOINED)
    study.exact("list", "SELECT 1", unit="person")
    assert study.refusal(JOINED).startswith("list is offered only to the queries")
    study.exact("list", JOINED, unit="person")
    assert study.rows(JOINED) == [{"n": 95}]


@pytest.mark.parametrize(("min_group", "teams"), [(9, [0, 1]), (None, [0]), (11, [])])
def test_the_minimum_counts_distinct_units(study, min_group, teams):
    study.exact("staff", BY_TEAM, min_group=min_group)
    assert [row["team"] for row in study.rows(BY_TEAM)] == teams


@pytest.mark.parametrize(
    "query",
    [
        "SELECT min(pay) FROM staff",
        "SELECT max(score) > 50 FROM staff",
        "SELECT count(*) FROM staff HAVING max(pay) > 50",
        "SELECT team FROM staff GROUP BY team ORDER BY min(pay)",
        "SELECT stddev(score), max(score) - min(score) FROM staff",
        "SELECT max(score) - 99 = 0D FROM staff",
    ],
)
def test_an_extreme_is_refused_even_if_it_is_listed(study, query):
    study.exact("staff", query)
    assert "uses min or max, which is one row's value" in study.refusal(query)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("staff WHERE id < (SELECT 100 * rand())", "draws random values"),
        ("staff JOIN (SELECT * FROM list LIMIT 15) ON id = person", "LIMIT"),
    ],
)
def test_rows_that_could_differ_from_run_to_run_are_refused(study, rows, cause):
    offer_list(study, 20)
    study.exact("staff", f"SELECT sum(pay) FROM {rows}")
    assert cause in study.refusal(f"SELECT sum(pay) FROM {rows}")


def test_a_spread_is_given(study):
    query = "SELECT stddev(score), var_pop(pay), avg(exp(score / 100)) FROM staff"
    study.exact("staff", query)
    assert values(study.rows(query)) == [pytest.approx(tuple(study.spark.sql(query).first()))]


def test_it_does_not_mix_with_a_private_table(study):
    study.hold(list="SELECT id AS person FROM range(19)")
    study.exact("staff", JOINED)
    study.private("list", unit="person")
    assert "one job cannot give both" in study.refusal(JOINED)


def test_a_changed_table_of_a_partner_must_be_accepted(study):
    study.exact("staff", JOINED)
    offer_list(study, 19)
    assert study.rows(JOINED) == [{"n": 95}]
    study.show("list")
    assert study.rows(JOINED) == [{"n": 95}]

    offer_list(study, 18)
    job = study.propose(JOINED)
    assert "Warning: the table list has changed since you approved an exact job" in str(job)
    for step in (job.run, lambda: job.approve(0)):
        with pytest.raises(QueryError, match=f"the table list {CHANGED}"):
            step()
    assert job.run(accept_changes=True).to_pylist() == study.rows(JOINED) == [{"n": 90}]

    offer_list(study, 17)
    study.exact("staff", JOINED)
    assert study.rows(JOINED) == [{"n": 85}]


def test_a_job_that_was_reviewed_before_the_pin_is_held_to_it(study):
    study.hold(
        all_of="SELECT id AS person FROM range(19)", most="SELECT id AS person FROM range(18)"
    )
    ours = study.exact("staff", JOINED)
    first, second = (
        study.propose(JOINED, [ours, study.show(table, name="list")])
        for table in ("all_of", "most")
    )
    first.approve(0)
    with pytest.raises(QueryError, match=f"the table list {CHANGED}"):
        second.run()


@pytest.mark.parametrize("command", ["approve", "run"])
def test_yes_does_not_accept_a_change_and_an_answer_does(study, command):
    study.exact("staff", JOINED)
    offer_list(study, 19)
    study.propose(JOINED).approve(0)
    offer_list(study, 18)
    asking = ["job", command, study.propose(JOINED).path, CONSENT, "--wait", 0]
    before = jobs.approvals(study.spark)
    assert CHANGED in study.davy.fails(1, *asking, "--yes")
    assert jobs.approvals(study.spark) == before
    done = study.davy.run(*asking, input="y\n")
    assert done.returncode == 0, done.stderr
    assert "the table list has changed" in done.stderr.partition("Approve this job?")[0]
    assert study.rows(JOINED) == [{"n": 90}]


def test_the_time_zone_and_the_time_are_pinned_too(study):
    timed = "SELECT count(*) FROM staff WHERE pay <> unix_micros(now()) % 100"
    study.exact("staff", BY_TEAM, timed)
    first = study.propose(timed)
    assert first.run() == first.run()
    assert study.rows(BY_TEAM)
    with pytest.raises(QueryError, match=f"the query's time {CHANGED}"):
        study.rows(timed)
    with (
        study.settings(time_zone="Asia/Tokyo"),
        pytest.raises(QueryError, match=f"the query's time zone {CHANGED}"),
    ):
        study.rows(BY_TEAM)
