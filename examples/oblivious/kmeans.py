"""k-means that shows the host neither the points, nor the clusters' sizes, nor when it converged.

davy seal points.csv --table points --oblivious --unique id    # id, x, y
python examples/oblivious/kmeans.py
"""

from davy.oblivious import loop
from davy.sql import DataFrame, SparkSession
from davy.sql import functions as F

K, ROUNDS, TOLERANCE = 3, 8, 1e-9


def k_means(points: DataFrame) -> DataFrame:
    def improve(centres: DataFrame) -> DataFrame:
        dx, dy = F.col("x") - F.col("cx"), F.col("y") - F.col("cy")
        nearest = [F.min_by(name, dx * dx + dy * dy).alias(name) for name in ("k", "cx", "cy")]
        assigned = points.crossJoin(centres).groupBy("id", "x", "y").agg(*nearest)
        return assigned.groupBy("k").agg(
            F.avg("x").alias("cx"),
            F.avg("y").alias("cy"),
            (F.abs(F.avg(dx)) + F.abs(F.avg(dy))).alias("moved"),
        )

    def has_converged(centres: DataFrame) -> DataFrame:
        return centres.agg(F.max("moved") < TOLERANCE)

    first = points.orderBy("id").limit(K).toDF("k", "cx", "cy").withColumn("moved", F.expr("1D"))
    return loop(first, improve, times=ROUNDS, rows=K, until=has_converged)


if __name__ == "__main__":
    with SparkSession.builder.config("davy.oblivious", True).getOrCreate() as spark:
        k_means(spark.table("points")).orderBy("k").select("cx", "cy").show()
