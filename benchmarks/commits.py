"""What a long history costs: the time of an append and of a query, the store's size, and requests.

A table is created empty, and a session then commits one `INSERT` after another. Each adds a file of
ten rows, with an increasing id, a timestamp, a string and a decimal. Nothing is vacuumed or
compacted, and every setting is the default. The query selects one id from the middle of the table,
so the files' bounds rule out all but one file. Its answer is checked.

**Times.** In each round the long table and a new table of 10 appends take turns at each operation,
and a different one starts each round. A session has run the query once before it is timed. A
command is a new process, timed until it exits. Both tables keep the rows that a round appends.

**Bytes** are the sizes of all the objects in the store, added up.

**Requests.** The stale home is a copy that was made before the first append. The whole store is
copied to a local S3 server, behind a proxy that counts every request, the host's too. Each command
gets its own copy of the stale home, and then runs again to give the count for a current one.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from pyarrow import fs

from benchmarks import markdown
from benchmarks.answers import WrongAnswer
from benchmarks.counting import counting
from benchmarks.options import Options
from benchmarks.workspace import Workspace, workspace
from davy.sql import SparkSession
from tests.servers.s3 import S3Server

DEFAULTS = Options(rounds=25)

_APPENDS_AT_SCALE_1 = 10_000
_FEW_APPENDS = 10
_ROWS_IN_A_FILE = 10


@dataclass
class _Table:
    """The table `events`, in a home and a store of its own."""

    space: Workspace
    session: SparkSession
    appends: int = 0

    def append_in_session(self) -> None:
        self.session.sql(self._next_insert())

    def append_by_command(self) -> None:
        self.space.davy("sql", self._next_insert())

    def query_in_session(self) -> None:
        query, answer = self.query()
        kinds = self.session.sql(query).toArrow()["kind"].to_pylist()
        _expect(kinds == [answer], kinds)

    def query_by_command(self) -> None:
        query, answer = self.query()
        printed = self.space.davy("sql", query, "--format", "csv")
        _expect(printed.split() == ["kind", answer], printed)

    def query(self) -> tuple[str, str]:
        """Return the query, and the one value in its answer."""
        wanted = self.appends * _ROWS_IN_A_FILE // 2
        return f"SELECT kind FROM events WHERE id = {wanted}", f"kind-{wanted}"

    def stored_bytes(self) -> int:
        paths = (self.space.folder / "store").rglob("*")
        return sum(path.stat().st_size for path in paths if path.is_file())

    def _next_insert(self) -> str:
        first = self.appends * _ROWS_IN_A_FILE
        self.appends += 1
        return (
            "INSERT INTO events SELECT id, timestamp_seconds(1700000000 + id),"
            " concat('kind-', id), CAST(id % 997 / 4 AS DECIMAL(12, 2))"
            f" FROM range({first}, {first + _ROWS_IN_A_FILE})"
        )


_OPERATIONS: dict[str, Callable[[_Table], None]] = {
    "Query in a session": _Table.query_in_session,
    "Append in a session": _Table.append_in_session,
    "Query by `davy sql`": _Table.query_by_command,
    "Append by `davy sql`": _Table.append_by_command,
}


def run(options: Options) -> Iterator[str]:
    hundredth = max(1, round(_APPENDS_AT_SCALE_1 * options.scale / 100))
    with _empty_table() as long:
        shutil.copytree(long.space.folder / "home", long.space.folder / "stale")
        sizes = {}
        for appends in (hundredth, 10 * hundredth, 100 * hundredth):
            markdown.progress(f"growing to {appends:,} appends")
            _grow(long, appends)
            sizes[appends] = long.stored_bytes()
        # Requests are counted before the timed appends add to the table.
        requests = _requests(long)
        yield _times(long, options.rounds)
    yield f"{options.timing.capitalize()}."
    yield markdown.table(
        ["Appends", "Store before", "Store after", "Ratio"],
        [
            [f"{few} to {many}", *map(markdown.size, (less, more)), markdown.ratio(more, less)]
            for (few, less), (many, more) in pairwise(sizes.items())
        ],
    )
    yield requests


@contextmanager
def _empty_table() -> Iterator[_Table]:
    with workspace() as space:
        space.davy(
            "sql", "CREATE TABLE events (id BIGINT, at TIMESTAMP, kind STRING, cost DECIMAL(12, 2))"
        )
        with space.session() as session:
            yield _Table(space, session)


def _grow(table: _Table, appends: int) -> None:
    while table.appends < appends:
        table.append_in_session()


def _times(long: _Table, rounds: int) -> str:
    header = ["Operation", f"{_FEW_APPENDS} appends", f"{long.appends:,} appends", "Ratio"]
    seconds: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for number in range(rounds):
        markdown.progress(f"round {number + 1} of {rounds}")
        with _empty_table() as short:
            _grow(short, _FEW_APPENDS)
            tables = (long, short) if number % 2 else (short, long)
            for table in tables:
                table.query_in_session()
            for name, operation in _OPERATIONS.items():
                for table in tables:
                    start = time.perf_counter()
                    operation(table)
                    seconds[name, table is long].append(time.perf_counter() - start)
    rows = []
    for name in _OPERATIONS:
        few, many = median(seconds[name, False]), median(seconds[name, True])
        rows.append(
            [name, f"{few * 1e3:.1f} ms", f"{many * 1e3:.1f} ms", markdown.ratio(many, few)]
        )
    return markdown.table(header, rows)


def _requests(table: _Table) -> str:
    folder, appends, (query, answer) = table.space.folder, table.appends, table.query()
    whole = f"version {appends + 1}: {appends * _ROWS_IN_A_FILE:,} rows, {appends:,} files"
    commands = {
        "`davy describe`": (["describe", "events"], whole),
        "Query by `davy sql`": (["sql", query], answer),
    }
    rows = []
    with S3Server() as s3, counting(s3.env["AWS_ENDPOINT_URL"]) as proxy:
        markdown.progress("copying the store to S3")
        bucket = s3.url.removeprefix("s3://")
        fs.copy_files(str(folder / "store"), bucket, destination_filesystem=s3.filesystem)
        env = os.environ | s3.env | {"AWS_ENDPOINT_URL": proxy.url}
        for name, (arguments, expected) in commands.items():
            home = shutil.copytree(folder / "stale", folder / f"stale-{arguments[0]}")
            command = [sys.executable, "-m", "davy", *arguments, "--home", str(home)]
            counts = []
            for _ in ("stale", "current"):
                proxy.requests.clear()
                done = subprocess.run(
                    [*command, "--store", s3.url], env=env, capture_output=True, text=True
                )
                _expect(done.returncode == 0 and expected in done.stdout, done.stdout + done.stderr)
                counts.append(len(proxy.requests))
            rows.append([name, *counts])
    return markdown.table(["Requests", f"{appends:,} commits behind", "Current"], rows)


def _expect(is_right: bool, answer: object) -> None:
    if not is_right:
        raise WrongAnswer(f"unexpected answer: {answer}")
