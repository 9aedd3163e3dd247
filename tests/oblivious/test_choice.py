"""With no setting, a query is oblivious if it reads an oblivious table."""

import json

import pytest

from davy.errors import UnsupportedOperationException
from davy.sql import functions as F

SICK = "SELECT id FROM {} WHERE sick = 1"
REMEDY = "reads the oblivious table few.*--no-oblivious"


@pytest.fixture
def spark(spark):
    """The oblivious tables `few` and `many` have one shape, and `plain` is an ordinary table."""
    spark.sql("CREATE TABLE plain AS SELECT 1 id")
    spark.conf.set("davy.oblivious", True)
    for name, sick in {"few": 5, "many": 1500}.items():
        rows = spark.createDataFrame([(n, int(n < sick)) for n in range(2000)], "id INT, sick INT")
        rows.write.saveAsTable(name)
    spark.conf.unset("davy.oblivious")
    return spark


def traffic(report):
    return [json.loads(report)[name] for name in ("bytes_read", "bytes_written")]


def through_a_view(spark, table):
    spark.sql(f"CREATE OR REPLACE TEMP VIEW v AS {SICK.format(table)}")
    return spark.table("v")


QUERIES = {
    "sql": lambda spark, table: spark.sql(SICK.format(table)),
    "subquery": lambda spark, table: spark.sql(f"SELECT * FROM ({SICK.format(table)}) ORDER BY 1"),
    "version": lambda spark, table: spark.sql(SICK.format(f"{table} VERSION AS OF 1")),
    "view": through_a_view,
    "frame": lambda spark, table: spark.table(table).where("sick = 1"),
    "cache": lambda spark, table: spark.sql(SICK.format(table)).cache(),
    "checkpoint": lambda spark, table: spark.sql(SICK.format(table)).localCheckpoint(),
}


@pytest.mark.parametrize("reuse", [False, True])
def test_the_host_sees_the_same_sizes_whatever_matches(spark, davy, reuse):
    spark.conf.set("davy.reuse", reuse)
    for name, query in QUERIES.items():
        seen = []
        for table, rows in (("few", 5), ("many", 1500)):
            assert len(query(spark, table).collect()) == rows
            seen.append(traffic(spark._client.last_report()))
        assert seen[0] == seen[1], name
    assert [path for path in davy.objects() if "reuse" in path.parts] == []


@pytest.mark.parametrize(
    ("flags", "env", "hidden"),
    [
        ([], {}, True),
        (["--trust-host", "--runner=local"], {}, True),
        (["--no-oblivious"], {"DAVY_OBLIVIOUS": "true"}, False),
        ([], {"DAVY_OBLIVIOUS": "false"}, False),
    ],
)
def test_the_command_shows_sizes_only_if_asked(spark, davy, flags, env, hidden):
    seen, report = [], davy.folder / "report.json"
    for table, rows in (("few", 5), ("many", 1500)):
        assert len(davy.rows(SICK.format(table), "--report", report, *flags, env=env)) == rows
        seen.append(traffic(report.read_text()))
    assert (seen[0] == seen[1]) == hidden


def test_explain_shows_the_mode_that_would_run(spark):
    def is_oblivious(statement):
        return spark._client.explain(statement).startswith("Mode: oblivious\nOblivious")

    assert is_oblivious(SICK.format("few"))
    assert is_oblivious("SELECT (SELECT max(id) FROM few)")
    assert is_oblivious("CREATE TABLE t AS SELECT * FROM few")
    assert is_oblivious("INSERT INTO few VALUES (1, 1)")
    assert not is_oblivious("SELECT * FROM plain")
    spark.conf.set("davy.oblivious", False)
    assert not is_oblivious(SICK.format("few"))
    assert is_oblivious("DELETE FROM few WHERE sick = 1")


def test_a_table_made_from_an_oblivious_one_is_oblivious(spark):
    spark.sql(f"CREATE TABLE hidden AS {SICK.format('few')}")
    spark.conf.set("davy.oblivious", False)
    spark.sql(f"CREATE TABLE shown AS {SICK.format('few')}")
    tables = [spark._client.describe(name) for name in ("hidden", "shown")]
    assert [(table.rows, table.public is not None) for table in tables] == [(5, True), (5, False)]


def test_the_mode_follows_the_version_that_is_read(spark, capsys):
    earlier = spark.table("plain")
    spark.sql(f"CREATE OR REPLACE TABLE plain AS {SICK.format('few')}")
    earlier.explain()
    assert capsys.readouterr().out.startswith("Mode: oblivious\nOblivious")


USES = {
    "the table plain": lambda spark, few: few.join(spark.table("plain"), "id").count(),
    "rows that were read": lambda spark, few: few.join(
        spark.createDataFrame([(1,)], "id INT"), "id"
    ).count(),
    "changing the table plain": lambda spark, few: few.select("id").write.insertInto("plain"),
    "median|collect": lambda spark, few: few.agg(F.median("id")).first(),
    "your own code": lambda spark, few: few.select(F.udf(lambda n: n)("id")).first(),
    "RDDs": lambda spark, few: few.rdd.count(),
    "tail": lambda spark, few: few.tail(1),
    "crosstab": lambda spark, few: few.crosstab("sick", "sick"),
    "--no-enclave": lambda spark, few: spark.conf.set("davy.no_enclave", True) or few.count(),
}


@pytest.mark.parametrize("cause", USES)
def test_what_has_no_oblivious_form_runs_only_if_asked(spark, cause):
    with pytest.raises(UnsupportedOperationException, match=f"mode: .*({cause}).*{REMEDY}"):
        USES[cause](spark, spark.table("few"))
    spark.conf.set("davy.oblivious", False)
    USES[cause](spark, spark.table("few"))


def test_a_pivot_is_refused_once_its_cache_has_become_oblivious(spark):
    cached = spark.table("plain").cache()
    spark.sql(f"CREATE OR REPLACE TABLE plain AS {SICK.format('few')}")
    with pytest.raises(UnsupportedOperationException, match="pivot without a list of values"):
        cached.groupBy().pivot("id").count()


def test_an_ordinary_table_beside_it_is_read_as_ever(spark):
    assert spark.table("plain").tail(1) == [(1,)]
