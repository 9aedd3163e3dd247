"""Matches packets against 3,700 rules, as an intrusion detector does: `python patterns.py`."""

import functools
import re
from random import Random

from davy.reuse import last_report, reusable
from davy.sql import SparkSession
from davy.sql import functions as F

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_SHAPES = (
    r"(?i)/{}\.php\?[^ ]*{}=",
    r"(?i)user-agent:[^\r\n]*{}[-_/]{}",
    r"\b{}\s*\(\s*['\"]?{}",
    r"(?i)(?:get|post) /\w+/{}/\d+/{}",
)


def _word(random):
    return "".join(random.choices(_LETTERS, k=random.randint(4, 8)))


_random = Random(2)
PAIRS = [(_word(_random), _word(_random)) for _ in range(3700)]
RULES = [_SHAPES[at % len(_SHAPES)].format(*pair) for at, pair in enumerate(PAIRS)]


@functools.cache
def compiled():
    return [re.compile(rule) for rule in RULES]


@reusable
@F.udf("array<int>")
def alerts(packet):
    return [number for number, rule in enumerate(compiled()) if rule.search(packet)]


def inputs(count):
    """Make HTTP requests of about 1 kB, of which one in ten matches a rule."""
    random = Random(3)

    def packet(number):
        page, field = random.choice(PAIRS[::4]) if number % 10 == 0 else ("index", "page")
        body = "&".join(f"{_word(random)}={_word(random)}" for _ in range(70))
        return f"POST /{page}.php?{field}={number} HTTP/1.1\r\nUser-Agent: curl/8\r\n\r\n{body}"

    return [packet(number) for number in range(count)]


def query(packets):
    return packets.agg(F.sum(F.size(alerts("value"))).alias("alerts"))


if __name__ == "__main__":
    with SparkSession.builder.config("davy.reuse", True).getOrCreate() as spark:
        for count in (8, 10):
            query(spark.createDataFrame(inputs(count), "string")).show()
            print(last_report(spark)["reuse"])
