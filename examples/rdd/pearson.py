"""Correlates two columns of numbers: `python pearson.py FILE`, with `X Y` on each line."""

import math
import sys

from davy import SparkContext


def pearson(pairs):
    """Return Pearson's coefficient. Subtracting the means first avoids cancellation error."""
    mean_x, mean_y = pairs.cache().keys().mean(), pairs.values().mean()

    def products(pair):
        x, y = pair[0] - mean_x, pair[1] - mean_y
        return x * y, x * x, y * y

    xy, xx, yy = pairs.map(products).reduce(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
    return xy / math.sqrt(xx * yy)


if __name__ == "__main__":
    with SparkContext() as sc:
        pairs = sc.textFile(sys.argv[1]).map(lambda line: tuple(map(float, line.split())))
        print(f"{pearson(pairs):.6f}")
