"""Subtotals, summaries and set operations over the fleet."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()


def load(name):
    return spark.read.csv(f"{sys.argv[1]}/{name}", header=True, inferSchema=True, nullValue="NA")


planes, flights = load("planes.csv"), load("flights.csv.gz")
planes.rollup("engines", "type").agg(F.count("*"), F.sum("seats"), F.grouping_id()).orderBy(
    "engines", "type"
).show(truncate=False)
planes.cube(F.col("year") >= 2000, "engines").agg(
    F.round(F.avg("seats"), 2).alias("seats"), F.countDistinct("model")
).orderBy(1, 2, 3).show()
for row in planes.select("year", "seats", "model").summary().collect():
    print(row.summary, [None if cell is None else cell[:8] for cell in row[1:]])
planes.stat.crosstab("engine", "engines").orderBy("engine_engines").show()

flown, known = flights.select("tailnum"), planes.select("tailnum")
print(
    flown.intersect(known).count(),
    flown.subtract(known).count(),
    flown.exceptAll(known).count(),
    flown.intersectAll(known.union(known)).count(),
)
print(
    flights.join(planes, "tailnum", "left_semi").count(),
    flights.join(planes, "tailnum", "left_anti").count(),
)
print(
    flights.dropDuplicates(["origin", "dest"]).count(),
    flights.select("carrier", "flight").distinct().count(),
)

ages = flights.join(planes, "tailnum").select("carrier", (flights.year - planes.year).alias("age"))
print(
    ages.groupBy("carrier").agg({"age": "max", "*": "count"}).orderBy("carrier").limit(4).toPandas()
)
