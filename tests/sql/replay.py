"""Prints where Davy differs from the stored cases: `python -m tests.sql.replay [FILE-OR-WORD...]`.

An argument is a file, or the start of files' names (`math`, `query_`), or else a word that
statements must hold. A word that ends in `(` is always a word, as in `array(`.
"""

import argparse
import re
import sys
from pathlib import Path

from tests.sql import casefile
from tests.sql.answers import Failure
from tests.sql.compare import difference, is_ordered, shorten
from tests.sql.engines import davy_engine


def check(davy, case):
    """None if Davy does what the case asks, or else what it did."""
    if case.answer is None:
        return "no answer is stored; run python -m tests.sql.record"
    got = davy.ask(case.sql)
    if not case.refused:
        return difference(case.answer, got, is_ordered(case.sql))
    if isinstance(got, Failure):
        said = "not supported" in got.reason
        return None if said else f"expected 'not supported'\ngot {shorten(got.reason, 200)}"
    return difference(Failure("not supported"), got, ordered=False)


def differences(davy, path, cases, width=160):
    """A report of at most three lines for each case that Davy gets wrong."""
    for case in cases:
        if found := check(davy, case):
            lines = [f"{path.name}:{case.line}: {shorten(case.sql, width)}", *found.split("\n")]
            yield "\n    ".join(lines)


def _select(arguments):
    """Each chosen file, with its chosen cases and the commands that they may rely on."""
    paths, words = [], []
    for argument in arguments:
        named = [path for path in casefile.files() if path.name.startswith(argument)]
        if Path(argument).is_file():
            paths.append(Path(argument))
        elif named:
            paths += named
        else:
            words.append(re.escape(argument) + (r"\b" if argument[-1].isalnum() else ""))
    pattern = re.compile(rf"(?<!\w)({'|'.join(words)})", re.IGNORECASE)
    for path in paths or casefile.files():
        cases = casefile.read(path)
        if any(pattern.search(case.sql) for case in cases):
            yield path, [case for case in cases if case.is_command or pattern.search(case.sql)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("choices", nargs="*", metavar="FILE-OR-WORD")
    parser.add_argument("--partitions", type=int, help="cut each query into this many tasks")
    parser.add_argument("--width", type=int, default=160, help="how much of a statement to print")
    options = parser.parse_args()
    counts, total = {}, 0
    with davy_engine() as davy:
        davy.cut(options.partitions)
        for path, cases in _select(options.choices):
            total += len(cases)
            for report in differences(davy, path, cases, options.width):
                counts[path.stem] = counts.get(path.stem, 0) + 1
                print(report, flush=True)
    by_file = "".join(f", {name} {count}" for name, count in counts.items())
    print(f"{sum(counts.values())} of {total} cases differ{by_file}")
    return 1 if counts or not total else 0


if __name__ == "__main__":
    sys.exit(main())
