"""Users' Rust and C: the sandbox against native code, and one thread against two.

The sandbox runs with guard pages, and with the explicit bounds checks that SGX needs. The native
code is the same source and SDK, built for this machine by the same compiler. The second table times
a function that allocates for each word. The benchmark needs Linux, and Rust's target
`wasm32-unknown-unknown`.
"""

import ctypes
import json
import os
import random
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from string import ascii_lowercase

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import markdown
from benchmarks.answers import WrongAnswer
from benchmarks.options import Options
from benchmarks.workspace import Workspace, workspace
from davy import code
from davy.code.builders import rust, zig
from davy.code.builders.tools import SDK
from davy.code.builders.tools import run as run_tool

DEFAULTS = Options(rounds=3)
"""Scale 1 is ten million lines."""

_SOURCES = {"Rust": "words.rs", "C": "words.c"}
_WORDS_A_LINE = 8
_BATCH_ROWS = 8192
_SPLIT = "SELECT count(*) FROM (SELECT {}(line) AS word FROM lines)"
_ALLOCATE = "SELECT sum(length(sorted_words(line))) FROM lines"


def run(options: Options) -> Iterator[str]:
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        raise SystemExit("the benchmark compiled needs Linux and two cores")
    count = round(options.scale * 10_000_000)
    with workspace() as sealed:
        batches = list(_lines(count))
        pq.write_table(pa.table({"line": pa.chunked_array(batches)}), sealed.folder / "in.parquet")
        sealed.davy("seal", sealed.folder / "in.parquet", "--table", "lines")
        modules = {language: _build(sealed, name) for language, name in _SOURCES.items()}

        header = ["Word splitting", "Native", "Sandbox", "Sandbox / native", "Whole query"]
        rows = [
            row
            for language, module in modules.items()
            for row in _splitting(language, module, batches, options.rounds)
        ]
        yield markdown.table(header, rows)
        yield (
            f"{count:,} lines of {_WORDS_A_LINE} words, on one core, {options.timing}. "
            "Native and Sandbox time the same source and SDK: reading a batch, splitting, "
            "and building the batch of words. Each side does that five times on each batch, and "
            "counts a quarter of the last four: Native by timing calls into a shared library, and "
            "Sandbox by subtracting the query that does it once. Whole query is that one, as a "
            "`davy sql` command with nothing subtracted: it adds starting up, unsealing, copying "
            "in and out, checking the result, and making and counting a row for each word."
        )
        header = ["Allocating for each word", "1 thread", "2 threads", "Speed-up"]
        yield markdown.table(header, [_threads(modules["Rust"], batches, options.rounds)])
        yield "Whole `davy sql` commands, held to one core and to two, with nothing subtracted."


@dataclass(frozen=True)
class _Module:
    sealed: Workspace
    wasm: Path
    native: ctypes.CDLL

    def query_seconds(self, query: str, expected: int, bounds_checks: bool = False) -> float:
        command = self.sealed.command("sql", query, "--code", self.wasm, "--format", "json")
        environment = os.environ | {"DAVY_BOUNDS_CHECKS": str(bounds_checks)}
        start = time.perf_counter()
        output = subprocess.check_output(command, env=environment)
        elapsed = time.perf_counter() - start
        (answer,) = json.loads(output)[0].values()
        _check(answer, expected)
        return elapsed

    def native_seconds(self, batches: Sequence[pa.Array]) -> float:
        elapsed = 0.0
        for lines in batches:
            batch = _encode(lines)
            ctypes.memmove(self.native.davy_input(len(batch)), batch, len(batch))
            self.native.davy_rows_words()
            start = time.perf_counter()
            for _ in range(4):
                result = self.native.davy_rows_words()
            elapsed += (time.perf_counter() - start) / 4
            # Read the last offset, which is the number of words. Before the offsets are four u64s:
            # the result's length, the row count, and the lengths of `valid` and `offsets`.
            words = ctypes.c_int32.from_address(result + 32 + 4 * len(lines)).value
            _check(words, expected=len(lines) * _WORDS_A_LINE)
        return elapsed


