"""`davy sql -f` runs a file of several statements."""

import pytest

SCRIPT = """
    CREATE TABLE t AS SELECT 1 AS n; -- a comment; with a semicolon
    /* INSERT INTO t VALUES (10); /* commented out */ ; INSERT INTO t VALUES (20); */
    INSERT INTO t VALUES (length(';;'));
    SELECT sum(n) AS n FROM t;
"""


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "job.sql").write_text(text)
        return "sql", "-f", tmp_path / "job.sql"

    return write


def test_a_script_runs_all_its_statements(davy, script):
    command = script(f"{SCRIPT} SELECT count(*) AS c FROM t")
    assert davy.ok(*command, "--format", "csv") == "n\n3\nc\n2\n"


def test_a_failed_statement_is_named_and_ends_the_script(davy, script):
    assert "statement 4 of 5" in davy.fails(1, *script(f"{SCRIPT} SELECT x; DROP TABLE t"))
    assert davy.ok("tables") == "t\n"


def test_an_output_file_takes_one_result(davy, script, tmp_path):
    output = ("--output", tmp_path / "out.csv")
    assert "has 2 queries" in davy.fails(1, *script(f"{SCRIPT} SHOW TABLES"), *output)
    davy.ok(*script(SCRIPT), *output)
    assert (tmp_path / "out.csv").read_text() == "n\n3\n"
