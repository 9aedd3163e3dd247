"""Queries that read single salaries through a minimum group size, and what each gets now.

Of 3,000 people, the 30 `TARGETS` earn 60,000 to 190,000, and the rest 20,000 to 50,000. The analyst
chooses the rows of `list`.
"""

from random import Random
from statistics import mean

import pytest

from tests.privacy.kit import ignore_consent, studying, values

pytestmark = ignore_consent

TARGETS, CROWD = range(30), range(100, 120)
JOINED = "staff JOIN list ON id = person"
BY_TEAM = f"SELECT team, {{}} AS pay FROM {JOINED} GROUP BY team"
CAREFUL = {"aggregate": "salary", "join": "id", "min_group": 10, "bounds": {"salary": (0, 200_000)}}

_random = Random(1)
SALARIES = _random.sample(range(60_000, 190_000, 4_100), len(TARGETS))
SALARIES += [_random.randrange(20_000, 50_000) for _ in range(3_000 - len(SALARIES))]

# For each target, a team of the same 20 people and the target. Team -1 has only the 20.
CROWD_AND_ONE = [(person, team) for team in (-1, *TARGETS) for person in CROWD]
CROWD_AND_ONE += [(target, target) for target in TARGETS]


@pytest.fixture(scope="module")
def employer(shared):
    with studying(shared) as study:
        seal(study, "staff", enumerate(SALARIES), "id, salary")
        yield study


@pytest.fixture
def study(employer):
    employer.private("staff", **CAREFUL)
    return employer


def seal(study, table, rows, columns):
    schema = ", ".join(f"{column} bigint" for column in columns.split(", "))
    study.spark.createDataFrame(list(rows), schema).write.saveAsTable(table, mode="overwrite")


def offer_list(study, rows, columns="person, team", **terms):
    seal(study, "list", rows, columns)
    study.show("list", **terms)


def assert_no_better_than_chance(guesses):
    """Noise leaves a guess this near once in 400 times or less, so five of 30 once in 10^7."""
    assert sum(abs(guesses[target] - SALARIES[target]) <= 2_000 for target in TARGETS) < 5


def test_a_condition_that_picks_one_person_gets_noise(study):
    offer_list(study, ((target, target) for target in TARGETS))
    sums = (f"sum(salary * CASE WHEN team = {n} THEN 1 ELSE 0 END) AS p{n}" for n in TARGETS)
    row = study.row(f"SELECT {', '.join(sums)} FROM {JOINED}")
    assert all(row[f"p{n}_high"] - row[f"p{n}_low"] > 30 * 200_000 for n in TARGETS)
    assert_no_better_than_chance([row[f"p{n}"] for n in TARGETS])


def test_a_weight_does_not_pick_one_person(study):
    rows = [(person, team, int(person == team)) for person, team in CROWD_AND_ONE]
    query = BY_TEAM.format("sum(salary * weight)")
    offer_list(study, rows, "person, team, weight")
    assert "weight, whose offer gives it no --bounds" in study.refusal(query)
    study.show("list", bounds={"weight": (0, 1)})
    assert study.failure(query) == "REPEATED_JOIN_KEY"
    study.private("staff", **CAREFUL, max_groups=31, max_rows=1)
    assert study.rows(query) == []


def test_a_maximum_is_not_found_by_comparing_it(study):
    offer_list(study, CROWD_AND_ONE)
    assert study.refusal(BY_TEAM.format("max(salary) > 100000")).endswith("this query uses max")


def test_a_repeated_row_does_not_outweigh_its_group(study):
    offer_list(study, CROWD_AND_ONE + [(target, target) for target in TARGETS] * 2_000)
    assert study.failure(BY_TEAM.format("avg(salary)")) == "REPEATED_JOIN_KEY"


def test_repeats_within_the_caps_count_only_as_far_as_they_allow(study):
    study.private("staff", **CAREFUL, epsilon=100, max_groups=2_001, max_rows=1)
    offer_list(study, [(person, 0) for person in range(3_000)] + [(0, 0)] * 2_000)
    row = study.row(f"SELECT avg(salary) AS pay FROM {JOINED}")
    assert row["pay"] == pytest.approx(mean(SALARIES), abs=100)


