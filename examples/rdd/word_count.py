"""Counts the words of text files: `python word_count.py FILE`."""

import sys
from operator import add

from davy import SparkContext


def word_count(lines):
    """Return `(word, count)` for each word."""
    return lines.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add)


if __name__ == "__main__":
    with SparkContext() as sc:
        counts = word_count(sc.textFile(sys.argv[1]))
        for word, count in counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0])):
            print(word, count)
