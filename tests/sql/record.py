"""Fills in Spark's answers: `python -m tests.sql.record [--all] [FILE...]`."""

import argparse
from pathlib import Path

from tests.sql import casefile
from tests.sql.answers import Crash
from tests.sql.engines import spark_engine


def record(spark, path, everything=False):
    """Records the cases of a file that have no answer, or all of them. Returns how many."""
    cases = casefile.read(path)
    wanted = [everything or case.answer is None for case in cases]
    if not any(wanted):
        return 0
    for case, is_wanted in zip(cases, wanted, strict=True):
        if is_wanted or case.is_command:
            case.answer = spark.ask(case.sql)
            if isinstance(case.answer, Crash):
                raise SystemExit(f"{path}:{case.line}: no answer: {case.answer.reason}")
    casefile.write(path, cases)
    return sum(wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=casefile.files())
    parser.add_argument("--all", action="store_true", help="ask again where there is an answer")
    options = parser.parse_args()
    with spark_engine() as spark:
        for path in options.files:
            if count := record(spark, path, options.all):
                print(f"{path.name}: recorded {count}", flush=True)


if __name__ == "__main__":
    main()