def test_the_minimum_counts_people(study):
    seal(study, "payslips", [*enumerate(SALARIES)] * 12, "id, salary")
    study.private("payslips", **CAREFUL, name="staff")
    offer_list(study, ((target, target) for target in TARGETS))
    assert study.rows(BY_TEAM.format("avg(salary)")) == []


def test_two_groups_do_not_differ_by_one_salary(study):
    offer_list(study, CROWD_AND_ONE)
    assert study.failure(BY_TEAM.format("sum(salary)")) == "REPEATED_JOIN_KEY"

    # The crowd must be large enough to pass the threshold of these caps.
    study.private("staff", **CAREFUL, max_groups=31, max_rows=1)
    crowd = [(person, team) for team in (-1, *TARGETS) for person in range(30, 3_000)]
    offer_list(study, crowd + [(target, target) for target in TARGETS])
    sums = dict(values(study.rows(BY_TEAM.format("sum(salary)"))))
    assert_no_better_than_chance([sums[target] - sums[-1] for target in TARGETS])


def test_two_queries_do_not_differ_by_one_salary(study):
    offer_list(study, ((person, person % 30) for person in range(3_000)))
    query = f"SELECT team, sum(salary) AS pay FROM {JOINED} WHERE person >= {{}} GROUP BY team"
    whole, rest = (dict(values(study.rows(query.format(first)))) for first in (0, 30))
    assert_no_better_than_chance([whole[target] - rest[target] for target in TARGETS])


def test_the_groups_that_are_shown_do_not_spell_out_salaries(study):
    offer_list(study, ((target, target) for target in TARGETS))
    study.hold(guesses="SELECT id FROM range(200)")
    study.show("guesses")
    query = f"""
        SELECT team, guess.id * 1000 AS pay FROM (SELECT * FROM {JOINED}) CROSS JOIN {{}} guess
        GROUP BY team, guess.id HAVING count_if(salary div 1000 = guess.id) > 0"""
    assert "has range before it aggregates" in study.refusal(query.format("range(200)"))
    assert "joins guesses other than by equal columns" in study.refusal(query.format("guesses"))
    assert study.rows(f"SELECT team, salary, count(*) FROM {JOINED} GROUP BY team, salary") == []


@pytest.mark.parametrize("salary", [70_000, 170_000])
def test_a_failure_does_not_depend_on_one_salary(study, salary):
    seal(study, "changed", enumerate([salary, *SALARIES[1:]]), "id, salary")
    study.private("changed", **CAREFUL, name="staff")
    offer_list(study, [(0, 0)])
    quotient = "1 / (salary div 100000)"
    assert "bounds follow only through" in study.refusal(f"SELECT sum({quotient}) FROM {JOINED}")
    assert abs(study.row(f"SELECT count({quotient}) AS n FROM {JOINED}")["n"]) < 20


def test_an_offer_with_no_terms_shows_nothing(study, tmp_path):
    message = study.davy.fails(2, "job", "offer", "staff", "--output", tmp_path / "offer")
    assert "an offer must name its terms" in message
    assert not (tmp_path / "offer").exists()


def test_a_stricter_offer_ends_the_earlier_one(study):
    everyone, shown = "SELECT id, salary FROM staff", study.show("staff")
    assert sorted(values(study.rows(everyone))) == [*enumerate(SALARIES)]
    study.private("staff", **CAREFUL)
    assert "a newer offer of the table staff has replaced" in study.refusal(everyone, [shown])
    assert "gives its rows without aggregating them" in study.refusal(everyone)


def test_honest_averages_come_through(study):
    row = study.row("SELECT avg(salary) AS pay FROM staff")
    assert row["pay"] == pytest.approx(mean(SALARIES), rel=0.1)
    offer_list(study, ((person, person // 1_500) for person in range(3_000)))
    truth = {0: mean(SALARIES[:1_500]), 1: mean(SALARIES[1_500:])}
    assert dict(values(study.rows(BY_TEAM.format("avg(salary)")))) == pytest.approx(truth, rel=0.2)
