"""Formats figures as Markdown, with the command and hardware that produced them."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Format a table. The first column is a label, and the others are aligned right."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def size(count: float) -> str:
    return f"{count / 1e3:.0f} kB" if count < 1e6 else f"{count / 1e6:,.1f} MB"


def ratio(value: float, base: float) -> str:
    quotient = value / base
    return f"{quotient:.2f}" if quotient >= 0.1 else f"{quotient:.3f}"


def versioned(name: str) -> str:
    """Return a package's name with its installed version."""
    return f"{name} {metadata.version(name)}"


def provenance(name: str, given: Mapping[str, object]) -> str:
    """Return a sentence that names the benchmark's command and this machine's hardware."""
    flags = "".join(
        f" --{flag} {','.join(map(str, value)) if isinstance(value, tuple) else value}"
        for flag, value in given.items()
    )
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    machine = f"{os.cpu_count()} cores ({_processor()}) and {memory:.0f} GiB"
    return f"From `scripts/bench {name}{flags}`, on {machine}, under {platform.system()}."


def page(name: str, method: str, blocks: Iterable[str]) -> str:
    """Return a benchmark's saved page: its method, and then all that it printed."""
    notice = f"<!-- Written by `scripts/bench {name} --save benchmarks/results`. -->"
    return "\n\n".join([f"# {name}", notice, method.strip(), *blocks]) + "\n"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return model[1] if model else platform.machine()
