"""A marked function is called once for each input."""

import json
import runpy
import subprocess
import sys

import pytest

from benchmarks.speed import example
from davy import code
from davy.errors import QueryError
from davy.reuse import reusable
from davy.sql import SparkSession
from davy.sql import functions as F
from tests.harness import ROOT, Davy
from tests.reuse import ask, entries, plainly, same

PROGRAM = """
from davy.reuse.identity import identity

STOP = {"a", "an", "the", "of", "and"}

class Weights:
    word = %d

def weigh(text):
    return Weights.word * len(set(text.split()) - STOP)

print(identity(weigh).hex())
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """One session for the file, so that the interpreter is loaded once."""
    davy = Davy(tmp_path_factory.mktemp("functions"))
    with davy.session(reuse=True) as spark:
        yield davy, spark


@pytest.fixture
def spark(session):
    _, spark = session
    spark.sql("CREATE OR REPLACE TABLE t AS SELECT id % 3 AS k, id AS v FROM range(30)")
    return spark


def counts(reused):
    return reused["values_kept"], reused["values_computed"]


def test_only_new_values_are_computed_and_rows_keep_their_order(spark):
    spark.udf.register("square", F.udf(lambda n: n * n, "long").asReusable())
    rows, reused = ask(spark, "SELECT square(k) FROM t")
    assert (rows, counts(reused)) == ([(0,), (1,), (4,)] * 10, (0, 3))
    rows, reused = ask(spark, "SELECT sum(square(v)) FROM t")
    assert (rows, counts(reused)) == ([(8555,)], (3, 27))
    rows, reused = ask(spark, "SELECT square(square(id)) FROM range(3, 7)")
    assert (rows, counts(reused)) == ([(81,), (256,), (625,), (1296,)], (7, 1))


def test_other_code_and_other_captured_values_do_not_match(spark):
    def scaled(factor):
        return reusable(F.udf(lambda n: n * factor, "long"))

    functions = [scaled(2), scaled(3), reusable(F.udf(lambda n: n + 2, "long")), scaled(2)]
    asked = [ask(spark, spark.table("t").select(F.sum(each("k")))) for each in functions]
    assert [(rows[0][0], reused["hits"]) for rows, reused in asked] == [
        (60, 0),
        (90, 0),
        (90, 0),
        (60, 1),
    ]


def test_inputs_that_are_nearly_alike_are_told_apart(spark):
    spark.udf.register("show", reusable(F.udf(lambda *values: repr(values))))
    spark.sql(
        """CREATE OR REPLACE TABLE odd AS VALUES
        (0D, 'a', 'b', array(1), map(1, 2)), (-0D, 'a', 'b', array(1), map(1, 2)),
        (0D, 'ab', '', array(1), map(1, 2)), (0D, 'ab', NULL, array(1), map(1, 2)),
        (0D, 'a', 'b', array(1, NULL), map(1, 2)), (0D, 'a', 'b', array(1), map(2, 1))"""
    )
    query = "SELECT show(col1, col2, col3, col4, col5) FROM odd"
    rows, reused = ask(spark, query)
    assert (rows, counts(reused)) == (plainly(spark, query), (0, len(set(rows))))
    assert len(set(rows)) >= 5


@pytest.mark.parametrize(
    ("query", "computed"),
    [
        ("SELECT v FROM t WHERE k <> 0 AND inverse(k) < 1", 2),
        ("SELECT CASE WHEN k = 0 THEN 0 WHEN k = 1 THEN inverse(k) END FROM t", 1),
        ("SELECT sum(inverse(k)) FILTER (WHERE k > 0) FROM t", 2),
        ("SELECT inverse(v + 1) FROM t LIMIT 4", 4),
        ("SELECT inverse(v) FROM t WHERE v < 0", 0),
    ],
)
def test_a_function_meets_only_the_rows_that_reach_it(spark, query, computed):
    spark.udf.register("inverse", reusable(F.udf(lambda n: 1 / n, "double")))
    rows, reused = ask(spark, query)
    assert same(rows, plainly(spark, query))
    assert counts(reused) == (0, computed)


def test_a_failure_that_the_query_would_not_have_met_does_not_fail_it(spark):
    spark.udf.register("share", reusable(F.udf(lambda n: 1 / (1 - n), "double")))
    query = "SELECT id FROM range(400000) WHERE share(id DIV 399999) > 0 LIMIT 1"
    assert ask(spark, query, "ran again without reuse")[0] == [(0,)]


def test_an_error_is_the_functions_own(spark):
    with pytest.raises(QueryError, match="ZeroDivisionError"):
        spark.table("t").select(reusable(F.udf(lambda n: 1 // n, "long"))("k")).collect()


def test_what_might_be_random_or_adds_to_an_accumulator_is_not_kept(spark, session):
    table, calls = spark.table("t"), spark.sparkContext.accumulator(0)
    before = entries(session[0])
    _, reused = ask(spark, table.select(F.udf(lambda n: n, "long")("k")))
    assert "not marked" in reused["not_reused"]
    ask(spark, table.select(reusable(F.udf(lambda n: calls.add(1), "long"))("k")))
    assert calls.value == 3
    assert entries(session[0]) == before
    with pytest.raises(QueryError, match="deterministic"):
        reusable(F.udf(lambda n: n).asNondeterministic())("k")
    with pytest.raises(QueryError, match="above @udf"):
        reusable(len)


def test_deleting_rows_removes_their_results(spark):
    query = spark.table("t").select(reusable(F.udf(lambda n: -n, "long"))("k"))
    ask(spark, query)
    spark.sql("DELETE FROM t WHERE k = 0")
    assert counts(ask(spark, query)[1]) == (0, 2)


def test_results_for_a_temporary_table_go_when_any_table_loses_rows(spark):
    negated = reusable(F.udf(lambda n: 0 - n, "long"))("k")
    ask(spark, spark.table("t").localCheckpoint().select(negated))
    spark.sql("DELETE FROM t WHERE k = 0")
    assert counts(ask(spark, spark.createDataFrame([0], "long").toDF("k").select(negated))[1]) == (
        0,
        1,
    )


def test_a_function_has_one_name_in_any_file_and_process(tmp_path):
    def name(file, text, seed):
        (tmp_path / file).write_text(text)
        program = f"PYTHONHASHSEED={seed}", sys.executable, tmp_path / file
        return subprocess.check_output(["env", *program])

    one, other = name("a.py", PROGRAM % 1, 1), name("b.py", "\n\n" + PROGRAM % 1, 2)
    assert one == other != name("a.py", PROGRAM % 2, 1)


def test_a_compiled_function_is_marked_on_the_command_line(davy, toolchains, tmp_path):
    module = code.build(ROOT / "tests/compiled/modules/functions.c", tmp_path / "functions.wasm")
    options = ["--reuse", "--code", module, "--report", tmp_path / "report", "--reusable"]
    for end, total, expected in ((3, 6, (0, 3)), (4, 10, (3, 1))):
        query = f"SELECT sum(plus(id, 1)) AS s FROM range({end})"
        assert davy.rows(query, *options, "plus") == [{"s": total}]
        assert counts(json.loads((tmp_path / "report").read_text())["reuse"]) == expected
    assert "no --code module" in davy.fails(2, "sql", "SELECT 1", *options, "minus")


@pytest.mark.parametrize(
    ("name", "function", "of"),
    [
        ("compression", "deflate", "string"),
        ("patterns", "alerts", "string"),
        ("words", "bag", "string"),
        ("features", "keypoints", "binary"),
    ],
)
def test_an_example_gives_what_its_function_gives_here(spark, name, function, of):
    workload = example(name)
    udf, inputs = getattr(workload, function), workload.inputs(2)
    frame = spark.createDataFrame(inputs, of).select(udf("value"))
    (first, _), (again, reused) = ask(spark, frame), ask(spark, frame)
    assert (again, counts(reused)) == (first, (2, 0))
    if name == "compression":
        # Two builds of zlib may compress differently.
        assert [workload.zlib.decompress(row[0]).decode() for row in again] == inputs
    else:
        assert [row[0] for row in again] == list(map(udf.func, inputs))
        assert again[0][0]


def test_an_example_runs_as_a_program(spark, monkeypatch, capsys):
    monkeypatch.setattr(SparkSession, "_active", spark)
    monkeypatch.setattr(SparkSession, "stop", lambda self: None)
    runpy.run_path(str(ROOT / "examples" / "speed" / "words.py"), run_name="__main__")
    assert "'values_kept': 8, 'values_shared': 0, 'values_computed': 2" in capsys.readouterr().out
