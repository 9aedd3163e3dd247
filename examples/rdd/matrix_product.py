"""Multiplies sparse matrices: `python matrix_product.py FILE FILE`, of `ROW COLUMN VALUE` lines."""

import sys
from operator import add

from davy import SparkContext


def matrix_product(left, right):
    """Multiply two matrices, each an RDD of `((row, column), value)` pairs."""
    by_column = left.map(lambda cell: (cell[0][1], (cell[0][0], cell[1])))
    by_row = right.map(lambda cell: (cell[0][0], (cell[0][1], cell[1])))
    return by_column.join(by_row).values().map(term).reduceByKey(add)


def term(pair):
    (row, a), (column, b) = pair
    return (row, column), a * b


def parse(line):
    row, column, value = line.split()
    return (int(row), int(column)), float(value)


if __name__ == "__main__":
    with SparkContext() as sc:
        left, right = (sc.textFile(path).map(parse) for path in sys.argv[1:3])
        for (row, column), value in matrix_product(left, right).sortByKey().collect():
            print(row, column, value)
