"""Clusters points: `python kmeans.py FILE K`, with a point's coordinates on each line."""

import math
import sys

from davy import SparkContext


def kmeans(points, centres, rounds=10):
    """Return the centres after some rounds of Lloyd's algorithm. A centre with no points stays."""
    points.cache()
    for _ in range(rounds):
        centres = move(points, centres)
    return centres


def move(points, centres):
    def nearest(point):
        return min(range(len(centres)), key=lambda at: math.dist(point, centres[at]))

    # A last coordinate of 1 counts the points.
    sums = points.map(lambda point: (nearest(point), (*point, 1))).reduceByKey(plus)
    means = sums.mapValues(lambda total: [x / total[-1] for x in total[:-1]]).collectAsMap()
    return [means.get(at, centre) for at, centre in enumerate(centres)]


def plus(left, right):
    return [a + b for a, b in zip(left, right, strict=True)]


if __name__ == "__main__":
    with SparkContext() as sc:
        points = sc.textFile(sys.argv[1]).map(lambda line: [float(x) for x in line.split()])
        for centre in kmeans(points, points.take(int(sys.argv[2]))):
            print(*(f"{x:.4f}" for x in centre))
