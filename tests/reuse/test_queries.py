"""Whole queries and their aggregates are computed once, and only where that is right."""

import json
import shutil
from contextlib import closing

import pytest

from benchmarks.tpc import TPCH, check, duckdb_on
from davy import _native
from davy.errors import QueryError
from davy.reuse import last_report
from davy.settings import PACKAGED_ENCLAVE, PACKAGED_HOST, Settings
from tests.harness import Davy
from tests.reuse import ask, colleague, entries, hits, key, plainly, policy, same

SUMS = "SELECT k, sum(v) AS s FROM t GROUP BY k ORDER BY k"
ANSWER = [(0, 135), (1, 145), (2, 155)]


def test_a_new_process_runs_no_task(spark, davy, tmp_path):
    assert ask(spark, SUMS)[0] == ANSWER
    first = last_report(spark)
    rows = davy.rows(SUMS, "--reuse", "--report", tmp_path / "report")
    again = json.loads((tmp_path / "report").read_text())
    assert [tuple(row.values()) for row in rows] == ANSWER
    assert (first["reuse"]["hits"], again["reuse"]["queries"], again["tasks"]) == (0, 1, 0)
    assert first["tasks"] > 0
    assert first["verified"]
    for fact in ("platform", "measurement", "tables", "verified"):
        assert again[fact] == first[fact]


def test_without_the_option_nothing_is_kept_or_used(spark, davy):
    plainly(spark, SUMS)
    assert entries(davy) == []
    ask(spark, SUMS)
    plainly(spark, SUMS)
    assert last_report(spark)["tasks"] > 0


def test_names_and_layout_make_no_difference(spark):
    ask(spark, SUMS)
    renamed = spark.sql("select x.k,  SUM(x.V) b from T x group by x.k order by k")
    assert (ask(spark, renamed)[1]["queries"], renamed.toArrow().column_names) == (1, ["k", "b"])


def test_queries_that_differ_in_one_detail_do_not_match(spark):
    long = "ab" * 40
    variants = [
        *(f"SELECT k {op} v FROM t" for op in ("+", "-", "<", "<=")),
        "SELECT v - k FROM t",
        *(f"SELECT v FROM t WHERE v {no} IN (1, 2)" for no in ("", "NOT")),
        *(f"SELECT v FROM t ORDER BY v {way} LIMIT 3" for way in ("ASC", "DESC")),
        "SELECT v FROM t ORDER BY v LIMIT 3 OFFSET 1",
        *(
            f"SELECT v FROM t ORDER BY nullif(v, 4) NULLS {end} LIMIT 1"
            for end in ("FIRST", "LAST")
        ),
        *(f"SELECT count({how} k) FROM t" for how in ("", "DISTINCT")),
        *(f"SELECT sum(v) FILTER (WHERE k = {k}) FROM t" for k in (0, 1)),
        *(f"SELECT k, X'{long}{end}' FROM t" for end in ("00", "01")),
        *(f"SELECT k, array({item}) FROM t" for item in ("'a, b'", "'a', 'b'", "NULL", "'NULL'")),
        *(f"SELECT cast(v / 7 AS decimal(9, {scale})) FROM t" for scale in (1, 2)),
        *(f"SELECT a.v FROM t a {how} JOIN t b ON a.v = b.k" for how in ("", "LEFT", "ANTI")),
        *(f"SELECT {side}.v FROM t a JOIN t b ON a.v = b.k + 1" for side in "ab"),
        *(f"SELECT sum(v) OVER (ORDER BY v ROWS {n} PRECEDING) FROM t" for n in (1, 2)),
        *(
            f"SELECT lag(nullif(v, 3)) {how} NULLS OVER (ORDER BY v) FROM t"
            for how in ("IGNORE", "RESPECT")
        ),
        *(f"SELECT transform(array(v), x -> x + {n}) FROM t" for n in (1, 2)),
        *(f"SELECT explode{how}(filter(array(v), x -> x < 2)) FROM t" for how in ("", "_outer")),
        *(f"SELECT v FROM t WHERE v > (SELECT {end}(k) FROM t)" for end in ("min", "max")),
        *(f"SELECT v FROM t JOIN range({n}) ON v = id" for n in (2, 3)),
        *(f"SELECT v FROM t JOIN (VALUES ({n})) ON v = col1" for n in (5, 6)),
    ]
    for query in variants:
        rows, reused = ask(spark, query)
        assert (reused["queries"], reused["not_reused"]) == (0, None), query
        assert same(rows, plainly(spark, query)), query
        again, reused = ask(spark, query)
        assert (again, reused["queries"]) == (rows, 1), query


