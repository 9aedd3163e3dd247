"""Python in the sandbox against Python in PySpark's workers: a UDF, and an RDD word count.

The UDF takes two columns, and the word count uses `flatMap` and `reduceByKey`. PySpark is set up as
for `versus`, on the same cores. An untimed round on 50,000 lines comes first. Davy's times include
starting its enclave and loading the interpreter. The answers must agree.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.markdown import versioned
from benchmarks.options import Options
from benchmarks.programs import compare

DEFAULTS = Options(rounds=3)

# Each line has four words, from a vocabulary of ten thousand.
_WORDS = ", ".join(f"'w' || hash(i, {k}) % 10000" for k in range(4))
_TABLES = {"lines": f"SELECT i AS id, concat_ws(' ', {_WORDS}) AS line FROM range($n) AS t(i)"}


def run(options: Options) -> Iterator[str]:
    records = int(options.scale * 10_000_000)
    yield compare({"UDF": udf, "RDD word count": word_count}, _TABLES, records, options.rounds)
    yield f"{records:,} lines, {options.timing}, with {versioned('PySpark')}."


def udf(spark: Any, F: Any) -> list[float]:
    score = F.udf(lambda id, line: id % 7 + len(line.upper().split("1")), "long")
    return list(spark.table("lines").agg(F.sum(score("id", "line"))).first())


def word_count(spark: Any, F: Any) -> list[float]:
    lines = spark.table("lines").select("line").rdd.map(lambda row: row[0])
    words = lines.flatMap(lambda line: line.split()).map(lambda word: (word, 1))
    return [count for _, count in sorted(words.reduceByKey(lambda a, b: a + b).collect())]
