"""PageRank that shows the host only the number of links, and a bound on the pages.

davy seal links.csv --table links --oblivious    # src, dst
python examples/oblivious/pagerank.py
"""

from davy.oblivious import loop
from davy.sql import DataFrame, SparkSession
from davy.sql import functions as F

PAGES, ROUNDS = 100, 5


def pagerank(links: DataFrame) -> DataFrame:
    def spread(ranks: DataFrame) -> DataFrame:
        sent = links.join(ranks, "src").groupBy(F.col("dst").alias("src"))
        received = sent.agg(F.sum(F.col("rank") / F.col("degree")).alias("total"))
        rank = 0.15 + 0.85 * F.coalesce("total", F.lit(0.0))
        return ranks.join(received, "src", "left").select("src", "degree", rank.alias("rank"))

    first = links.groupBy("src").agg(F.count("*").alias("degree")).withColumn("rank", F.lit(1.0))
    return loop(first, spread, times=ROUNDS, rows=PAGES, key="src")


if __name__ == "__main__":
    with SparkSession.builder.config("davy.oblivious", True).getOrCreate() as spark:
        pagerank(spark.table("links")).orderBy(F.desc("rank")).select("src", "rank").show(10)
