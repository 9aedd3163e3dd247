"""Many homes append to one table at once, among deletes, vacuums, queries and SIGKILLs.

No acknowledged row may be lost or repeated, no command may blame the store, and no object may be
left over. The seed fixes each home's commands and which are killed, but not how they interleave.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from random import Random
from threading import Event, Lock

from tests.harness import TIMEOUT_SECONDS
from tests.servers.hadoop import HadoopCluster
from tests.servers.s3 import S3Server
from tests.team.kit import PATIENTS, Person
from tests.team.ledger import Ledger
from tests.team.leftovers import leftovers
from tests.team.stores import FolderStore, HdfsStore, S3Store

# What a home does between its appends, in an order of its own. A doomed command gets a SIGKILL.
_DOOMED = ("doomed append", "doomed append", "doomed delete", "doomed purge")
_BETWEEN = ("delete", "purge", "query", "vacuum", *_DOOMED)
# The ways in which anything but an append may fail, with nothing changed.
_CONFLICT = re.compile("nothing was (written|changed), so try again")
_DONE, _KILLED, _LOST = "acknowledged", "killed", "lost a race"


class Stress:
    """One run, of an owner and then in turn a writer, a copy and a restored backup."""

    def __init__(self, folder, store, homes, seed):
        self.figures = Counter()
        self._store, self._seed, self._ledger = store, seed, Ledger()
        self._ids, self._failed, self._lock = count(0, 10), Event(), Lock()
        self._seconds, self._lull = {}, Lock()
        self._owner = owner = Person(Path(folder), "owner", store.env)
        owner.sql("CREATE TABLE visits AS SELECT id AS patient FROM range(0)")
        joins = cycle([lambda name: owner.invite(name, "--write"), owner.copied, owner.restored])
        self._homes = [owner, *(next(joins)(f"home-{n}") for n in range(1, homes))]

    def run(self, appends):
        """Goes on until `appends` have been acknowledged, and then checks the outcome."""
        shares = [len(range(n, appends, len(self._homes))) for n in range(len(self._homes))]
        with ThreadPoolExecutor(len(self._homes)) as pool:
            list(pool.map(self._work, self._homes, shares))
        self._check_the_end()
        return self.figures

    def _work(self, home, appends):
        dice = Random(f"{self._seed} {home.name}")
        others = cycle(dice.sample(_BETWEEN, len(_BETWEEN)))
        steps = [step for _ in range(appends) for step in ("append", next(others))]
        try:
            for step in steps:
                own_dice = Random(dice.random())
                with self._lull:
                    if self._failed.is_set():
                        return
                if self._do(home, step, own_dice) == _LOST and step == "delete":
                    # A delete seldom wins while appends never pause, so no new command starts now.
                    with self._lull:
                        self._do(home, step, own_dice)
        except BaseException:
            self._failed.set()
            raise

    def _do(self, home, step, dice):
        """Runs one command, checks and records its outcome, and returns that."""
        kind, change, check = step.removeprefix("doomed "), None, self._ledger.checker()
        if kind == "append":
            first = next(self._ids)
            change = self._ledger.append(range(first, first + dice.randint(1, 3)))
            command = _appending(home, change.rows, dice)
        elif kind == "delete":
            change = self._ledger.delete(dice)
            rows = ", ".join(map(str, [-1, *change.rows]))
            command = ["sql", f"DELETE FROM visits WHERE patient IN ({rows})"]
        elif kind == "query":
            command = ["sql", PATIENTS, "--format=json"]
        else:
            command = ["vacuum", *["--purge"] * (kind == "purge")]
        status, output, message = self._command(home, command, dice if step != kind else None)

        outcome = {0: _DONE, -signal.SIGKILL: _KILLED}.get(status, _LOST)
        may_lose = status == 1 and kind != "append" and _CONFLICT.search(message)
        assert outcome != _LOST or may_lose, f"{home.name}, {command}: exit {status}: {message}"
        if change and outcome != _KILLED:
            change.took_effect = outcome == _DONE
        if kind == "query" and outcome == _DONE:
            check([row["patient"] for row in json.loads(output)])
        self._count_removals(message)
        self._count(f"{kind}: {outcome}")
        return outcome

    def _command(self, home, command, dice):
        """Runs a command. With `dice`, kills it at a random time within its usual span of work.

        That span starts when it first changes its home, so that no kill is spent on Python's start.
        """

        def stamps():
            return [folder.stat().st_mtime_ns for folder in (home.home, home.home / "pins")]

        before, deadline = stamps(), time.monotonic() + TIMEOUT_SECONDS
        with home.start(*command) as process:
            while stamps() == before and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.003)
            began = time.monotonic()
            limit = dice.random() * self._seconds.get(command[0], 0.1) if dice else TIMEOUT_SECONDS
            try:
                output, message = process.communicate(timeout=limit)
                self._seconds[command[0]] = time.monotonic() - began
            except subprocess.TimeoutExpired:
                assert dice, f"{home.name}, {command}: no end after {limit} s"
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                output, message = process.communicate(timeout=TIMEOUT_SECONDS)
        return process.returncode, output, message

    def _check_the_end(self):
        owner, check = self._owner, self._ledger.checker()
        rows = owner.patients()
        check(rows)
        self._count("rows at the end", len(rows))
        for change in self._ledger.changes:
            if change.took_effect is None and change.rows:
                has_committed = bool(change.rows & set(rows)) == change.is_append
                self._count("killed, but committed", has_committed)
        for home in self._homes:
            self._count_removals(home.says("vacuum", "--purge"))
        for home in self._homes:
            assert (home.patients(), home.claims()) == (rows, []), home.name
            assert home.ok("verify") == "visits: ok\n"
        assert len({home.history("checkpoint")[-1] for home in self._homes}) == 1
        left = leftovers(owner, self._store.as_folder(owner.new_file()))
        assert left == [], f"left over: {left}"

    def _count_removals(self, message):
        for what, number in re.findall(r"(Old versions|Unfinished work) removed: (\d+)", message):
            self._count(f"{what.lower()} removed", int(number))

    def _count(self, figure, number=1):
        with self._lock:
            self.figures[figure] += number


def _appending(home, rows, dice):
    """The command that appends `rows`: half the time by the enclaves, and half from a file."""
    if dice.random() < 0.5:
        return ["sql", f"INSERT INTO visits VALUES {', '.join(f'({row})' for row in rows)}"]
    file = home.new_file().with_suffix(".csv")
    file.write_text("".join(f"{line}\n" for line in ["patient", *rows]))
    return ["seal", file, "--table=visits", "--mode=append"]


def main():
    stores = {
        "folder": lambda stack, folder: FolderStore(folder),
        "s3": lambda stack, _: S3Store(stack.enter_context(S3Server())),
        "hdfs": lambda stack, _: HdfsStore(stack.enter_context(HadoopCluster())),
    }
    parser = argparse.ArgumentParser(prog="scripts/stress", description=__doc__)
    parser.add_argument("--store", choices=stores, action="append", help="default: all three")
    parser.add_argument("--homes", type=int, default=8)
    parser.add_argument("--appends", type=int, default=200, help="acknowledged ones, in all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.store or stores:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="davy-stress-"))
            store, began = stores[name](stack, folder), time.monotonic()
            stress = Stress(folder, store, options.homes, options.seed)
            try:
                stress.run(options.appends)
            finally:
                print(f"{name}, {time.monotonic() - began:.0f} s", flush=True)
                for figure, number in sorted(stress.figures.items()):
                    print(f"  {figure:26}{number:5}", flush=True)
    print("Passed.")


if __name__ == "__main__":
    main()
