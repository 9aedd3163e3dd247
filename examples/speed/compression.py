"""Compresses documents, each distinct one once: `python compression.py`."""

import zlib
from random import Random

from davy.reuse import last_report, reusable
from davy.sql import SparkSession
from davy.sql import functions as F


@reusable
@F.udf("binary")
def deflate(text):
    return zlib.compress(text.encode(), 9)


def inputs(count):
    """Make documents of about 100 kB."""
    random = Random(1)
    words = ["".join(random.choices("etaoinshr", k=random.randint(2, 9))) for _ in range(500)]
    return [" ".join(random.choices(words, k=15_000)) for _ in range(count)]


def query(documents):
    return documents.agg(F.sum(F.length(deflate("value"))).alias("bytes"))


if __name__ == "__main__":
    with SparkSession.builder.config("davy.reuse", True).getOrCreate() as spark:
        for count in (8, 10):
            query(spark.createDataFrame(inputs(count), "string")).show()
            print(last_report(spark)["reuse"])
