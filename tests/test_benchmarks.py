"""Each benchmark runs at a tiny scale, and the check of answers tells right from wrong."""

import os
import subprocess
import sys
from decimal import Decimal
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from benchmarks import chart
from benchmarks.answers import WrongAnswer, check, check_schema
from benchmarks.race import Times, race
from benchmarks.tpc import TPCH, duckdb_on
from tests.harness import ROOT, TIMEOUT_SECONDS

# Five nations share each region, and the sort key is not a column of the answer.
TIED = "SELECT n_name FROM nation ORDER BY n_regionkey LIMIT 7"
AFRICA = ["MOROCCO", "ALGERIA", "KENYA", "MOZAMBIQUE", "ETHIOPIA"]
COMMITS_TIMED = [
    f"{operation} {way}"
    for way in ("in a session", "by `davy sql`")
    for operation in ("Query", "Append")
]
COMMITS_COUNTED = ["`davy describe`", "Query by `davy sql`"]
SEAL_FORMS = ["CSV", "JSON Lines", "Parquet"]
SEAL_SIZES = [form for form in SEAL_FORMS for _ in ("a tenth", "full")]


@pytest.fixture(scope="module")
def duckdb():
    with duckdb_on(TPCH.files(0.01)) as engine:
        yield engine


def benchmark(arguments, env=None):
    command = [sys.executable, "-m", "benchmarks", *arguments.split()]
    variables = os.environ | (env or {})
    return subprocess.run(
        command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )


def column(*values):
    return pa.table({"x": values})


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ("--scale 0.01 --queries 1,14", ["1", "14", "**Total**"]),
        ("seal --scale 0.01", [*SEAL_SIZES, *SEAL_SIZES, *SEAL_FORMS]),
        ("memory --scale 0.01 --queries 3", ["3", "**Total**", "default", "256M", "128M"]),
        ("growth --scale 0.001 --queries 3", ["0.001", "0.01"]),
        ("versus --scale 0.01 --queries 6", ["6", "**Total**"]),
        ("python --scale 0.0002", ["UDF", "RDD word count"]),
        ("oblivious --scale 0.01 --queries 6", ["2^17", "6", "**Total**"]),
        ("reuse --scale 0.01 --queries 1,3", ["1", "3", "**Total**", "1"]),
        ("speed --scale 0.01", ["compression", "patterns", "words", "features"]),
        ("startup", ["`select 1`"]),
        ("partitions --scale 0.01 --queries 3", ["3", "**Total**"]),
        ("owners --scale 0.01", ["3", "**Total**"]),
        ("privacy --scale 0.02 --queries 1", ["1", "**Total**"]),
        ("scaling --scale 0.01 --queries 3 --tasks 8", ["3", "3", "3"]),
        ("planning --scale 0.006", ["1", "64"]),
        ("commits --scale 0.01", [*COMMITS_TIMED, "1 to 10", "10 to 100", *COMMITS_COUNTED]),
        ("tpcds --scale 0.1 --queries 3", ["uncut", "6 partitions", "256M"]),
        ("compiled --scale 0.002", ["Rust", "Rust", "C", "C", "Rust"]),
    ],
)
@pytest.mark.usefixtures("toolchains")
def test_benchmark_prints_its_tables(arguments, labels, spark_env, tmp_path):
    assert_prints_tables(arguments, labels, tmp_path, spark_env)


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ("cluster --scale 0.01 --queries 6", ["6", "**Total**"]),
        ("exposed --scale 0.01 --queries 46", ["46", "**Total**", "None", "SGX", "OPE", "DET"]),
    ],
)
def test_benchmark_on_a_cluster_prints_its_tables(arguments, labels, spark_cluster, tmp_path):
    assert_prints_tables(f"{arguments} --connect {spark_cluster.connect_url}", labels, tmp_path)


def assert_prints_tables(arguments, labels, folder, env=None):
    done = benchmark(f"{arguments} --rounds 1 --save {folder}", env)
    assert done.returncode == 0, done.stderr
    (saved,) = folder.iterdir()
    assert saved.read_text().startswith(f"# {saved.stem}\n")
    assert saved.read_text().endswith(f"\n\n{done.stdout.rstrip()}\n")
    tables = [block for block in done.stdout.split("\n\n") if block.startswith("|")]
    rows = [line.split("|")[1:-1] for table in tables for line in table.splitlines()[2:]]
    assert [row[0].strip().split(",")[0] for row in rows] == labels
    assert all(any(map(str.isdigit, cell)) for row in rows for cell in row[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tpcz", "no benchmark tpcz"),
        ("--rounds 0", "not a positive"),
        ("--save nowhere", "nowhere is not a folder"),
        ("--queries 23", "queries 1 to 22"),
    ],
)
def test_wrong_usage_is_named(arguments, message):
    done = benchmark(arguments)
    assert done.returncode != 0
    assert message in done.stderr


def test_the_chart_has_a_bar_for_each_engine_and_query():
    drawn = ElementTree.fromstring(chart.bars(Times(["A", "B"], {1: [0.2, 0.4], 2: [0.1, 0.1]})))
    heights = [float(bar.get("height")) for bar in drawn if bar.get("class") == "bar"]
    assert [round(height / heights[0], 2) for height in heights] == [1, 2, 0.5, 0.5]


def test_a_wrong_answer_gets_no_time(duckdb):
    engines = {"right": duckdb, "wrong": lambda query: column(24)}
    with pytest.raises(WrongAnswer, match="wrong, query 1"):
        race(engines, {1: "SELECT count(*) FROM nation"}, duckdb, rounds=1)


def test_ties_may_fall_either_way(duckdb):
    check(TIED, column(*AFRICA, "PERU", "BRAZIL"), duckdb)
    check(TIED, column(*reversed(AFRICA), "CANADA", "UNITED STATES"), duckdb)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param([*AFRICA, "PERU"], id="too few"),
        pytest.param([*AFRICA, "PERU", "PERU"], id="repeated"),
        pytest.param([*AFRICA, "PERU", "JAPAN"], id="from beyond the limit"),
        pytest.param([*AFRICA[1:], "PERU", "BRAZIL", "CANADA"], id="one missed"),
        pytest.param(["PERU", *AFRICA, "BRAZIL"], id="out of order"),
    ],
)
def test_ties_excuse_nothing_else(duckdb, names):
    with pytest.raises(WrongAnswer):
        check(TIED, column(*names), duckdb)


def test_an_inner_order_does_not_order_the_answer(duckdb):
    query = "SELECT * FROM (SELECT r_regionkey FROM region ORDER BY 1 LIMIT 3)"
    check(query, column(2, 0, 1), duckdb)
    with pytest.raises(WrongAnswer):
        check(query, column(3, 0, 1), duckdb)


@pytest.mark.parametrize(
    ("value", "near", "far"),
    [
        ("2 / 3", 2 / 3 + 1e-14, 2 / 3 + 1e-7),
        ("2 / 3", Decimal("0.666667"), Decimal("0.666668")),
        ("123456789012.34", Decimal("123456789012.340"), Decimal("123456789012.35")),
        ("123456789012", 123456789012, 123456789013),
        ("NULL", None, 0),
    ],
)
def test_only_doubles_have_a_tolerance(duckdb, value, near, far):
    check(f"SELECT {value}", column(near), duckdb)
    with pytest.raises(WrongAnswer):
        check(f"SELECT {value}", column(far), duckdb)


@pytest.mark.parametrize("other", [column(1.0), pa.table({"X": [1]})])
def test_names_and_types_must_match(other):
    check_schema(column(2), column(1))
    with pytest.raises(WrongAnswer):
        check_schema(other, column(1))
