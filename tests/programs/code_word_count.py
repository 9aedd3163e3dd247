"""The classic word count, over airport names."""

import sys
from operator import add

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("word_count").getOrCreate()
airports = spark.read.csv(
    f"{sys.argv[1]}/airports.csv", header=True, inferSchema=True, nullValue="NA"
)

counts = (
    airports.rdd.map(lambda row: row["name"].lower())
    .flatMap(lambda name: name.split())
    .filter(lambda word: word.isalpha())
    .map(lambda word: (word, 1))
    .reduceByKey(add)
)
print(counts.count(), counts.values().sum())
for pair in counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0])):
    print(pair)

lines = spark.sparkContext.textFile(f"{sys.argv[1]}/airlines.csv")
header = lines.first()
endings = (
    lines.filter(lambda line: line != header).map(lambda line: line.split()[-1]).countByValue()
)
print(sorted(endings.items()))
