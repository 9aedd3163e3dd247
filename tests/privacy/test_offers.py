"""An offer names sound terms, and replaces the table's earlier offers."""

import shlex
from decimal import Decimal

import pytest

from davy import QueryError
from tests.parties import CONSENT, Party, running
from tests.privacy.kit import ignore_consent, studying

pytestmark = ignore_consent

COUNT = "SELECT count(*) AS n FROM staff"
PRIVATE, EXACT = "--aggregate --unit id", "--exact --allow query.sql --unit id"
REPLACED = "a newer offer of the table staff has replaced the one in this job"
KINDS = {
    "show": {"show": "*"},
    "aggregate": {"aggregate": True, "unit": "id", "budget": 100},
    "exact": {"exact": True, "unit": "id", "allow": COUNT},
}


@pytest.fixture(scope="module")
def holder(shared):
    staff = """SELECT id, 'a' AS site, id % 100 AS pay, double(id) AS score, array(id) AS list
               FROM range(200)"""
    visits = "SELECT if(id < 300, id % 100, NULL) AS id, 7 AS cost FROM range(900)"
    (shared.folder / "query.sql").write_text(COUNT)
    with studying(shared, staff=staff, visits=visits) as study:
        yield study


@pytest.fixture
def study(holder):
    holder.offers.clear()
    return holder


def offering(terms, table="staff"):
    return ["job", "offer", table, "--output", "offer", *shlex.split(terms)]


def refused(study, code, terms, table="staff"):
    return study.davy.fails(code, *offering(terms, table), cwd=study.davy.folder)


def shown(study, terms, table="staff"):
    """Makes an offer on the command line, and returns what `job show` prints of it."""
    study.davy.ok(*offering(terms, table), cwd=study.davy.folder)
    study.offers[table] = study.davy.folder / "offer"
    return study.spark._client.joint.describe(study.offers[table])


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("--join id", "must name its terms"),
        ("--min-group 5", "must name its terms"),
        ("--aggregate", "needs --unit"),
        ("--exact --allow query.sql", "needs --unit"),
        ("--exact --unit id", "needs --allow"),
        (f"{PRIVATE} --allow query.sql", "without --exact does not take --allow"),
        ("--show site --aggregate pay", "--show does not take --aggregate"),
        (f"{EXACT} --epsilon 1", "--exact does not take --epsilon"),
    ],
)
def test_wrong_terms_are_answered_with_the_commands_to_use(study, terms, cause):
    message = refused(study, 2, terms)
    assert cause in message
    commands = [line for line in message.splitlines() if line.startswith("  davy job offer staff")]
    assert [shlex.split(command)[6] for command in commands] == ["--aggregate", "--exact", "--show"]


def test_the_first_releases_careful_offer_is_answered_with_a_command_that_works(study):
    message = refused(study, 2, "--join id --aggregate pay --min-group 10")
    (command,) = (line for line in message.splitlines() if "--aggregate pay --join id" in line)
    command = command.replace("COLUMN=LOW:HIGH", "pay=0:99").replace("COLUMN", "id")
    assert "private for each id" in shown(study, command.partition("--output offer")[2])


OF_NOISE = {"epsilon": 1, "budget": 1, "delta": 1e-6, "max_groups": 1, "max_rows": 1}
OF_GROUPS = {"aggregate": "pay", "exact": True, "min_group": 5, "unit": "id", "allow": COUNT}


@pytest.mark.parametrize(
    ("kind", "foreign"),
    [
        ("show", {**OF_NOISE, **OF_GROUPS, "allow_partitions": True}),
        ("exact", {**OF_NOISE, "bounds": {"pay": (0, 1)}}),
        ("aggregate", {"allow": COUNT}),
    ],
    ids=["show", "exact", "aggregate"],
)
def test_no_term_is_ignored(study, kind, foreign):
    for name, value in foreign.items():
        with pytest.raises(QueryError, match=f"does not take --{name.replace('_', '-')}$"):
            study.offer("staff", **KINDS[kind], **{name: value})


