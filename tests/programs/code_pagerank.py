"""PageRank over the airports, treating every route as a two-way link."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("pagerank").getOrCreate()
flights = spark.read.csv(
    f"{sys.argv[1]}/flights.csv.gz", header=True, inferSchema=True, nullValue="NA"
)
DAMPING = 0.85


def spread(neighbours, rank):
    for airport in neighbours:
        yield airport, rank / len(neighbours)


routes = flights.select("origin", "dest").distinct().rdd
links = (
    routes.flatMap(lambda r: [(r.origin, r.dest), (r.dest, r.origin)])
    .distinct()
    .groupByKey(2)
    .mapValues(list)
    .cache()
)
ranks = links.mapValues(lambda _: 1.0)
for _ in range(8):
    received = links.join(ranks, 2).values().flatMap(lambda pair: spread(*pair))
    ranks = received.reduceByKey(lambda a, b: a + b, 2).mapValues(
        lambda total: 1 - DAMPING + DAMPING * total
    )

print(links.count(), f"{ranks.values().sum():.4g}")
for airport, rank in ranks.sortBy(lambda pair: (-round(pair[1], 6), pair[0])).take(8):
    print(airport, f"{rank:.4g}")
links.unpersist()
