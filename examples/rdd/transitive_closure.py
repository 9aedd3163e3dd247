"""Counts the pairs that a path joins: `python transitive_closure.py FILE`, of `FROM TO` lines."""

import sys

from davy import SparkContext


def transitive_closure(edges):
    """Return each pair `(a, b)` for which a path leads from a to b."""
    partitions = edges.getNumPartitions()
    by_start = edges.partitionBy(partitions)
    paths = fresh = edges.distinct().cache()
    while not fresh.isEmpty():
        longer = fresh.map(lambda path: path[::-1]).join(by_start, partitions).values()
        fresh = longer.subtract(paths, partitions).distinct().cache()
        paths = paths.union(fresh)
    return paths


if __name__ == "__main__":
    with SparkContext() as sc:
        edges = sc.textFile(sys.argv[1]).map(lambda line: tuple(line.split()))
        print(transitive_closure(edges).count())