@pytest.mark.parametrize(
    ("name", "wrong", "cause"),
    [
        ("epsilon", [0], "--epsilon is above 0"),
        ("epsilon", [-1, 0.0001, 1e6 + 1], "--epsilon is a multiple of 0.001, up to 1000000"),
        ("budget", [-1, 1.0005, 1e300], "--budget is a multiple of 0.001"),
        ("delta", [0, -0.1, 1, 1e-101], "--delta is from 1e-100 to below 1"),
        ("max_groups", [0, -1, 100_001, 2**32 + 1], "are from 1 to 100000"),
        ("max_rows", [0, -1, 100_001, 2**32 + 1], "are from 1 to 100000"),
        ("min_group", [0, -1, 2**40], "--min-group is a number of units"),
        ("epsilon", [float("nan"), float("inf"), "1"], "finite numbers"),
        ("bounds", [{"pay": (0, float("inf"))}, {"pay": (float("nan"), 1)}], "finite numbers"),
        ("bounds", [{"pay": (2, 1)}, {"pay": (0, 1), "PAY": (0, 2)}], "one pair of bounds"),
        ("unit", ["*"], "--unit names one column"),
    ],
)
def test_a_term_that_is_out_of_range_is_named(study, name, wrong, cause):
    for value in wrong:
        with pytest.raises(QueryError, match=cause) as error:
            study.private("staff", **{name: value})
        assert error.value.getCondition() == "INVALID_OFFER_TERMS"


@pytest.mark.parametrize(
    ("code", "terms", "cause"),
    [
        (2, f"{PRIVATE} --bounds pay=1", "write it as COLUMN=LOW:HIGH"),
        (2, f"{PRIVATE} --bounds 0:1", "write it as COLUMN=LOW:HIGH"),
        (2, f"{PRIVATE} --bounds pay=0:inf", "finite numbers"),
        (1, f"{PRIVATE} --bounds site=0:1", "only numbers have bounds"),
        (1, f"{PRIVATE} --bounds wage=0:1", "has no column wage"),
        (1, "--aggregate --unit person", "has no column person"),
        (1, "--aggregate --unit score", "cannot say whose a row is"),
        (1, "--exact --allow query.sql --unit list", "cannot say whose a row is"),
        (1, "--exact --allow missing.sql --unit id", "missing.sql"),
    ],
)
def test_bad_bounds_and_units_are_named(study, code, terms, cause):
    assert cause in refused(study, code, terms)


def test_units_with_several_rows_need_both_caps(study):
    """The 600 rows that have no unit are nobody's."""
    assert "one id has up to 3 rows in visits" in refused(study, 1, PRIVATE, "visits")
    for cap in ("max_groups", "max_rows"):
        with pytest.raises(QueryError, match="give both --max-groups and --max-rows"):
            study.private("visits", **{cap: 3})
    assert "caps are 2 groups and 3 rows" in shown(
        study, f"{PRIVATE} --max-groups 2 --max-rows 3", "visits"
    )


def test_with_a_minimum_in_place_of_the_caps_it_allows_only_averages(study):
    terms = f"{PRIVATE} --min-group 5 --bounds cost=0:10 --epsilon 100 --budget 100"
    assert "It allows only averages" in shown(study, terms, "visits")
    for total in ("count(*)", "sum(cost)", "avg(cost), count(DISTINCT id)"):
        assert "must give --max-groups" in study.refusal(f"SELECT {total} FROM visits")
    assert study.row("SELECT avg(cost) AS x FROM visits")["x"] == pytest.approx(7, abs=0.1)


def test_an_offer_is_shown_with_its_defaults(davy):
    with studying(davy, staff="SELECT id, 1 AS pay, 2 AS age FROM range(9)") as study:
        assert shown(study, "--aggregate pay --unit ID --bounds PAY=-1.5:2").splitlines()[1:] == [
            "  id bigint: may be aggregated",
            "  pay int: may be aggregated, from -1.5 to 2",
            "  It is private for each id, at epsilon 1 and delta 1e-9 a job.",
            "  Its caps are 1 group and 1 row.",
            "  A job costs it 1, and its budget had 3 left of 3 when offered.",
        ]
        assert "UNRESOLVED_COLUMN" in study.refusal("SELECT count(age) FROM staff")


