"""The command line, used as intended."""

import csv
import gzip
import io
import json
import os
import pty
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import PENGUINS

COUNT = "SELECT count(*) AS n FROM penguins"
BY_SPECIES = "SELECT species, count(*) AS n FROM penguins GROUP BY species ORDER BY species"
SPECIES = [
    {"species": "Adelie", "n": 152},
    {"species": "Chinstrap", "n": 68},
    {"species": "Gentoo", "n": 124},
]


def test_help_lists_every_command_and_creates_nothing(davy):
    listing = davy.ok("--help").partition("Commands:")[2]
    names = [line.split()[0] for line in listing.strip().splitlines()]
    assert names == [
        "demo",
        "seal",
        "sql",
        "explain",
        "tables",
        "describe",
        "history",
        "verify",
        "recover",
        "unseal",
        "drop",
        "vacuum",
        "reuse",
        "key",
        "job",
        "code",
        "enclave",
        "attest",
    ]
    for name in names:
        assert "--store" in davy.ok(name, "--help")
    assert not davy.home.exists()


def test_version(davy):
    assert davy.ok("--version") == f"davy {version('davy')}\n"


def test_seal_tells_the_schema_and_row_count_on_stderr(davy):
    done = davy.run("seal", PENGUINS, "--table", "penguins", "--null", "NA")
    assert (done.returncode, done.stdout) == (0, "")
    assert "344 rows" in done.stderr
    assert ["bill_length_mm", "double"] in [line.split() for line in done.stderr.splitlines()]


def test_seal_reads_gzip_and_parquet(davy, tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"n\n1\n2\n"))
    pq.write_table(pa.table({"n": [3, 4]}), tmp_path / "b.parquet")
    davy.ok("seal", tmp_path / "a.csv.gz", "--table", "zipped")
    davy.ok("seal", tmp_path / "b.parquet", tmp_path / "b.parquet", "--table", "twice")
    assert davy.rows("SELECT n FROM zipped ORDER BY n") == [{"n": 1}, {"n": 2}]
    assert davy.rows("SELECT n FROM twice ORDER BY n") == [{"n": n} for n in (3, 3, 4, 4)]


@pytest.mark.parametrize("header", ["code,cost\n", ""])
def test_seal_with_a_schema_skips_a_header_if_there_is_one(davy, tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}007,1.5\n")
    davy.ok(
        "seal", tmp_path / "a.csv", "--table", "t", "--schema", "code STRING, cost DECIMAL(5,2)"
    )
    assert davy.rows("SELECT * FROM t") == [{"code": "007", "cost": "1.50"}]


def test_seal_modes(penguins):
    again = ("seal", PENGUINS, "--table", "penguins", "--null", "NA")
    assert "penguins" in penguins.fails(1, *again)
    penguins.ok(*again, "--mode", "append")
    assert penguins.rows(COUNT) == [{"n": 688}]
    penguins.ok(*again, "--mode", "overwrite")
    assert penguins.rows(COUNT) == [{"n": 344}]


def test_tables_describe_and_drop(penguins):
    assert penguins.ok("tables") == "penguins\n"
    description = penguins.ok("describe", "penguins")
    assert "344 rows" in description
    assert "body_mass_g" in description
    assert description.endswith("Readable by: owner.\n")
    assert penguins.ok("drop", "penguins") == ""
    assert penguins.ok("tables") == ""


def test_a_command_statement_prints_nothing_and_replaces_the_report(penguins, tmp_path):
    report = tmp_path / "report.json"
    report.write_text("stale")
    assert penguins.ok("sql", "DROP TABLE penguins", "--format", "json", "--report", report) == ""
    assert json.loads(report.read_text())["tasks"] == 0
    assert penguins.ok("tables") == ""


def test_formats(penguins):
    assert penguins.rows(BY_SPECIES) == SPECIES
    as_csv = csv.DictReader(io.StringIO(penguins.ok("sql", BY_SPECIES, "--format", "csv")))
    assert [{**row, "n": int(row["n"])} for row in as_csv] == SPECIES
    table = penguins.ok("sql", BY_SPECIES).splitlines()
    assert any("Chinstrap" in line and "68" in line for line in table)


