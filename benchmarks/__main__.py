"""`python -m benchmarks [NAME...]`: tables go to standard output, progress to standard error."""

import argparse
import dataclasses
import importlib
import os
from itertools import chain
from pathlib import Path

from benchmarks import markdown
from benchmarks.options import Options

NAMES = (
    "tpch",
    "versus",
    "memory",
    "growth",
    "seal",
    "startup",
    "partitions",
    "owners",
    "privacy",
    "cluster",
    "scaling",
    "planning",
    "commits",
    "tpcds",
    "compiled",
    "python",
    "flare",
    "oblivious",
    "exposed",
    "reuse",
    "speed",
)


def main() -> None:
    names, folder, given = _arguments()
    for variable in [name for name in os.environ if name.startswith("DAVY_")]:
        del os.environ[variable]
    for name in names:
        # A benchmark is a module with `DEFAULTS` and `run`, which yields paragraphs and tables.
        # The module's docstring is the method, which opens the saved page.
        benchmark = importlib.import_module(f"benchmarks.{name}")
        options: Options = dataclasses.replace(benchmark.DEFAULTS, **given)
        blocks = []
        for block in chain(benchmark.run(options), [markdown.provenance(name, given)]):
            print(block, end="\n\n", flush=True)
            blocks.append(str(block))
        if folder is not None:
            page = markdown.page(name, benchmark.__doc__ or "", blocks)
            (folder / f"{name}.md").write_text(page, encoding="utf-8")


def _arguments() -> tuple[list[str], Path | None, dict[str, object]]:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Run benchmarks and print their figures as Markdown. See docs/benchmarks.md.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument(
        "names", metavar="NAME", nargs="*", default=["tpch"], help=f"{', '.join(NAMES)}"
    )
    parser.add_argument("--scale", type=_scale, help="the size of the data, such as 0.1")
    parser.add_argument("--rounds", type=_count, help="how many times to take each measurement")
    parser.add_argument("--queries", type=_counts, metavar="N,N", help="run only these queries")
    parser.add_argument("--tasks", type=_count, help="the most tasks in a stage, for scaling")
    parser.add_argument("--chart", metavar="FILE", help="draw the times of tpch, as SVG")
    parser.add_argument(
        "--connect", metavar="URL", help="a Spark server on this machine, for cluster and exposed"
    )
    parser.add_argument(
        "--save", type=_folder, metavar="DIR", help="also write each benchmark to DIR/NAME.md"
    )
    given = vars(parser.parse_args())
    names, folder = given.pop("names"), given.pop("save", None)
    for name in names:
        if name not in NAMES:
            parser.error(f"there is no benchmark {name}; choose from {', '.join(NAMES)}")
    return names, folder, given


def _folder(text: str) -> Path:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _scale(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def _counts(text: str) -> tuple[int, ...]:
    return tuple(map(_count, text.split(",")))


if __name__ == "__main__":
    main()
