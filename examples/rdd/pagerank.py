"""Ranks the nodes of a graph: `python pagerank.py FILE`, with `FROM TO` on each line."""

import sys
from operator import add

from davy import SparkContext

DAMPING = 0.85


def pagerank(edges, rounds=10):
    """Return `(node, rank)` for each node. A node with no links passes nothing on."""
    links = edges.distinct().groupByKey().mapValues(list).cache()
    nothing = edges.flatMap(lambda edge: edge).distinct().map(lambda node: (node, 0.0)).cache()
    partitions = links.getNumPartitions()
    ranks = nothing.mapValues(lambda _: 1.0)
    for _ in range(rounds):
        shares = links.join(ranks, partitions).values().flatMap(lambda pair: spread(*pair))
        received = shares.union(nothing).reduceByKey(add, partitions)
        ranks = received.mapValues(lambda total: 1 - DAMPING + DAMPING * total)
    return ranks


def spread(targets, rank):
    for target in targets:
        yield target, rank / len(targets)


if __name__ == "__main__":
    with SparkContext() as sc:
        edges = sc.textFile(sys.argv[1]).map(lambda line: tuple(line.split()))
        for node, rank in pagerank(edges).top(10, key=lambda pair: pair[::-1]):
            print(node, f"{rank:.4f}")
