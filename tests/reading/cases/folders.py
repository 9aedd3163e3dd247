"""Which files are read: partition folders, globs, `input_file_name` and SQL on a path."""

from tests.reading.case import csv, jsonl, parquet, text
from tests.reading.cases.columnar import PLAIN, oc, pq

NULL = "__HIVE_DEFAULT_PARTITION__"
NAME = "substring_index(input_file_name(), '/', -1)"
YEARS = {"y=2020/m=1/a.csv": "1\n", "y=2020/m=2/b.csv": "2\n", "y=2021/m=1/c.csv": "3\n"}
TREE = {"a.csv": "1\n", "b.txt": "2\n", "sub/c.csv": "3\n", "sub/deep/d.csv": "4\n"}
FLAT = {"a.csv": "1,x\n2,y\n", "b.csv": "3,x\n"}


def partitions(values, schema=None, **options):
    """A folder for each of the values, which have `|` between them."""
    files = {f"p={value}/a.csv": f"{at}\n" for at, value in enumerate(values.split("|"))}
    return csv(files, schema, **options)


def name(functions):
    return functions.substring_index(functions.input_file_name(), "/", -1).alias("file")


def on_path(format_, files, path=""):
    return csv(files, paths=(), query=f"SELECT * FROM {format_}.`<folder>/{path}`")


