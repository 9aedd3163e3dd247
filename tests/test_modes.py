"""`explain` shows the mode and the steps that a query would really take, and the report agrees.

`crates/client/tests/mode.rs` has the whole table of which mode is chosen.
"""

import json

import pytest

from tests.harness import PENGUINS

QUERY = "SELECT species, count(*) AS n FROM penguins GROUP BY species"


def report_of(davy, query, *options):
    report = davy.folder / "report.json"
    davy.ok("sql", query, "--report", report, *options)
    return json.loads(report.read_text())


@pytest.mark.parametrize(
    ("options", "mode", "remark"),
    [
        ([], "default", ""),
        (["--no-enclave"], "default", ""),
        (["--trust-host"], "default", " (--trust-host needs a Spark runner)"),
        (["--reuse"], "reuse", ""),
    ],
)
def test_explain_and_the_report_name_the_same_mode(penguins, options, mode, remark):
    assert penguins.ok("explain", QUERY, *options).splitlines()[0] == f"Mode: {mode}{remark}"
    report = report_of(penguins, QUERY, *options)
    assert (report["mode"], report["verified"]) == (mode, True)


def test_an_oblivious_table_chooses_the_mode(penguins):
    penguins.ok("seal", PENGUINS, "--table", "hidden", "--null", "NA", "--oblivious")
    query = "SELECT count(*) FROM hidden"
    for options, mode in [([], "oblivious"), (["--no-oblivious"], "default")]:
        assert penguins.ok("explain", query, *options).startswith(f"Mode: {mode}\n")
        assert report_of(penguins, query, *options)["mode"] == mode


def test_explain_shows_whether_a_result_is_kept_and_keeps_none_itself(penguins):
    objects = penguins.objects()
    before = penguins.ok("explain", QUERY, "--reuse")
    assert "the result is not kept" in before
    assert "Stage 0" in before
    assert penguins.objects() == objects

    penguins.ok("sql", QUERY, "--reuse")
    after = penguins.ok("explain", QUERY, "--reuse")
    assert "no job runs" in after
    assert "Stage" not in after


def test_explain_has_the_stages_that_then_run(penguins):
    lines = penguins.ok("explain", QUERY, "--partitions", 3).splitlines()
    explained = [int(line.split()[2]) for line in lines if line.startswith("Stage ")]
    report = report_of(penguins, QUERY, "--partitions", 3)
    assert explained == [stage["tasks"] for stage in report["stages"]]
    assert 3 in explained
    assert "one_task" not in report
