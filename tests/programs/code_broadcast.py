"""Great-circle miles per carrier from a broadcast lookup, with an accumulator for the misses."""

import math
import sys
from collections import Counter

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("broadcast").getOrCreate()
sc = spark.sparkContext
flights = spark.read.csv(
    f"{sys.argv[1]}/flights.csv.gz", header=True, inferSchema=True, nullValue="NA"
)
airports = spark.read.csv(
    f"{sys.argv[1]}/airports.csv", header=True, inferSchema=True, nullValue="NA"
)
places = sc.broadcast(
    {a.faa: (math.radians(a.lat), math.radians(a.lon)) for a in airports.collect()}
)
misses = sc.accumulator(0)


def miles_by_carrier(rows):
    lookup, totals = places.value, Counter()
    for carrier, origin, dest in rows:
        if dest not in lookup:
            misses.add(1)
            continue
        (lat1, lon1), (lat2, lon2) = lookup[origin], lookup[dest]
        h = (
            math.sin((lat2 - lat1) / 2) ** 2
            + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
        )
        totals[carrier] += 2 * 3959 * math.asin(math.sqrt(h))
    return iter(totals.items())


legs = flights.select("carrier", "origin", "dest").repartition(4).rdd
miles = legs.mapPartitions(miles_by_carrier).reduceByKey(lambda a, b: a + b).collectAsMap()
for carrier in sorted(miles):
    print(carrier, f"{miles[carrier]:.4g}")
print("unknown destination", misses.value)
