"""Makes a bag of words of each web page, and adds the bags up: `python words.py`."""

import re
from collections import Counter
from random import Random

from davy.reuse import last_report, reusable
from davy.sql import SparkSession
from davy.sql import functions as F

STOP_WORDS = {"a", "an", "and", "in", "is", "of", "the", "to"}


@reusable
@F.udf("map<string,int>")
def bag(page):
    words = re.findall(r"[a-z]+", re.sub(r"<[^>]*>", " ", page).lower())
    return dict(Counter(word for word in words if word not in STOP_WORDS))


def inputs(count):
    """Make pages of about 10 kB, whose words follow Zipf's law."""
    random = Random(4)
    words = sorted(STOP_WORDS) + ["".join(random.choices("etaoinshr", k=6)) for _ in range(300)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def paragraph():
        return f"<p>{' '.join(random.choices(words, weights, k=100)).capitalize()}.</p>"

    return [f"<html>{''.join(paragraph() for _ in range(20))}</html>" for _ in range(count)]


def query(pages):
    counts = pages.select(F.explode(bag("value")).alias("word", "n"))
    totals = counts.groupBy("word").agg(F.sum("n").alias("n"))
    return totals.orderBy(F.desc("n"), "word").limit(5)


if __name__ == "__main__":
    with SparkSession.builder.config("davy.reuse", True).getOrCreate() as spark:
        for count in (8, 10):
            query(spark.createDataFrame(inputs(count), "string")).show()
            print(last_report(spark)["reuse"])