def test_a_query_from_a_file_or_standard_input(penguins, tmp_path):
    (tmp_path / "q.sql").write_text(f"-- By species\n{BY_SPECIES};\n")
    assert json.loads(penguins.ok("sql", "-f", tmp_path / "q.sql", "--format", "json")) == SPECIES
    assert json.loads(penguins.ok("sql", "-f", "-", "--format", "json", input=COUNT)) == [
        {"n": 344}
    ]


def test_output_takes_its_format_from_its_name_unless_told(penguins, tmp_path):
    output = tmp_path / "out.json"
    assert penguins.ok("sql", BY_SPECIES, "--output", output) == ""
    assert json.loads(output.read_text()) == SPECIES
    penguins.ok("sql", COUNT, "--output", output, "--format", "csv")
    assert output.read_text().split() == ["n", "344"]


def test_report(penguins, tmp_path):
    penguins.ok("sql", BY_SPECIES, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["platform"] == "simulated"
    assert bytes.fromhex(report["measurement"])
    assert "penguins" in json.dumps(report["tables"])
    for key in ("stages", "times", "tasks", "bytes_read", "peak_enclave_bytes"):
        assert report[key], key
    assert report["bytes_written"] >= 0


def test_an_option_overrides_its_environment_variable(penguins, tmp_path):
    def tasks(*options):
        report = tmp_path / "report.json"
        rows = penguins.rows(BY_SPECIES, "--report", report, *options, env={"DAVY_PARTITIONS": 6})
        assert rows == SPECIES
        return json.loads(report.read_text())["tasks"]

    assert tasks() > tasks("--partitions", 2)


def test_explain_shows_stages_and_runs_nothing(penguins):
    stages = penguins.ok("explain", BY_SPECIES, "--partitions", 2, env={"DAVY_HOST": "/no/host"})
    assert "stage" in stages.lower()
    assert "Adelie" not in stages


def test_home_and_store_go_before_or_after_the_command(penguins, tmp_path):
    elsewhere = {"DAVY_HOME": tmp_path / "other-home", "DAVY_STORE": tmp_path / "other-store"}
    here = ("--home", penguins.home, "--store", penguins.store)
    assert penguins.ok("tables", env=elsewhere) == ""
    assert penguins.rows(COUNT, *here, env=elsewhere) == [{"n": 344}]
    assert "344" in penguins.ok(*here, "sql", COUNT, env=elsewhere)
    assert penguins.ok("--home", elsewhere["DAVY_HOME"], "tables", *here) == "penguins\n"


def test_the_default_home_and_store_are_made_on_first_use(davy, tmp_path):
    davy.ok("seal", PENGUINS, "--table", "t", env={"DAVY_HOME": None, "DAVY_STORE": None})
    assert any((tmp_path / "data" / "davy" / "home").iterdir())
    assert any((tmp_path / "data" / "davy" / "store").rglob("*.parquet"))


def test_a_query_loads_no_heavy_module_and_is_silent_off_a_terminal(davy):
    davy.ok("tables")  # Making the home prints a reminder.
    done = davy.run("sql", "SELECT 1", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert done.returncode == 0
    assert all(line.startswith("import time:") for line in done.stderr.splitlines())
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in modules
    assert not modules & {"pyarrow", "rich", "davy.sql", "davy.runners"}


def test_a_terminal_is_told_that_the_enclave_is_simulated(davy):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        assert "simulated" not in davy.ok("sql", "SELECT 1", stderr=stderr)
        os.write(terminal, b"<end>")
        text = b""
        while not text.endswith(b"<end>"):
            text += shown.read(4096)
    assert b"simulated" in text


@pytest.mark.parametrize("args", [("sql", "SELECT * FROM penguins"), ("describe", "penguins")])
def test_a_closed_pipe_is_quiet(penguins, args):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stdout:
        assert penguins.run(*args, stdout=stdout).stderr == ""


def test_the_demo_ignores_the_users_settings_and_leaves_nothing(davy, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    settings = {"DAVY_RUNNER": "nonsense", "DAVY_HOST": "/no/host", "DAVY_ENCLAVES": "many"}
    shown = davy.ok("demo", env={**settings, "TMPDIR": scratch})
    assert "Chinstrap" in shown
    assert "SIMULATED" in shown
    assert shown.count("refused, with no rows") == 3
    assert list(tmp_path.rglob("*")) == [scratch]
