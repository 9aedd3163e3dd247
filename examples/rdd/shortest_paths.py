"""Finds distances: `python shortest_paths.py FILE SOURCE`, with `FROM TO LENGTH` on each line."""

import sys

from davy import SparkContext


def shortest_paths(edges, source):
    """Return `(node, distance)` for each node that `source` reaches. No length may be negative."""
    partitions = edges.getNumPartitions()
    leaving = edges.map(lambda edge: (edge[0], edge[1:])).partitionBy(partitions)
    distances = improved = edges.context.parallelize([(source, 0.0)]).partitionBy(partitions)
    while not improved.isEmpty():
        offers = improved.join(leaving).values().map(extend).reduceByKey(min, partitions)
        compared = offers.leftOuterJoin(distances, partitions)
        improved = compared.filter(is_shorter).mapValues(lambda pair: pair[0]).cache()
        distances = distances.union(improved).reduceByKey(min, partitions)
    return distances


def extend(pair):
    distance, (target, length) = pair
    return target, distance + length


def is_shorter(pair):
    _, (offer, known) = pair
    return known is None or offer < known


def parse(line):
    start, end, length = line.split()
    return start, end, float(length)


if __name__ == "__main__":
    with SparkContext() as sc:
        edges = sc.textFile(sys.argv[1]).map(parse)
        for node, distance in shortest_paths(edges, sys.argv[2]).sortByKey().collect():
            print(node, distance)
