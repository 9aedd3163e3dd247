"""People with a home each on one store, and ways to stop a command halfway."""

import json
import shutil
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from subprocess import PIPE

from tests.harness import TIMEOUT_SECONDS, Davy, wait_for
from tests.hostile import Adversary

CREATE = "CREATE TABLE visits AS SELECT id AS patient FROM range(1, 4)"
PATIENTS = "SELECT patient FROM visits"
LOST_RACE = "another writer changed the table visits meanwhile; nothing was written"
NOT_SHARED = "does not share the table visits with this home any more"


class Person(Davy):
    """A home in `folder/name`. Its store is `folder/store`, unless `env` names another."""

    def __init__(self, folder, name, env=None):
        super().__init__(folder / name)
        self.folder.mkdir()
        self.name, self.store = name, folder / "store"
        self._shared = {"DAVY_STORE": str(self.store), **(env or {})}
        self.env.update(self._shared)
        self._numbers = count()

    @cached_property
    def key(self):
        return self.ok("key", "show").strip()

    def colleague(self, name):
        return Person(self.folder.parent, name, self._shared)

    def copied(self, name="copy"):
        """Another machine, with a copy of this home's folder."""
        other = self.colleague(name)
        shutil.copytree(self.home, other.home)
        return other

    def restored(self, name="heir"):
        """Another machine, with a restored backup of this home's keys."""
        other = self.colleague(name)
        other.ok("key", "restore", self.backup())
        return other

    def backup(self):
        file = self.new_file()
        self.ok("key", "backup", file)
        return file

    def rotate(self):
        self.ok("key", "rotate")
        vars(self).pop("key", None)

    def sharing(self, other, *options, table="visits"):
        """The command that shares a table with `other`. Its last word is the invitation's file."""
        return ["key", "share", table, "--with", other.key, *options, "--output", self.new_file()]

    def share(self, other, *options, table="visits"):
        """Makes `other` a member under its name, and has it accept. Returns the invitation."""
        command = self.sharing(other, "--name", other.name, *options, table=table)
        self.ok(*command)
        other.ok("key", "accept", command[-1], "--from", self.key)
        return command[-1]

    def invite(self, name, *options, table="visits"):
        """A new colleague, who is a member of the table."""
        other = self.colleague(name)
        self.share(other, *options, table=table)
        return other

    def revoke(self, other):
        self.ok("key", "revoke", "visits", "--member", other.name)

    def sql(self, statement, *options, env=None):
        return self.ok("sql", statement, *options, env=env)

    def add(self, patient):
        self.sql(insert(patient))

    def patients(self, *options, version=None, env=None):
        rows = self.rows(as_of(version) if version else PATIENTS, *options, env=env)
        return sorted(row["patient"] for row in rows)

    def tables(self, *options):
        return self.ok("tables", *options).split()

    def history(self, *columns):
        """These columns of the history of `visits`, oldest version first."""
        return _picked(self.ok("history", "visits", "--format", "json"), columns)[::-1]

    def members(self, *columns):
        return _picked(self.ok("key", "members", "visits", "--format", "json"), columns)

    def says(self, *args, env=None):
        """The notices of a command that must succeed."""
        done = self.run(*args, env=env)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        return done.stderr

    def claims(self):
        return sorted(self.home.glob("claims/*"))

    def new_file(self):
        return self.folder / f"file-{next(self._numbers)}"

    @contextmanager
    def sealing(self, mode="append", table="visits"):
        """A `davy seal` that has begun its write, and waits for its rows.

        Yields a function that gives it a patient, and returns its exit status and its message.
        """

        def has_begun():
            assert process.poll() is None, process.stderr.read()
            return any('"since"' in _text(claim) for claim in set(self.claims()) - earlier)

        def finish(patient):
            message = process.communicate(f"patient\n{patient}\n", TIMEOUT_SECONDS)[1]
            return process.returncode, message

        earlier = set(self.claims())
        command = ("seal", "-", "--table", table, "--mode", mode, "--schema", "patient BIGINT")
        with self.start(*command, stdin=PIPE) as process:
            wait_for(has_begun)
            yield finish


def insert(patient):
    return f"INSERT INTO visits VALUES ({patient})"


def as_of(version):
    return f"{PATIENTS} VERSION AS OF {version}"


def meanwhile(kit, *actions):
    """Returns the variables under which each of a command's first jobs waits for one of `actions`.

    By then the command has chosen the versions that it reads, and has read none of their rows.
    """
    jobs, waiting = set(), list(actions)

    def attempt(host, order):
        if order.job not in jobs and waiting:
            waiting.pop(0)()
        jobs.add(order.job)
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    return kit.env


@contextmanager
def rolled_back(store):
    """Backs up the folder `store`, and restores it as the block ends."""
    backup = shutil.copytree(store, store.with_name("backup-of-store"))
    yield
    shutil.rmtree(store)
    backup.rename(store)


def _picked(text, columns):
    rows = [tuple(row[column] for column in columns) for row in json.loads(text)]
    return rows if len(columns) > 1 else [value for (value,) in rows]


def _text(file):
    try:
        return file.read_text()
    except FileNotFoundError:
        return ""
