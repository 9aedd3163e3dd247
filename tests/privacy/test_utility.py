"""At the default epsilon, honest studies get answers that they can use, and honest intervals.

The noise has no seed. By chance, each test fails less than once in a million runs.
"""

import json

import pytest

from tests.parties import Party
from tests.privacy.kit import ignore_consent, studying, values

pytestmark = ignore_consent

STAFF = "SELECT id, 20000 + pmod(hash(id), 60000) + 2000 * (id % 10) AS salary FROM range(100000)"
LIST = "SELECT id AS person, id % 10 AS team FROM range(100000)"
BY_TEAM = """
    SELECT team, count(*) AS n, avg(salary) AS pay FROM staff JOIN list ON id = person
    GROUP BY team ORDER BY team"""


@pytest.mark.parametrize(
    ("runner", "cut"),
    [
        ("local", False),
        pytest.param("spark", False, marks=pytest.mark.servers),
        pytest.param("spark", True, marks=pytest.mark.servers),
    ],
    ids=["local", "spark", "spark with partitions"],
)
def test_two_owners_get_within_two_percent_on_100000_people(request, tmp_path, runner, cut):
    employer = Party(tmp_path, "employer").holding(staff=STAFF)
    analyst, report = Party(tmp_path, "analyst").holding(list=LIST), tmp_path / "report.json"
    terms = ["--aggregate", "--unit=id", "--bounds=salary=0:200000", *["--allow-partitions"] * cut]
    offers = [employer.offer("staff", *terms), analyst.offer("list")]
    job = analyst.propose(BY_TEAM, offers, "--partitions", 2)
    if runner == "spark":
        runner = request.getfixturevalue("spark_cluster").connect_url
    with employer.approving(job):
        rows = analyst.run_job(job, "--runner", runner, "--report", report)

    truth = analyst.rows(f"WITH staff AS ({STAFF}) {BY_TEAM}")
    assert values(rows) == [pytest.approx(row, rel=0.02) for row in values(truth)]
    assert (json.loads(report.read_text())["tasks"] > 1) == cut
    assert "2 left of 3" in employer.ok("job", "list")


def test_95_percent_of_the_intervals_hold_the_truth(davy):
    """Over 2,000 groups, the share has a standard deviation of 0.5%."""
    staff = "SELECT id, id % 2000 AS team, pmod(hash(id), 101) AS pay FROM range(400000)"
    query = "SELECT team, count(*) AS n, sum(pay) AS s, avg(pay) AS a FROM staff GROUP BY team"
    with studying(davy, staff=staff) as study:
        study.private("staff", bounds={"pay": (0, 100)})
        rows, truth = study.rows(query), {row.team: row for row in study.spark.sql(query).collect()}

    def share(name):
        held = (
            row[f"{name}_low"] <= truth[row["team"]][name] <= row[f"{name}_high"] for row in rows
        )
        return sum(held) / len(rows)

    assert len(rows) >= 1998
    assert 0.92 < share("n") < 0.98
    assert 0.92 < share("s") < 0.98
    # An average's interval takes the worst case of its sum's and its count's.
    assert 0.95 < share("a") < 1