def test_a_different_query_reads_no_table_for_a_shared_aggregate(spark):
    ask(spark, SUMS)
    rows, reused = ask(spark, "SELECT max(s) FROM (SELECT k, sum(v) AS s FROM t GROUP BY k)")
    assert (rows, reused["queries"], reused["parts"]) == ([(155,)], 0, 1)
    spark.sql("CREATE TABLE u AS SELECT k, sum(v) AS s FROM t GROUP BY k")
    assert last_report(spark)["reuse"]["parts"] == 1
    assert plainly(spark, "SELECT * FROM u ORDER BY k") == ANSWER


@pytest.mark.parametrize("partitions", [None, 3])
def test_after_appends_only_the_new_files_are_read(spark, davy, partitions):
    spark.conf.set("davy.partitions", partitions)
    query = "SELECT k, sum(v), avg(v * 1D), count(*), min(v) FROM t GROUP BY k ORDER BY k"
    ask(spark, query)
    old = list(davy.store.rglob("*.parquet"))
    spark.sql("INSERT INTO t VALUES (0, -5), (NULL, 1)")
    spark.sql("INSERT INTO t VALUES (7, NULL)")
    expected = plainly(spark, query)
    for file in old:
        file.unlink()
    rows, reused = ask(spark, query)
    assert (rows, reused["parts"]) == (expected, 1)


def test_a_table_that_meets_itself_is_not_merged(spark):
    spark.sql("INSERT INTO t VALUES (0, 1)")
    for version, pairs in (("VERSION AS OF 1", 310), ("", 321)):
        query = f"SELECT count(*) FROM t {version} x JOIN t y ON x.k = y.k"
        assert ask(spark, query)[0] == [(pairs,)]


@pytest.mark.parametrize(
    "change",
    [
        ("partitions", 2),
        ("memory", "1G"),
        ("enclaves", 2),
        ("allow_simulated", True),
        ("no_enclave", True),
    ],
)
def test_another_setting_does_not_match(spark, change):
    ask(spark, SUMS)
    spark.conf.set(f"davy.{change[0]}", change[1])
    assert [hits(spark, SUMS), hits(spark, SUMS)] == [0, 1]


def test_another_engine_does_not_match(spark, davy, tmp_path):
    ask(spark, SUMS)
    enclave = shutil.copy(PACKAGED_ENCLAVE, tmp_path / "davy-enclave")
    places = {"home": davy.home, "store": str(davy.store), "host": PACKAGED_HOST}
    for addition, expected in ((b"", 1), (b"\0", 0)):
        with open(enclave, "ab") as program:
            program.write(addition)
        with closing(_native.Session(**places, enclave=enclave)) as session:
            session.configure(Settings(reuse=True).native)
            session.sql(SUMS).run()
            assert json.loads(session.last_report())["reuse"]["hits"] == expected


def test_a_result_is_not_used_once_its_enclave_is_no_longer_accepted(spark, davy, tmp_path):
    ask(spark, SUMS)
    (tmp_path / "policy").write_text(f"simulated.measurements = ['{'00' * 32}']")
    assert "attestation" in davy.fails(3, "sql", SUMS, "--reuse", "--policy", tmp_path / "policy")


