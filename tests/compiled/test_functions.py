"""The four SDKs give the same answers, from SQL and from DataFrames, uncut and cut."""

import itertools
import subprocess
from datetime import date, datetime, timezone

import pytest

from davy import QueryError, code
from davy.code.builders import java
from davy.sql import functions as F
from tests.compiled.conftest import MODULES
from tests.harness import Davy
from tests.servers import install

RUST, C, CPP, JAVA = SOURCES = ["functions.rs", "functions.c", "functions.cpp", "Functions.java"]

# More than one batch, with a group that has only NULLs and one whose key is NULL.
NUMBERS = """(
    SELECT nullif(id % 5, 4) AS key, CASE WHEN id % 5 <> 3 AND id % 7 <> 0 THEN id END AS value,
           id % 3 + 1 AS weight
    FROM range(20000)
)"""

each_language = pytest.mark.parametrize("source", SOURCES)
uncut_and_cut = pytest.mark.parametrize("partitions", [1, 3], ids=["uncut", "cut"])


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with Davy(tmp_path_factory.mktemp("davy")).session() as spark:
        yield spark


@pytest.fixture
def partitions():
    return 1


@pytest.fixture
def module(built, session, source, partitions):
    session.conf.set("davy.partitions", partitions)
    return code.load(built(source)).register(session)


@pytest.fixture
def sql(session, module):
    return lambda query: rows(session.sql(query))


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@each_language
def test_scalars_and_nulls(sql):
    assert sql(
        """SELECT plus(n, 1), answer(), half(n), shout(text), or_none(text), total(reals),
                  backwards(split(text, ' '))
           FROM VALUES (4, 'naïve 🙂', array(1.5, 2)), (NULL, NULL, NULL), (-3, '', array())
             AS t(n, text, reals)"""
    ) == [
        (5, 42, 2, "naïve 🙂!", "naïve 🙂", 3.5, ["🙂", "naïve"]),
        (None, 42, None, None, "none", None, None),
        (-2, 42, None, "!", "", 0.0, [""]),
    ]


@each_language
def test_strings_of_every_short_length(sql):
    texts = ["abcdefghijklmnopqrstuvwxyz"[:length] for length in range(27)]
    found = sql(f"SELECT or_none(left('{texts[-1]}', id)) FROM range(27) ORDER BY id")
    assert [text for (text,) in found] == texts


@each_language
def test_every_type_comes_back(session, module):
    moment = datetime(1969, 12, 31, 23, 59, 58, 999999, timezone.utc)
    given = [
        (True, -128, -32768, -(2**31), -(2**63), 1.5, -0.1, date(1969, 1, 2), moment, "é", b"\xff"),
        (False, 127, 32767, 2**31 - 1, 2**63 - 1, -0.0, 1e308, date.max, moment, "", b""),
    ]
    frame = session.createDataFrame(
        given,
        "a boolean, b tinyint, c smallint, d int, e bigint, f float, g double, h date, "
        "i timestamp, j string, k binary",
    )
    echoed = frame.select(module.echo(*frame.columns))
    assert echoed.dtypes == frame.dtypes
    assert rows(echoed) == rows(frame)


@each_language
def test_rows(session, module, sql):
    lines = "VALUES (1, ' to  be'), (2, NULL), (3, ''), (4, 'or') AS t(n, line)"
    expected = [(1, 0, "to"), (1, 1, "be"), (4, 0, "or")]
    assert sql(f"SELECT n, words(line) FROM {lines}") == expected
    assert sql(f"SELECT n, position, word FROM {lines} LATERAL VIEW words(line) w") == expected
    assert rows(session.sql(f"SELECT * FROM {lines}").select("n", module.words("line"))) == expected


@each_language
@uncut_and_cut
def test_many_batches(sql):
    ours = sql(
        f"SELECT sum(plus(value, weight)), count(half(value)), max(shout(value)) FROM {NUMBERS}"
    )
    assert ours == sql(
        f"SELECT sum(value + weight), count_if(value % 2 = 0), max(value || '!') FROM {NUMBERS}"
    )
    words = "SELECT words(repeat('a bc ', id % 3)) FROM range(20000)"
    assert sql(f"SELECT word, count(*) FROM ({words}) GROUP BY word ORDER BY word") == [
        (word, sum(n % 3 for n in range(20000))) for word in ("a", "bc")
    ]


