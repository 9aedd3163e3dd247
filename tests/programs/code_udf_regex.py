"""Python UDFs built on `re`: one closes over compiled rules, one is also called from SQL."""

import re
import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import col, udf
from pyspark.sql.types import StringType

spark = SparkSession.builder.appName("udf_regex").getOrCreate()
planes = spark.read.csv(f"{sys.argv[1]}/planes.csv", header=True, inferSchema=True, nullValue="NA")


def classifier(rules, fallback):
    compiled = [(re.compile(pattern), label) for pattern, label in rules]

    @udf(returnType=StringType())
    def classify(model):
        return next(
            (m.expand(label) for rx, label in compiled if (m := rx.match(model or ""))), fallback
        )

    return classify


@udf("int")
def suffix_length(tailnum):
    found = re.search(r"[A-Z]+$", tailnum)
    return len(found.group()) if found else None


family = classifier(
    [(r"(7\d7)-", r"Boeing \1"), (r"(A3\d\d)", r"Airbus \1"), (r"EMB|ERJ", "Embraer")], "other"
)
for row in planes.groupBy(family(col("model")).alias("family")).count().orderBy("family").collect():
    print(tuple(row))

spark.udf.register("suffix_length", suffix_length)
planes.createOrReplaceTempView("planes")
print(
    [
        tuple(row)
        for row in spark.sql(
            "SELECT suffix_length(tailnum), count(*) FROM planes GROUP BY 1 ORDER BY 1"
        ).collect()
    ]
)