def _splitting(
    language: str, module: _Module, batches: Sequence[pa.Array], rounds: int
) -> Iterator[list[str]]:
    words = sum(map(len, batches)) * _WORDS_A_LINE

    def measure(checks: bool) -> tuple[float, float, float]:
        once = module.query_seconds(_SPLIT.format("words"), words, checks)
        five_times = module.query_seconds(_SPLIT.format("words_five_times"), words, checks)
        return module.native_seconds(batches), (five_times - once) / 4, once

    for checks, bounds in ((False, "guard pages"), (True, "bounds checks")):
        markdown.progress(f"{language} with {bounds}")
        with _cores(1):
            # The first query compiles the module.
            module.query_seconds("SELECT count(*) FROM (SELECT words('a'))", 1, checks)
            taken = [measure(checks) for _ in range(rounds)]
        native, sandbox, whole = map(median, zip(*taken, strict=True))
        times = map(markdown.seconds, (native, sandbox))
        ratio = markdown.ratio(sandbox, native)
        yield [f"{language}, {bounds}", *times, ratio, markdown.seconds(whole)]


def _threads(module: _Module, batches: Sequence[pa.Array], rounds: int) -> list[str]:
    letters = sum(pc.sum(pc.binary_length(lines)).as_py() for lines in batches)

    def measure(cores: int) -> float:
        markdown.progress(f"allocating on {cores} of the cores")
        with _cores(cores):
            return module.query_seconds(_ALLOCATE, letters)

    one, two = map(median, zip(*[(measure(1), measure(2)) for _ in range(rounds)], strict=True))
    return ["Rust", *map(markdown.seconds, (one, two)), markdown.ratio(one, two)]


def _build(sealed: Workspace, name: str) -> _Module:
    """Build `name` for the sandbox, and natively with the same compiler and optimization."""
    source, folder = Path(__file__).with_name("code") / name, sealed.folder
    library = folder / f"{name}.so"
    if source.suffix == ".rs":
        rustc = [rust.tool("rustc"), "--edition=2024", "-Copt-level=3", "-Ccodegen-units=1"]
        sdk = ["--crate-name=davy", "--crate-type=rlib", SDK / "rust/src/lib.rs"]
        run_tool("the SDK did not compile", [*rustc, *sdk, "--out-dir", folder])
        crate = ["--crate-type=cdylib", "-Clto", f"--extern=davy={folder / 'libdavy.rlib'}"]
        run_tool(f"{name} did not compile", [*rustc, *crate, source, "-o", library])
    else:
        files = [source, *(SDK / "c").glob("*.c")]
        options = ["-O2", "-s", "-shared", "-fvisibility=hidden", f"-I{SDK / 'c'}"]
        zig.zig(f"{name} did not compile", ["cc", *options, *files, "-o", library])
    native = ctypes.CDLL(str(library))
    native.davy_input.restype = native.davy_rows_words.restype = ctypes.c_void_p
    return _Module(sealed, code.build(source, folder / f"{name}.wasm"), native)


def _lines(count: int) -> Iterator[pa.Array]:
    """Yield batches of lines, whose words have 1 to 10 letters and come from a list of 65,536."""
    chance = random.Random(0)
    vocabulary = pa.array(
        "".join(chance.choices(ascii_lowercase, k=chance.randint(1, 10))) for _ in range(1 << 16)
    )

    def words(rows: int) -> pa.Array:
        places = pa.py_buffer(chance.randbytes(2 * rows))
        return vocabulary.take(pa.Array.from_buffers(pa.uint16(), rows, [None, places]))

    for start in range(0, count, _BATCH_ROWS):
        rows = min(_BATCH_ROWS, count - start)
        yield pc.binary_join_element_wise(*(words(rows) for _ in range(_WORDS_A_LINE)), " ")


def _encode(lines: pa.Array) -> bytes:
    """Encode `lines` as a batch of one column, in the layout that the enclave gives a module."""
    _, offsets, data = lines.buffers()
    parts = [b"", offsets.to_pybytes()[: 4 * len(lines) + 4], data.to_pybytes()]
    framed = (struct.pack("<Q", len(part)) + part + bytes(-len(part) % 8) for part in parts)
    return struct.pack("<Q", len(lines)) + b"".join(framed)


@contextmanager
def _cores(count: int) -> Iterator[None]:
    """Limit this process to `count` cores, which gives its enclaves as many threads."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _check(found: int, expected: int) -> None:
    if found != expected:
        raise WrongAnswer(f"the answer should be {expected}, not {found}")