def test_python_makes_the_offer_that_the_command_line_does(study):
    terms = f"""{PRIVATE} --bounds pay=0.5:99 --epsilon 0.25 --budget 50 --delta 1e-7 --max-groups 2
                --max-rows 3 --min-group 70 --allow-partitions --as people"""
    typed = shown(study, terms)
    numbers = {"epsilon": Decimal("0.25"), "budget": 50, "delta": 1e-7, "min_group": 70}
    others = {"max_groups": 2, "max_rows": 3, "allow_partitions": True, "name": "people"}
    offer = study.private("staff", bounds={"pay": (Decimal("0.5"), 99)}, **numbers, **others)
    assert study.spark._client.joint.describe(offer) == typed
    for words in ("epsilon 0.25 and delta 1e-7", "groups of about 70 or more", "allows partitions"):
        assert words in typed


def test_a_delta_that_could_show_single_rows_is_pointed_out(study):
    assert "could show up to 0.2 single rows" in shown(study, f"{PRIVATE} --delta 0.001")


def test_an_allowed_query_may_come_from_any_editor(study):
    text = "-- Read on Monday\r\nSELECT count(*) AS n\r\nFROM staff;\r\n"
    (study.davy.folder / "windows.sql").write_bytes(text.encode("utf-8-sig"))
    assert "  | FROM staff" in shown(study, "--exact --allow windows.sql --unit id")
    assert study.rows(COUNT) == [{"n": 200}]


@pytest.mark.parametrize("text", ["", "DROP TABLE staff", "SELECT 1; SELECT 2", "SELEC 1"])
def test_an_allowed_file_holds_one_query(study, text):
    with pytest.raises(QueryError):
        study.exact("staff", text)


@pytest.mark.parametrize("older", KINDS)
@pytest.mark.parametrize("newer", KINDS)
def test_the_newest_offer_replaces_one_of_any_kind_and_name(study, older, newer):
    offers = [study.offer("staff", **KINDS[older])]
    reviewed = study.propose(COUNT, offers)
    study.offer("staff", **KINDS[newer], name="people")
    assert REPLACED in study.refusal(COUNT, offers)
    with pytest.raises(QueryError, match=REPLACED):
        reviewed.run()


def test_an_approval_that_is_serving_ends_with_its_offer(tmp_path):
    owner = Party(tmp_path, "owner").holding(staff="SELECT id FROM range(9)")
    analyst = Party(tmp_path, "analyst")
    job = analyst.propose(COUNT, [owner.offer("staff")])
    with owner.approving(job) as approver:
        assert analyst.run_job(job) == [{"n": 9}]
        owner.offer("staff", *PRIVATE.split())
        with analyst.start(*running(job)) as runner:
            assert approver.wait(60) == 1
            runner.terminate()
            assert runner.communicate()[0] == ""
        assert REPLACED in approver.stderr.read()
    assert REPLACED in owner.fails(1, "job", "approve", job, "--yes", CONSENT)


@pytest.mark.parametrize(
    "terms",
    [
        {"aggregate": True},
        {"aggregate": True, "unit": "id", "budget": 7},
        {"show": "nothing"},
        {"show": "*", "bounds": {"cost": (-1e308, 1e308)}},
        {"exact": True, "unit": "id", "allow": [f"SELECT {n}" for n in range(101)]},
    ],
    ids=["no unit", "no caps", "no column", "too wide", "too long"],
)
def test_an_offer_that_is_refused_replaces_nothing(study, terms):
    offers, before = [study.show("visits")], study.davy.entries()
    with pytest.raises(QueryError):
        study.offer("visits", **terms)
    assert study.davy.entries() == before
    assert study.rows("SELECT count(*) AS n FROM visits", offers) == [{"n": 900}]


@pytest.mark.parametrize("output", ["missing/offer", ".", "store/offer"])
def test_an_offer_that_cannot_be_written_replaces_nothing(study, output):
    offers = [study.show("staff")]
    study.davy.fails(1, "job", "offer", "staff", "--show=*", "--output", study.davy.folder / output)
    assert study.rows(COUNT, offers) == [{"n": 200}]
