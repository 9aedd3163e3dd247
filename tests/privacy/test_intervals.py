"""Each noisy column has the ends of a 95% interval beside it, or NULL where none follow."""

import pytest

from tests.privacy.kit import ignore_consent, studying

pytestmark = ignore_consent


@pytest.fixture(scope="module")
def study(shared):
    staff = """SELECT id, id % 2 AS team, id % 100 AS pay, CAST(id % 10 AS decimal(4, 2)) AS rate
               FROM range(4000)"""
    with studying(shared, staff=staff) as study:
        study.private("staff", bounds={"pay": (0, 100), "rate": (0, 10)})
        yield study


def ends(row, name):
    return row[f"{name}_low"], row[f"{name}_high"]


def test_the_ends_follow_each_noisy_column_and_have_its_type(study):
    query = "SELECT count(*) AS n, team, sum(rate) AS r, avg(pay) AS p FROM staff GROUP BY team"
    plain, noisy = study.spark.sql(query).toArrow().schema, study.propose(query).run().schema
    assert " ".join(noisy.names) == "n n_low n_high team r r_low r_high p p_low p_high"
    assert noisy.types == [plain.field(name.partition("_")[0]).type for name in noisy.names]


def test_the_interval_is_the_noise_that_was_announced(study):
    """At half of epsilon each, the scales are 2 and 20, and 95% is within three scales."""
    job = study.propose("SELECT count(*) AS n, sum(rate) AS r FROM staff")
    (row,) = job.run().to_pylist()
    margins = {each["column"]: each["margin"] for each in job.summary["noise"]["aggregates"]}
    assert margins == pytest.approx({"n": 6, "r": 60}, rel=0.01)
    for name, margin in margins.items():
        assert [float(end - row[name]) for end in ends(row, name)] == [-margin, margin]


def test_the_noise_grows_with_both_caps(study):
    """The scale is 5 groups times 4 rows, over half of epsilon."""
    study.hold(capped="SELECT * FROM staff")
    offers = [study.private("capped", max_groups=5, max_rows=4)]
    rows = study.rows("SELECT team, count(*) AS n FROM capped GROUP BY team", offers)
    assert [row["n_high"] - row["n"] for row in rows] == [3 * 40] * 2


def test_the_ends_go_through_arithmetic_and_rounding(study):
    row = study.row("""
        SELECT n, 5 - 2 * n AS falling, round(n / 7, 1) AS rounded, greatest(n, 0) AS floored
        FROM (SELECT count(*) AS n FROM staff) WHERE n > 0 ORDER BY n LIMIT 1""")
    low, high = ends(row, "n")
    assert ends(row, "falling") == (5 - 2 * high, 5 - 2 * low)
    assert ends(row, "rounded") == (round(low / 7, 1), round(high / 7, 1))
    assert ends(row, "floored") == (low, high)


def test_a_ratio_has_the_extremes_of_wider_intervals(study):
    """Either operand may miss, so each gets half of the 5%."""
    row = study.row("SELECT sum(pay) AS s, count(*) AS n, sum(pay) / count(*) AS q FROM staff")
    assert row["q"] == row["s"] / row["n"]
    assert 48 < row["q_low"] < row["s_low"] / row["n_high"]
    assert row["s_high"] / row["n_low"] < row["q_high"] < 51


def test_an_average_of_nothing_stays_within_its_bounds(study):
    row = study.row("SELECT avg(pay) AS p FROM staff WHERE id < 0")
    assert 0 <= row["p_low"] <= row["p"] <= row["p_high"] <= 100


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) % 7 AS x FROM staff",
        "SELECT abs(count(*) - 4000) AS x FROM staff",
        "SELECT if(count(*) > 9, 1, 0) AS x FROM staff",
        "SELECT 1 / (count(*) - count(*) + 0.5) AS x FROM staff",
        "SELECT count(*) / sum(count(*)) OVER () AS x FROM staff GROUP BY team",
        "SELECT max(n) AS x FROM (SELECT count(*) AS n FROM staff GROUP BY team)",
        "SELECT count(*) AS x FROM staff UNION ALL SELECT 5",
        "SELECT (SELECT count(*) FROM staff) AS x",
    ],
)
def test_a_value_whose_ends_do_not_follow_has_null_ones(study, query):
    rows = study.rows(query)
    assert {(row["x"] is None, *ends(row, "x")) for row in rows} == {(False, None, None)}


def test_only_numbers_have_ends(study):
    assert study.row("SELECT count(*) > 9 AS many, 1 AS one FROM staff") == {"many": True, "one": 1}


def test_a_column_does_not_take_the_name_of_an_end(study):
    message = study.refusal("SELECT count(*) AS n, 0 AS N_low FROM staff")
    assert "the column n_low is needed for the interval of n" in message


def test_only_the_first_of_many_long_formulas_have_ends(study):
    formula = "sum(pay) / count(*) * avg(rate) / count(DISTINCT id)"
    row = study.row(f"SELECT {', '.join(f'{formula} + {n} AS c{n}' for n in range(40))} FROM staff")
    assert row["c0_low"] < row["c0"] < row["c0_high"]
    assert ends(row, "c39") == (None, None)
