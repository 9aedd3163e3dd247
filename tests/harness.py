"""Drives the `davy` command as a user does, and watches the processes that it starts."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests import forks

ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "python" / "davy" / "data" / "penguins.csv"

TIMEOUT_SECONDS = 600

optimised = pytest.mark.skipif(
    (ROOT / "python" / "davy" / "bin" / "unoptimised").exists(),
    reason="no image is made from a build with DAVY_EDIT=1",
)


class Davy:
    """The command line, with a home and a store of its own under `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.store = self.folder / "store"
        self.env = {
            **clean_environment(),
            "DAVY_HOME": str(self.home),
            "DAVY_STORE": str(self.store),
            "XDG_DATA_HOME": str(self.folder / "data"),
        }

    def run(self, *args, env=None, **options):
        """`env` adds variables, or removes those set to None. `options` go to `subprocess.run`."""
        options = {"timeout": TIMEOUT_SECONDS, **options}
        details = self._details(args, env, options)
        can_fork = options.keys() <= {"timeout", "cwd", "input"}
        done = can_fork and forks.run(list(map(str, args)), details["env"], **options)
        return done or subprocess.run(**details, check=False)

    def ok(self, *args, env=None, **options):
        """Standard output of a command that must succeed."""
        done = self.run(*args, env=env, **options)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        return done.stdout

    def rows(self, sql, *options, env=None):
        """A query's rows, as dictionaries."""
        return json.loads(self.ok("sql", sql, "--format", "json", *options, env=env))

    def fails(self, code, *args, env=None, **options):
        """The message of a command that must exit with `code`, cleanly and with no rows."""
        done = self.run(*args, env=env, **options)
        assert done.returncode == code, f"exit {done.returncode}: {done.stderr}"
        assert done.stdout == ""
        assert done.stderr.strip()
        for sign_of_a_crash in ("Traceback", "panicked", "bug in Davy"):
            assert sign_of_a_crash not in done.stderr, done.stderr
        return done.stderr

    @contextmanager
    def start(self, *args, env=None, **options):
        """A running command, in a process group of its own that does not outlive the block."""
        details = self._details(args, env, options)
        with subprocess.Popen(**details, start_new_session=True) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

    def objects(self):
        """Every file in the store."""
        return sorted(path for path in self.store.rglob("*") if path.is_file())

    def entries(self):
        """The files in the store that are entries of a table's log, or of an owner's names."""
        return sorted([*self.store.glob("*/logs/*/*"), *self.store.glob("*/names/*")])

    def scratch(self):
        """The files that jobs have left in the store."""
        return [path for path in self.objects() if path.is_relative_to(self.store / "jobs")]

    @contextmanager
    def session(self, env=None, **settings):
        """A `SparkSession` in this process, on this home and store, with `davy.*` settings.

        `env` adds variables to this process while the block lasts.
        """
        from davy.sql import SparkSession

        given = {"home": self.env["DAVY_HOME"], "store": self.env["DAVY_STORE"], **settings}
        builder = SparkSession.builder.config(map={f"davy.{k}": v for k, v in given.items()})
        with pytest.MonkeyPatch.context() as patch:
            for name in os.environ.keys() - clean_environment().keys():
                patch.delenv(name)
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            with builder.create() as session:
                yield session

    def _details(self, args, env, options):
        variables = {**self.env, **(env or {})}
        return {
            "args": [sys.executable, "-m", "davy", *map(str, args)],
            "env": {name: str(value) for name, value in variables.items() if value is not None},
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            **options,
        }


def clean_environment():
    """This process's variables, less the developer's own Davy settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DAVY_")}


def descendants(ancestor, program):
    """The ids of the live processes under `ancestor` that run `program`."""
    processes = _live_processes()
    family = {ancestor}
    while more := {pid for pid, (parent, _) in processes.items() if parent in family} - family:
        family |= more
    return sorted(pid for pid in family - {ancestor} if processes[pid][1] == program)


def alive(pids):
    """Those of `pids` that still run."""
    return sorted(set(pids) & _live_processes().keys())


def wait_for(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def _live_processes():
    columns = [word for name in ("pid", "ppid", "stat", "comm") for word in ("-o", f"{name}=")]
    listing = subprocess.check_output(["ps", "-A", *columns], text=True)
    lines = [line.split(None, 3) for line in listing.splitlines()]
    return {
        int(pid): (int(parent), os.path.basename("".join(program)))
        for pid, parent, state, *program in lines
        if not state.startswith("Z")
    }
