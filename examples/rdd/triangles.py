"""Counts a graph's triangles: `python triangles.py FILE`, with `FROM TO` on each line."""

import sys
from itertools import combinations

from davy import SparkContext


def triangles(edges):
    """Count the triangles, ignoring the edges' directions. Each is counted at its least node."""
    upward = edges.filter(lambda edge: edge[0] != edge[1]).map(lambda edge: tuple(sorted(edge)))
    upward = upward.distinct().cache()
    wanted = upward.groupByKey().values().flatMap(lambda ends: combinations(sorted(ends), 2))
    return wanted.map(as_key).join(upward.map(as_key)).count()


def as_key(edge):
    return edge, None


if __name__ == "__main__":
    with SparkContext() as sc:
        print(triangles(sc.textFile(sys.argv[1]).map(lambda line: tuple(line.split()))))
