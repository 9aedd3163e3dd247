"""Build times from their parts, and count flights and weather by the calendar."""

import sys

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()


def load(name):
    return spark.read.csv(f"{sys.argv[1]}/{name}", header=True, inferSchema=True, nullValue="NA")


flights = load("flights.csv.gz").where("dest = 'SEA'")
timed = flights.withColumns(
    {
        "date": F.make_date("year", "month", "day"),
        "planned": F.to_timestamp(
            F.format_string("%d-%02d-%02d %04d", "year", "month", "day", "sched_dep_time"),
            "yyyy-MM-dd HHmm",
        ),
    }
).withColumn("left", F.col("planned") + F.col("dep_delay") * F.expr("INTERVAL 1 MINUTE"))
timed.groupBy(F.dayofweek("date").alias("n"), F.date_format("date", "EEEE")).count().sort(
    "n"
).show()
timed.groupBy(F.quarter("date")).agg(
    F.min("left"),
    F.max(F.weekofyear("date")),
    F.count_if(F.to_date("left") > F.col("date")).alias("next_day"),
).sort(1).show()
print(
    timed.where(
        F.from_utc_timestamp("time_hour", "America/New_York") != F.date_trunc("hour", "planned")
    ).count()
)

by_plane = Window.partitionBy("tailnum").orderBy("planned", "flight")
rests = timed.dropna(subset=["tailnum"]).select(
    "tailnum", F.datediff("date", F.lag("date").over(by_plane)).alias("days")
)
rests.orderBy(F.desc("days"), "tailnum").show(3)

weeks = (
    load("weather.csv")
    .groupBy("origin", F.window("time_hour", "7 days"))
    .agg(F.max("temp").alias("top"))
)
weeks.orderBy(F.desc("top"), "origin", "window").show(3, truncate=False)
