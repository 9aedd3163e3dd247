"""VC3's workloads in `examples/vc3`, each against a reference that shares no code with it."""

import json
import math
import random
import re
from collections import Counter
from statistics import NormalDist

import pytest

from tests.harness import ROOT

EXAMPLES = ROOT / "examples" / "vc3"


@pytest.fixture
def run(davy, built):
    def run(source, lines=None):
        if lines is not None:
            (davy.folder / "lines.txt").write_text("\n".join(lines), encoding="utf-8")
            with davy.session() as spark:
                text = spark.read.text(str(davy.folder / "lines.txt"))
                text.toDF("line").write.saveAsTable("lines")
        query = EXAMPLES / f"{source.partition('.')[0].lower()}.sql"
        options = ["--code", built(EXAMPLES / source), "--partitions", 3, "--format", "json"]
        return [tuple(row.values()) for row in json.loads(davy.ok("sql", "-f", query, *options))]

    return run


def test_word_count(run):
    text = (ROOT / "LICENSE").read_text(encoding="utf-8") + "Élan, ÉLAN_élan!"
    counts = Counter(re.findall(r"[^\W_]+", text.lower()))
    expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    assert run("word_count.rs", text.splitlines()) == expected


def test_revenue(run):
    chance, totals = random.Random(1), Counter()
    lines = ["", "no commas", "10.0.0.1,/,2015-05-18,free", "10.0.0.1,/,2015-05-18,0.001"]
    for _ in range(20_000):
        address, cents = f"10.0.0.{chance.randrange(200)}", chance.randrange(100_000)
        totals[address] += cents
        lines.append(f"{address},/page?a=1,2,2015-05-18,{cents // 100}.{cents % 100:02}")
    assert run("Revenue.java", lines) == sorted(totals.items())


def test_pi(run):
    assert run("pi.c") == [(pytest.approx(math.pi, abs=2e-4),)]


def test_options(run):
    def black_scholes(strike, spot=100, rate=0.05, volatility=0.2):
        above = (math.log(spot / strike) + rate) / volatility + volatility / 2
        normal = NormalDist().cdf
        return spot * normal(above) - strike * math.exp(-rate) * normal(above - volatility)

    # The seeds are fixed, and a million paths have a standard error of at most 0.02.
    expected = [(each, pytest.approx(black_scholes(each), abs=0.06)) for each in (80, 100, 120)]
    assert run("options.cpp") == expected


@pytest.mark.parametrize(
    ("fence", "name", "query", "answer"),
    [
        ("rust", "manual.rs", "SELECT mean(plus(id, 1)) FROM range(4)", 2.5),
        ("c", "manual.c", "SELECT product(plus(id, 1)) FROM range(4)", 24),
        ("cpp", "manual.cpp", "SELECT longest(text) FROM (SELECT count_to(10))", "10"),
    ],
)
def test_the_manuals_code(davy, built, fence, name, query, answer):
    manual = (ROOT / "docs" / "compiled-code.md").read_text(encoding="utf-8")
    (davy.folder / name).write_text(re.findall(f"(?s)```{fence}\n(.*?)```", manual)[-1])
    (row,) = davy.rows(query, "--code", built(davy.folder / name))
    assert [*row.values()] == [answer]