@pytest.mark.parametrize(
    "value", ["now()", "current_date()", "rand()", "uuid()", "(SELECT max(rand()) FROM t)"]
)
def test_time_and_chance_are_never_kept(spark, davy, value):
    _, reused = ask(spark, f"SELECT k, sum(v), {value} FROM t GROUP BY k")
    assert "time or on chance" in reused["not_reused"]
    assert entries(davy) == []


def test_explain_says_why_nothing_is_reused(davy):
    reason = "Nothing of the query is reused, since it depends on the time or on chance."
    assert reason in davy.ok("explain", "SELECT rand()", "--reuse")


def test_oblivious_queries_and_temporary_tables_are_never_kept(spark, davy):
    ask(spark, spark.createDataFrame([1, 2], "int").groupBy().sum())
    (davy.folder / "o.csv").write_text("n\n1\n2\n")
    davy.ok("seal", davy.folder / "o.csv", "--table", "o", "--oblivious")
    assert davy.rows("SELECT sum(n) AS s FROM o", "--oblivious", "--reuse") == [{"s": 3}]
    assert entries(davy) == []


def test_a_failing_query_fails_as_it_would_without_reuse(spark):
    with pytest.raises(QueryError, match="DIVIDE_BY_ZERO"):
        ask(spark, "SELECT sum(v / k) FROM t")


def test_an_aggregate_with_far_more_groups_than_expected_stays_in_its_query(spark, davy):
    many = "SELECT DISTINCT explode(sequence(1, 300000)) AS n FROM t WHERE v = 0"
    assert ask(spark, f"SELECT count(*), max(n) FROM ({many})")[0] == [(300_000, 300_000)]
    assert entries(davy, "part") == []


def test_kept_rows_reach_a_cluster(spark, davy, spark_cluster):
    options = ["--reuse", "--runner", spark_cluster.connect_url, "--allow-simulated"]
    davy.rows(SUMS, *options)
    spark.sql("INSERT INTO t VALUES (0, 1)")
    rows = davy.rows(SUMS, *options, "--report", davy.folder / "report")
    assert [row["s"] for row in rows] == [136, 145, 155]
    assert json.loads((davy.folder / "report").read_text())["reuse"]["parts"] == 1


def test_a_colleague_uses_the_owners_results_but_the_owner_only_a_named_writers(spark, davy):
    other, largest = colleague(davy, "t"), "SELECT max(v) FROM {}"
    ask(spark, SUMS)
    with other.session(reuse=True) as theirs:
        rows, reused = ask(theirs, SUMS.replace("FROM t", "FROM theirs"))
        assert (rows, reused["queries"]) == (ANSWER, 1)
        for query in (largest, f"{largest} WHERE k = 1"):
            ask(theirs, query.format("theirs"))

        theirs.sql("CREATE TABLE own AS SELECT 1L AS k")
        _, reused = ask(theirs, "SELECT count(*) FROM theirs JOIN own USING (k)")
        assert "several owners" in reused["not_reused"]
    assert hits(spark, largest.format("t")) == 0
    spark.conf.set("davy.reuse_policy", policy(davy.folder / "policy", [key(other)]))
    assert hits(spark, f"{largest} WHERE k = 1".format("t")) == 1

    spark.sql("DELETE FROM t WHERE k = 0")
    assert entries(davy) == []


