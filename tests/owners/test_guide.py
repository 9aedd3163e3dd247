"""The study in docs/owners.md and the offer in docs/privacy.md, run as they are written."""

import csv
import re

import duckdb
import pytest

from tests.docs import pages

UNSEAL = """
    davy unseal stays --output stays.parquet --home hospital
    davy unseal prescriptions --output prescriptions.parquet --home pharmacy"""
PLAIN = """
    SELECT drug, count(DISTINCT patient), count(*), avg(days)
    FROM '{0}/stays.parquet' JOIN '{0}/prescriptions.parquet' USING (patient) GROUP BY drug"""

# The scales of the study's noise. Four totals share an epsilon of 1, and a patient has up to 3
# stays, each within 15 days of the middle of the bounds.
REACH = 15
PATIENTS_SCALE, STAYS_SCALE, DAYS_SCALE = 4, 4 * 3, 4 * 3 * REACH
# A draw is beyond this many scales with a probability under 5e-8, and the answer has nine. The
# trial's 12 patients are 18 scales short of the threshold. So under 5e-7 of runs fail by chance.
SCALES = 17


def assert_near(answer, truth):
    """Assert that the lines of CSV in `answer` are the truth, give or take the study's noise."""
    rows = list(csv.DictReader(answer))
    assert [row["drug"] for row in rows] == ["new", "none", "usual"]
    for row in rows:
        patients, stays, days = truth[row["drug"]]
        assert int(row["patients"]) == pytest.approx(patients, abs=SCALES * PATIENTS_SCALE)
        noise = SCALES * (DAYS_SCALE + REACH * STAYS_SCALE) / (stays - SCALES * STAYS_SCALE)
        assert float(row["days"]) == pytest.approx(days, abs=noise + 0.005)
        for name in ("patients", "days"):
            assert float(row[f"{name}_low"]) < float(row[name]) < float(row[f"{name}_high"])
    return rows


def test_the_guide(tmp_path):
    (tmp_path / "study.py").write_text(pages.blocks("owners", "python")[0])
    commands = [
        *pages.blocks("owners", "sh"),
        "python study.py > python.out",
        "davy job list --home hospital > list.out",
        *pages.blocks("privacy", "sh"),
        UNSEAL,
    ]
    transcript = pages.run(commands, tmp_path)
    truth = {drug: rest for drug, *rest in duckdb.sql(PLAIN.format(tmp_path)).fetchall()}

    # The owner who approves and the owner who runs write at the same time, in either order.
    shown, sample, budget = pages.blocks("owners", "text")
    pages.assert_shows(transcript, [shown, budget])
    header = sample.splitlines()[0]
    assert header in transcript
    rows = assert_near([header, *re.findall(r"(?m)^\w+(?:,[\d.]+){6}$", transcript)], truth)
    assert_near(sample.splitlines(), truth)

    # A second run has the same noise, and costs nothing.
    assert str([int(row["patients"]) for row in rows]) in (tmp_path / "python.out").read_text()
    assert budget in (tmp_path / "list.out").read_text()

    prose = " ".join((pages.DOCS / "owners.md").read_text(encoding="utf-8").split())
    new, none, usual = (truth[row["drug"]][2] for row in rows)
    assert f"the true averages are {new:.2f}, {none:.2f} and {usual:.2f}" in prose
    assert f"only {truth['trial'][0]} of its patients" in prose