CASES = {
    "two_levels": csv(YEARS),
    "ints": partitions("1|-2|007"),
    "longs": partitions("1|3000000000"),
    "long_decimals": partitions("1|12345678901234567890123"),
    "doubles": partitions("1|1.5"),
    "exponent": partitions("1e3"),
    "long_and_double": partitions("3000000000|1.5"),
    "booleans": partitions("true|false"),
    "dates": partitions("2020-01-02|0001-01-01"),
    "short_date": partitions("2020-1-2"),
    "year_and_month": partitions("2020-01"),
    "timestamps": partitions("2020-01-02 03%3A04%3A05|2020-01-03", zone="America/New_York"),
    "timestamp_with_fraction": partitions("2020-01-02 03%3A04%3A05.678"),
    "int_and_string": partitions("01|x"),
    "int_and_date": partitions("1|2020-01-02"),
    "escapes": partitions("a%2Fb|a b|a+b|100%25|50%|%zz|a%3Db|é|%C3%A9"),
    "null": partitions(f"1|{NULL}"),
    "only_null": partitions(NULL),
    "empty_value": partitions("|1"),
    "escaped_name": csv({"a%20b=1/a.csv": "1\n"}),
    "conflicting_names": csv({"p=1/a.csv": "1\n", "q=2/a.csv": "2\n"}),
    "conflicting_depths": csv({"p=1/a.csv": "1\n", "p=2/q=1/a.csv": "2\n"}),
    "file_beside_partitions": csv({"a.csv": "1\n", "p=2/a.csv": "2\n"}),
    "schema_as_string": partitions(f"007|1.50|{NULL}", "p string, a int"),
    "schema_as_decimal": partitions("1|1.55", "a int, P decimal(3,1)"),
    "schema_as_boolean": partitions("true|false", "a int, p boolean"),
    "schema_that_does_not_fit": partitions("x", "a int, p int"),
    "schema_without_it": partitions("1|2", "a int"),
    "also_in_csv": csv({"p=1/a.csv": "p,a\n9,x\n"}, header=True),
    "also_in_json": jsonl({"p=1/a.json": '{"p":"x","z":2}\n'}),
    "also_in_parquet": parquet({"A=7/a.parquet": pq(PLAIN)}),
    "of_text": text({"p=1/a.txt": "x\n"}),
    "filtered": csv(YEARS, query="SELECT * FROM t WHERE y = 2020 AND m > 1"),
    "one_partition": csv(YEARS, paths=("y=2020",)),
    "two_partitions": csv(YEARS, paths=("y=2020", "y=2021")),
    "two_leaves": csv(YEARS, paths=("y=2020/m=1", "y=2021/m=1")),
    "base_path": csv(YEARS, paths=("y=2020/m=1", "y=2021"), basePath="<folder>"),
    "base_path_of_a_file": csv(YEARS, paths=("y=2020/m=1/a.csv",), basePath="<folder>"),
    "base_path_elsewhere": csv(YEARS, paths=("y=2020",), basePath="<folder>/y=2021"),
    "glob_of_partitions": csv(YEARS, paths=("y=*/m=1",)),
    "glob_with_base_path": csv(YEARS, paths=("y=*/m=1/*.csv",), basePath="<folder>"),
    "glob_star": csv(TREE, paths=("*.csv",)),
    "glob_of_files_and_folders": csv(TREE, paths=("*",)),
    "glob_braces": csv(TREE, paths=("{a.csv,sub/c.csv}",)),
    "glob_class": csv(TREE, paths=("[^a].???",)),
    "glob_double_star": csv(TREE, paths=("**/*.csv",)),
    "glob_of_nothing": csv(TREE, paths=("*.tsv",)),
    "missing_path": csv(TREE, paths=("a.csv", "z.csv")),
    "same_path_twice": csv(TREE, paths=("a.csv", "a.csv")),
    "plain_subfolders": csv(TREE),
    "only_subfolders": csv({"sub/a.csv": "1\n"}),
    "hidden_files": csv(
        {"a": "1\n", "_b": "2\n", ".c": "3\n", "_d/e": "4\n", "f._COPYING_": "5\n"}
    ),
    "underscore_partition": csv({"_p=1/a.csv": "1\n"}),
    "no_files": csv({"_SUCCESS": ""}),
    "no_files_with_schema": csv({"_SUCCESS": ""}, "a int"),
    "recursive": csv(TREE, recursiveFileLookup=True),
    "recursive_has_no_partitions": csv(YEARS, recursiveFileLookup=True),
    "glob_filter": csv(TREE, pathGlobFilter="*.csv", recursiveFileLookup=True),
    "glob_filter_with_partitions": csv(YEARS, pathGlobFilter="{a,c}.csv"),
    "file_name": csv(FLAT, then=lambda df, F: df.withColumn("file", name(F))),
    "file_name_after_filter": csv(
        FLAT, then=lambda df, F: df.where("_c0 > 1").select("*", name(F))
    ),
    "file_name_after_select": csv(FLAT, then=lambda df, F: df.select("_c1").select("*", name(F))),
    "file_name_after_union": csv(FLAT, then=lambda df, F: df.union(df).select("*", name(F))),
    "file_name_before_union": csv(
        FLAT, query=f"SELECT {NAME} AS f FROM t UNION ALL SELECT _c1 FROM t"
    ),
    "file_name_in_group_by": csv(FLAT, then=lambda df, F: df.groupBy(name(F)).count()),
    "file_name_in_a_view": csv(FLAT, query=f"SELECT *, {NAME} AS file FROM t"),
    "file_name_in_where": csv(FLAT, query=f"SELECT * FROM t WHERE {NAME} = 'b.csv'"),
    "file_name_is_escaped": text({"a b%.txt": "x\n"}, query=f"SELECT *, {NAME} AS file FROM t"),
    "file_name_of_parquet": parquet({"p=1/a.pq": pq(PLAIN)}, query=f"SELECT *, {NAME} AS f FROM t"),
    "file_name_of_no_file": csv({}, paths=(), query=f"SELECT {NAME} AS file FROM range(1)"),
    "sql_csv": on_path("csv", {"a.csv": "a,b\n1,2\n"}, "a.csv"),
    "sql_json": on_path("JSON", {"a.json": '{"a":{"b":1}}\n'}, "a.json"),
    "sql_text": on_path("text", FLAT, "*.csv"),
    "sql_parquet": on_path("parquet", {"p=1/a.parquet": pq(PLAIN)}),
    "sql_orc": on_path("orc", {"a.orc": oc(PLAIN)}, "a.orc"),
    "sql_missing": on_path("csv", FLAT, "z.csv"),
    "sql_unknown_format": on_path("nothing", FLAT, "a.csv"),
    "sql_join": csv(
        FLAT,
        paths=(),
        query="SELECT * FROM csv.`<folder>/a.csv` a JOIN csv.`<folder>/b.csv` b USING (_c1)",
    ),
}