@each_language
@uncut_and_cut
@pytest.mark.parametrize(
    "rest",
    ["GROUP BY key ORDER BY key", "", "WHERE weight > 9", "WHERE weight > 9 GROUP BY key"],
    ids=["groups", "no groups", "no rows", "no rows in groups"],
)
def test_aggregates(sql, rest):
    # The sums are whole numbers, so their order does not matter.
    mean = "CAST(sum(value * weight) AS double) / sum(weight) FILTER (WHERE value IS NOT NULL)"
    assert sql(f"SELECT weighted(value, weight), lowest(value) FROM {NUMBERS} {rest}") == sql(
        f"SELECT {mean}, least(1000, min(nvl(value, -1))) FROM {NUMBERS} {rest}"
    )


@each_language
@uncut_and_cut
def test_dataframes(session, module):
    frame = session.range(100).groupBy((F.col("id") % 2).alias("odd"))
    lows = frame.agg(module.lowest(module.plus("id", 10)).alias("low"))
    assert rows(lows.where(module.half("odd").isNull())) == [(1, 11)]


@pytest.mark.parametrize("source", [RUST, CPP, JAVA])
@uncut_and_cut
def test_a_state_that_grows(sql):
    rest = f"FROM {NUMBERS} GROUP BY key ORDER BY key"
    expected = sql(f"SELECT sort_array(collect_list(CAST(value AS string))) {rest}")
    assert sql(f"SELECT sorted(value) {rest}") == expected


@pytest.mark.parametrize("source", [RUST, CPP, JAVA])
def test_nested_types(sql):
    values = "VALUES (array(struct(1, array('a', NULL)), NULL, struct(2, array()))), (NULL) AS t(v)"
    assert sql(f"SELECT nested(v) FROM {values}") == sql(f"SELECT v FROM {values}")


@pytest.mark.parametrize(
    ("source", "call", "message"),
    [
        *((source, "total(array(1, NULL))", "holds a NULL") for source in SOURCES),
        (RUST, "third(array(1))", r"third.*panicked at .*functions.rs:\d+.*index out of bounds"),
        (RUST, "parsed('x')", "invalid digit"),
        (RUST, "numbers('1,x')", "invalid digit"),
        (RUST, "hoard(2000000000)", "davy.code_memory"),
        (RUST, "deep(200)", "overflowed its stack"),
        (CPP, "third(array(1))", "out_of_range"),
        (CPP, "parsed('x')", "stoi: no conversion"),
        (CPP, "hoard(2000000000)", "davy.code_memory"),
        (CPP, "hoard(4000000000)", "out of memory"),
        (JAVA, "third(array(1))", r"ArrayIndexOutOfBoundsException at Functions.third\(Functions"),
        (JAVA, "parsed('x')", r"NumberFormatException.* at Functions.parsed\(Functions.java:\d+"),
        (JAVA, "hoard(1500000000)", "davy.code_memory"),
        (JAVA, "hoard(-1)", "NegativeArraySizeException"),
        (JAVA, "hoard(2147483647)", "OutOfMemoryError"),
        (JAVA, "unseeded()", r"Math.random\(\).* not supported"),
        (C, "plus(1)", "plus"),
        (C, "plus(array(1), 2)", "plus"),
    ],
)
def test_a_failure_says_why(sql, call, message):
    with pytest.raises(QueryError, match=message):
        sql(f"SELECT {call}")
    assert sql("SELECT plus(1, 2)") == [(3,)]


@pytest.mark.parametrize("source", [JAVA])
def test_javas_heap_grows_and_shrinks(sql):
    counts = [300_000, 10, 500_000, 10]
    found = sql(f"SELECT crowd(n) FROM VALUES {', '.join(map(str, counts))} AS t(n)")
    assert found == [(sum(range(count)),) for count in counts]


@pytest.mark.parametrize("source", [JAVA])
def test_javas_arithmetic_and_exceptions_are_the_jvms(session, module):
    longs = [0, -1, 7, 70, -(2**31), 2**63 - 1, -(2**63)]
    doubles = itertools.cycle(["-2.5", "2.5", "0.49999999999999994", "1e30", "NaN", "-Infinity"])
    cases = [(a, b, next(doubles)) for a in longs for b in longs]
    jvm = [install.java_home() / "bin" / "java", "-cp", java.class_path(), MODULES / JAVA]
    expected = subprocess.check_output([*jvm, *map(str, itertools.chain(*cases))], text=True)
    frame = session.createDataFrame(cases, "a bigint, b bigint, x string")
    found = rows(frame.select(module.corners("a", "b", F.col("x").cast("double"))))
    assert [text for (text,) in found] == expected.splitlines()


@pytest.mark.parametrize("source", [C])
def test_a_module_names_its_functions(module, sql, session):
    assert not hasattr(module, "minus")
    with pytest.raises(QueryError, match="has no function minus; it has answer, backwards"):
        module.minus  # noqa: B018
    module["plus"].register(session, "add_up")
    assert sql("SELECT add_up(1, 2)") == [(3,)]
