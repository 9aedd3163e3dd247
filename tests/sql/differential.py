"""Runs random statements on real PySpark and on Davy, and shrinks each difference."""

import argparse
import re
import sys
from pathlib import Path
from random import Random

from tests.sql import casefile
from tests.sql.answers import Failure
from tests.sql.compare import difference, is_ordered
from tests.sql.engines import davy_engine, spark_engine
from tests.sql.generated_tables import EDGE_ROWS
from tests.sql.grammar import Grammar
from tests.sql.tables import TABLES

# Java can split a surrogate pair, which no UTF-8 string can show. Davy refuses that by name.
_HALF_A_CHARACTER = "Cutting a character in half"

DEPTHS = {"expressions": 6, "queries": 4}
GRAMMARS = {kind: Grammar(kind) for kind in DEPTHS}


def draw(kind, seed):
    """The statement of this kind for this seed."""
    return GRAMMARS[kind].draw(Random(seed), DEPTHS[kind])


def compare(spark, davy, sql):
    """None if both give the same answer, or else how they differ."""
    got = davy.ask(sql)
    if isinstance(got, Failure) and _HALF_A_CHARACTER in got.reason:
        return None
    return difference(spark.ask(sql), got, is_ordered(sql))


def hunt(spark, davy, kind, seeds):
    """Each seed on which the engines differ, with a small statement that shows it."""

    def differs(sql):
        return compare(spark, davy, sql) is not None

    for seed in seeds:
        tree = draw(kind, seed)
        if differs(str(tree)):
            small = str(GRAMMARS[kind].shrink(tree, differs))
            yield seed, next(filter(differs, _on_single_rows(small)), small)


def _on_single_rows(sql):
    """A statement over `edges`, for each row by itself and with its inputs shown."""
    if parts := re.fullmatch(r"SELECT id, (.*) FROM edges( WHERE .*)?", sql):
        named = re.findall(r"\w+", parts[1])
        inputs = [name for name in TABLES["edges"][0].column_names if name in named]
        for row in range(EDGE_ROWS):
            yield f"SELECT {', '.join([*inputs, parts[1]])} FROM edges WHERE id = {row}"


def _store(path, case):
    cases = casefile.read(path) if path.exists() else []
    if all(case.sql != stored.sql for stored in cases):
        casefile.write(path, [*cases, case])


def _options():
    parser = argparse.ArgumentParser(prog="scripts/differential", description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="the first statement's seed")
    parser.add_argument("--count", type=int, default=500, help="statements of each kind")
    parser.add_argument("--kind", choices=list(DEPTHS), help="only this kind")
    parser.add_argument("--partitions", type=int, help="cut each query into this many tasks")
    parser.add_argument(
        "--append",
        type=Path,
        nargs="?",
        const=casefile.FOLDER / "found.txt",
        metavar="FILE",
        help="store each difference, with Spark's answer, in FILE or in cases/found.txt",
    )
    return parser.parse_args()


def main():
    options = _options()
    seeds = range(options.seed, options.seed + options.count)
    kinds = [options.kind] if options.kind else list(DEPTHS)
    found = 0
    with spark_engine() as spark, davy_engine() as davy:
        davy.cut(options.partitions)
        for kind in kinds:
            for seed, sql in hunt(spark, davy, kind, seeds):
                found += 1
                print(f"{kind}, seed {seed}: {sql}\n{compare(spark, davy, sql)}\n", flush=True)
                if options.append:
                    _store(options.append, casefile.Case(sql, spark.ask(sql)))
    print(f"{found} of {len(kinds) * len(seeds)} statements differ")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
