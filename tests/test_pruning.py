"""A query skips the files whose bounds its filters cannot match, and no answer changes."""

import shutil
from datetime import date, datetime
from random import Random

import pytest

from davy.errors import IntegrityError
from tests.harness import Davy

FILES = 9
NINES = "9" * 34
LONG = "é" * 15


def cast(type_name, *texts):
    return [f"CAST('{text}' AS {type_name})" for text in texts]


# Each column's values as SQL, in Spark's order.
VALUES = {
    "small": cast("TINYINT", -128, -1, 0, 1, 127),
    "big": cast("BIGINT", -(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1),
    "flag": ["false", "true"],
    "single": cast("FLOAT", "-Infinity", -1.1, "-0.0", "0.0", 0.1, "Infinity", "NaN"),
    "score": [*cast("DOUBLE", "-Infinity", "-0.0", "0.0", 5e-324, 0.1, "NaN"), "-double('NaN')"],
    "price": cast("DECIMAL(9,2)", "-9999999.99", "-0.01", 0, "1.27", "1.28", "9999999.99"),
    "wealth": cast("DECIMAL(38,4)", f"-{NINES}", "-0.0129", 0, "0.0128", 2**64, f"{NINES}.9999"),
    "name": [
        *("''", "'a'", "'a\\0'", "'ab'"),
        *(f"'{LONG}{end}'" for end in ("", "a", "aa", "ab", "é" * 40, "é" * 40 + "z", "😀")),
        "'" + "\U0010ffff" * 20 + "'",
    ],
    "blob": [
        f"X'{digits}'"
        for digits in ("", "00", "0000", "7F", "80", *("FF" * n for n in (1, 31, 32, 70, 71)))
    ],
    "day": cast("DATE", date.min, "1969-12-31", "1970-01-01", "2024-02-29", date.max),
    "seen": cast("TIMESTAMP", "1600-01-01", "1969-12-31 23:59:59.999999", "2024-02-29 12:00:00"),
    "wall": cast("TIMESTAMP_NTZ", datetime.min, "1970-01-01", datetime.max),
    "term": [f"INTERVAL '{months}' MONTH" for months in (-300, -1, 0, 1, 256)],
    "wait": [f"INTERVAL '{seconds}' SECOND" for seconds in (-86400, 0, "0.000001", 59)],
}
NUMBERS = ["small", "big", "single", "score", "price", "wealth"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The table `t`, and the path of each of its files. Row `n` is in the file `n // 10`."""
    davy, random, paths = Davy(tmp_path_factory.mktemp("pruning")), Random(0), []
    with davy.session(no_enclave=True) as spark:
        for file in range(FILES):
            # A file has a few neighbouring values of each column, so that its bounds are narrow.
            columns = {name: neighbours(random, values) for name, values in VALUES.items()}
            rows = zip(map(str, range(10 * file, 10 * file + 3)), *columns.values(), strict=True)
            listed = ", ".join(f"({', '.join(row)})" for row in rows)
            frame = spark.sql(f"SELECT * FROM VALUES {listed} AS v(n, {', '.join(columns)})")
            frame.write.saveAsTable("t", mode="append")
            (path,) = set(davy.store.rglob("*.parquet")) - set(paths)
            paths.append(path)
    return davy, [path.relative_to(davy.store) for path in paths]


@pytest.fixture
def paths(original, davy):
    """The files of a copy of the table, which `davy` reads."""
    shutil.copytree(original[0].folder, davy.folder, dirs_exist_ok=True)
    return [davy.store / path for path in original[1]]


def neighbours(random, values):
    start, nulls = random.randrange(len(values)), random.choice([0, 0, 0, 1, 1, 3])
    near = values[start : start + random.randint(1, 3)]
    return [f"IF(false, {values[0]}, NULL)"] * nulls + random.choices(near, k=3 - nulls)


def draw_test(random, column, depth=0):
    values = VALUES[column]
    if column in NUMBERS and random.random() < 0.3:
        values = VALUES[random.choice(NUMBERS)]
    a, b = random.choices(values, k=2)
    tests = [f"{column} {op} {a}" for op in ("=", "!=", "<", "<=", ">", ">=", "<=>")]
    tests += [f"{a} < {column}", f"{column} BETWEEN {a} AND {b}", f"{column} IS NULL"]
    tests += [f"{column} IN ({', '.join(random.choices([*values, 'NULL'], k=4))})"]
    if column in ("name", "blob"):
        tests += [f"startswith({column}, {a})"] * 2
    if column == "name":
        tests += [f"name LIKE concat({a}, '{end}')" for end in ("", "%", "_")]
    test = random.choice(tests)
    if depth < 2 and random.random() < 0.25:
        other = draw_test(random, random.choice([column, *VALUES]), depth + 1)
        test = f"({test}) {random.choice(['AND', 'OR'])} ({other})"
    return random.choice(["{}", "{}", "{}", "NOT ({})", "({}) IS NOT TRUE"]).format(test)


def numbers(spark, test):
    return sorted(row.n for row in spark.sql(f"SELECT n FROM t WHERE {test}").collect())


@pytest.mark.parametrize("column", VALUES)
def test_pruning_changes_no_answer(original, column, capsys):
    random = Random(column)
    tests = [draw_test(random, column) for _ in range(25)]
    with original[0].session(no_enclave=True) as spark:
        # With no filter, nothing can be skipped.
        flags = ", ".join(f"({test}) AS t{at}" for at, test in enumerate(tests))
        rows = spark.sql(f"SELECT n, {flags} FROM t ORDER BY n").collect()
        for at, test in enumerate(tests):
            assert numbers(spark, test) == [row.n for row in rows if row[at + 1]], test
        for value in VALUES[column][0], VALUES[column][-1]:
            spark.sql(f"SELECT n FROM t WHERE {column} IS NULL OR {column} = {value}").explain()
    assert "Files read:" in capsys.readouterr().out


@pytest.mark.parametrize(
    "settings", [{}, {"partitions": 3}, {"no_enclave": True}, {"reuse": True}], ids=str
)
def test_a_pruned_file_is_not_read(davy, paths, settings):
    for file in set(range(FILES)) - {2, 7}:
        paths[file].unlink()
    joined = "SELECT sum(a.n + b.n) FROM t a, t b WHERE a.n IN (21, 70) AND b.n = 72"
    with davy.session(**settings) as spark:
        assert numbers(spark, "n BETWEEN 21 AND 29 OR n = 70") == [21, 22, 70]
        assert numbers(spark, "n = 5") == []
        assert spark.sql("SELECT count(*) FROM t WHERE n < 0").first()[0] == 0
        assert spark.sql(joined).first()[0] == 21 + 70 + 2 * 72
        with pytest.raises(IntegrityError):
            numbers(spark, "n = 30")
    with davy.session(**settings, optimizer=False) as spark, pytest.raises(IntegrityError):
        numbers(spark, "n = 71")


def test_a_kept_aggregate_takes_in_the_appended_files_that_match(davy):
    with davy.session(reuse=True) as spark:
        total = 0
        for start in (0, 100, 10, 200):
            spark.range(start, start + 5).write.saveAsTable("u", mode="append")
            total += sum(n for n in range(start, start + 5) if 3 <= n < 50)
            assert spark.sql("SELECT sum(id) FROM u WHERE id >= 3 AND id < 50").first()[0] == total
