"""Each error has the class that PySpark 4.3 gives it, so that `except` catches no more."""

import pickle
import subprocess
import sys

import pytest

import davy
from davy import QueryError, errors
from davy.sql import functions as F

QUERIES = {
    "AnalysisException": [
        "SELECT * FROM nowhere",
        "SELECT nothing FROM range(1)",
        "SELECT nothing(1)",
        "SELECT array(1) + 1",
        "SELECT 'a' LIKE 'a\\\\'",
        "DROP TABLE nowhere",
    ],
    "ParseException": ["SELECT (1", "SELECT 128Y", "SELECT DATE'never'"],
    "ArithmeticException": [
        "SELECT 1 / id FROM range(3)",
        "SELECT 1 % 0",
        "SELECT CAST(id + 200 AS TINYINT) FROM range(1)",
        "SELECT 9223372036854775807L + id FROM range(2)",
    ],
    "ArrayIndexOutOfBoundsException": ["SELECT array(1)[id] FROM range(2)"],
    "NumberFormatException": [
        "SELECT CAST('x' AS INT)",
        'SELECT CAST("x\' cannot be cast to DATE. " || id AS INT) FROM range(1)',
    ],
    "DateTimeException": [
        "SELECT CAST('x' AS DATE)",
        "SELECT make_date(2023, 2, 29)",
        "SELECT CAST('x' || id AS TIMESTAMP_NTZ) FROM range(1)",
    ],
    "IllegalArgumentException": ["SELECT sequence(4, id, 2) FROM range(1)"],
    "SparkRuntimeException": [
        "SELECT CAST('x' AS BOOLEAN)",
        "SELECT raise_error('[DATATYPE_MISMATCH] not supported')",
        "SELECT map(id, 1, id, 2) FROM range(1)",
    ],
    "UnsupportedOperationException": [
        "SHOW FUNCTIONS",
        r"SELECT id || '' RLIKE '\\G' FROM range(1)",
    ],
}


def raised(action):
    with pytest.raises(QueryError) as caught:
        action()
    return type(caught.value).__name__


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_raises_sparks_class(spark, name):
    for query in QUERIES[name]:
        assert raised(lambda query=query: spark.sql(query).collect()) == name, query


def test_a_method_raises_sparks_class(spark, tmp_path):
    frame = spark.range(1)
    frame.write.saveAsTable("t")
    frame.createTempView("v")
    (tmp_path / "taken").mkdir()
    for action in (
        lambda: frame["nothing"],
        lambda: frame.dropDuplicates(["nothing"]),
        lambda: frame.toDF("a", "b"),
        lambda: frame.write.saveAsTable("t"),
        lambda: frame.toDF("other").write.saveAsTable("t", mode="append"),
        lambda: spark.read.csv(str(tmp_path / "nowhere")),
        lambda: frame.write.csv(str(tmp_path / "taken")),
        lambda: spark.catalog.getTable("nowhere"),
    ):
        assert raised(action) == "AnalysisException"
    assert raised(lambda: frame.createTempView("v")) == "TempTableAlreadyExistsException"
    assert raised(lambda: spark.createDataFrame([])) == "PySparkValueError"


def test_a_python_functions_error_is_not_taken_for_the_querys(spark):
    for action in (
        spark.range(1).select(F.udf(lambda n: 1 / n)("id")).collect,
        spark.range(1).rdd.map(lambda row: 1 / row.id).collect,
    ):
        assert raised(action) == "PythonException"


def test_a_refusal_is_not_taken_for_a_mistake_in_the_query(spark):
    for action in (lambda: spark.sql("SHOW FUNCTIONS"), spark.range(1).select):
        assert raised(action) == "UnsupportedOperationException"


def test_the_classes_have_sparks_hierarchy():
    from pyspark import errors as theirs

    names = set(errors.__all__) - {"QueryError"}
    for pair in [(a, b) for a in names for b in names]:
        ours, sparks = ([getattr(module, name) for name in pair] for module in (errors, theirs))
        assert issubclass(*ours) == issubclass(*sparks), pair


@pytest.mark.parametrize(
    ("query", "condition"),
    [
        ("SELECT 1 / id FROM range(1)", "DIVIDE_BY_ZERO"),
        ("SELECT nothing(1)", "UNRESOLVED_ROUTINE"),
        ("SELECT encode('a', 'x' || id) FROM range(1)", "INVALID_PARAMETER_VALUE.CHARSET"),
        ("SELECT raise_error('[DIVIDE_BY_ZERO] no')", "USER_RAISED_EXCEPTION"),
        ("SELECT (SELECT id FROM range(2))", "SCALAR_SUBQUERY_TOO_MANY_ROWS"),
        (
            "SELECT (SELECT b.id FROM range(3) b WHERE b.id > a.id) FROM range(1) a",
            "SCALAR_SUBQUERY_TOO_MANY_ROWS",
        ),
        ("SHOW FUNCTIONS", None),
    ],
)
def test_an_error_names_sparks_condition(spark, query, condition):
    with pytest.raises(QueryError) as caught:
        spark.sql(query).collect()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.getCondition(), copy.getErrorClass()) == (condition, condition)
    assert type(copy) is type(caught.value)


def test_a_filter_inside_a_scan_keeps_its_condition(spark):
    spark.range(3).write.saveAsTable("t")
    with pytest.raises(errors.ArithmeticException) as caught:
        spark.sql("SELECT id FROM t WHERE 1 / id > 0").collect()
    assert caught.value.getCondition() == "DIVIDE_BY_ZERO"


def test_a_bug_has_a_class_of_its_own_that_pyspark_programs_catch():
    error = errors._exception("[DIVIDE_BY_ZERO] not supported", "bug", "INTERNAL_ERROR")
    assert (type(error), error.getCondition()) == (davy.InternalError, "INTERNAL_ERROR")
    assert isinstance(error, errors.PySparkException)


def test_a_bug_ends_a_command_with_status_1_and_one_message():
    program = """
from davy import errors
from davy.cli.exits import status_of

def command():
    raise errors._exception("internal error: no rows", "bug", "INTERNAL_ERROR")

raise SystemExit(status_of(command))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (1, "Error: internal error: no rows\n")


def test_a_views_errors_carry_their_conditions(spark):
    def condition(action):
        with pytest.raises(errors.AnalysisException) as caught:
            action()
        return caught.value.getCondition()

    spark.range(1).createTempView("below")
    spark.sql("CREATE TEMPORARY VIEW above AS SELECT * FROM below")
    taken = condition(lambda: spark.range(1).createTempView("below"))
    assert taken == "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
    spark.catalog.dropTempView("below")
    assert condition(lambda: spark.table("above").collect()) == "TABLE_OR_VIEW_NOT_FOUND"