def test_a_colleague_does_not_inherit_the_owners_trust_in_others(spark, davy):
    other, query = colleague(davy, "t"), "SELECT max(v) FROM {} WHERE k = {}"
    stranger = key(Davy(davy.folder / "stranger"))
    ask(spark, query.format("t", 0))
    trusting = policy(davy.folder / "trusting", [stranger])
    spark.conf.set("davy.reuse_policy", trusting)
    for k in (1, 2):
        ask(spark, query.format("t", k))
    ask(spark, "SELECT min(v) FROM t")
    with other.session(reuse=True) as theirs:
        assert hits(theirs, query.format("theirs", 1)) == 0
        theirs.conf.set("davy.reuse_policy", trusting)
        assert [hits(theirs, query.format("theirs", k)) for k in (0, 2)] == [1, 1]
        theirs.conf.set("davy.reuse_policy", policy(davy.folder / "naming", [key(davy)]))
        assert hits(theirs, "SELECT min(v) FROM theirs") == 1


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM t WHERE v = 3", "DROP TABLE t", "INSERT OVERWRITE t SELECT 1, 2"],
)
def test_losing_rows_removes_what_was_derived_from_them(spark, davy, statement):
    spark.sql("CREATE TABLE u AS SELECT 1L AS k")
    ask(spark, "SELECT count(*) FROM u")
    unrelated = entries(davy)
    for query in (SUMS, "SELECT count(*) FROM u JOIN t USING (k)"):
        ask(spark, query)
    assert len(entries(davy)) > len(unrelated) > 0
    davy.ok("sql", statement)
    assert entries(davy) == unrelated


def test_vacuum_removes_what_old_versions_gave_only_when_it_erases_rows(spark, davy):
    spark.sql("INSERT INTO t VALUES (1, 1)")
    ask(spark, SUMS)
    davy.ok("vacuum", "--purge")
    assert hits(spark, SUMS) == 1
    spark.sql("DELETE FROM t WHERE k = 0")
    assert ask(spark, "SELECT count(*) FROM t VERSION AS OF 2")[0] == [(31,)]
    davy.ok("vacuum", "--purge")
    assert entries(davy) == []


def test_the_least_recently_used_go_at_the_limit(spark, davy):
    spark.conf.set("davy.reuse_limit", "13K")
    queries = [f"SELECT v FROM t WHERE v = {n}" for n in range(4)]
    assert [hits(spark, queries[n]) for n in (0, 1, 2, 0, 3, 0, 2, 1)] == [0, 0, 0, 1, 0, 1, 1, 0]
    large = "SELECT v * id FROM t, range(100)"
    assert [hits(spark, query) for query in (large, large, queries[1])] == [0, 0, 1]
    assert sum(entry.stat().st_size for entry in entries(davy)) <= 13 << 10


def test_list_and_clear(spark, davy):
    spark.sql("CREATE TABLE u AS SELECT 1 AS n")
    for query in (SUMS, "TABLE u"):
        ask(spark, query)
    listed = json.loads(davy.ok("reuse", "list", "--format", "json"))
    facts = [(entry["kind"], *entry["tables"]) for entry in listed]
    assert facts == [("query", "u"), ("query", "t"), ("part", "t")]
    assert sum(each["bytes"] for each in listed) == sum(e.stat().st_size for e in entries(davy))
    assert "no table" in davy.fails(1, "reuse", "clear", "nothing")
    davy.ok("reuse", "clear", "t")
    assert davy.ok("reuse", "list").split()[2::2] == ["query", "u"]
    davy.ok("reuse", "clear")
    assert (entries(davy), hits(spark, "TABLE u")) == ([], 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("writers = ['nobody']", "not a whole public key"),
        ("writer = []", "unknown field `writer`"),
        ("service = 'http://host:1'", "HOST:7420"),
        ("service = ", "cannot read"),
    ],
)
def test_a_bad_policy_is_refused(spark, tmp_path, text, cause):
    (tmp_path / "policy").write_text(text)
    spark.conf.set("davy.reuse_policy", tmp_path / "policy")
    with pytest.raises(QueryError, match=cause):
        ask(spark, SUMS)


def test_tpch_is_right_the_first_time_and_found_the_second(davy):
    files = TPCH.files(0.01)
    with davy.session(reuse=True) as spark, duckdb_on(files) as reference:
        for table, path in files.items():
            spark.read.parquet(str(path)).write.saveAsTable(table)
        for query in TPCH.queries().values():
            ask(spark, query)
            check(query, spark.sql(query).toArrow(), reference)
            assert last_report(spark)["tasks"] == 0
