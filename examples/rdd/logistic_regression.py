"""Fits weights: `python logistic_regression.py FILE`, with 0 or 1 and the features on each line."""

import math
import sys
from functools import partial

from davy import SparkContext


def logistic_regression(examples, rounds=10, rate=1.0):
    """Return the weights after some rounds of gradient descent on `(label, features)` pairs."""
    count = examples.cache().count()
    weights = [0.0] * len(examples.first()[1])
    for _ in range(rounds):
        slope = examples.map(partial(gradient, weights)).reduce(plus)
        weights = plus(weights, [-rate * each / count for each in slope])
    return weights


def gradient(weights, example):
    label, features = example
    score = sum(w * x for w, x in zip(weights, features, strict=True))
    # The logistic function, in a form that cannot overflow.
    error = (1 + math.tanh(score / 2)) / 2 - label
    return [error * x for x in features]


def plus(left, right):
    return [a + b for a, b in zip(left, right, strict=True)]


def parse(line):
    label, *features = map(float, line.split())
    return label, features


if __name__ == "__main__":
    with SparkContext() as sc:
        print(*(f"{w:.4f}" for w in logistic_regression(sc.textFile(sys.argv[1]).map(parse))))
