"""An owner, a writer and a reader of one table, and the means to write its log by hand."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from tests.harness import Davy
from tests.sealed_tables import Keys, find_table, names_log
from tests.sealed_tables.messages import Version

ROWS = [1, 2, 3]
# The entry that every home has seen.
PIN = 4
# How many entries before a new head are each checked.
CHECKED = 8
# Enough entries that only links connect the head to the pin.
FAR = 300


class Home(Davy):
    """The command line of one person, on the team's store."""

    def __init__(self, team_folder, name):
        super().__init__(team_folder / name)
        self.name, self.store = name, team_folder / "store"
        self.env["DAVY_STORE"] = str(self.store)

    @property
    def keys(self):
        return Keys.of(self.home)

    def numbers(self, table="t"):
        return sorted(row["n"] for row in self.rows(f"SELECT n FROM {table}"))

    def insert(self, n):
        self.ok("sql", f"INSERT INTO t VALUES ({n})")

    def refusal(self, *command, code=3):
        """The message of a command, by default a query, that must fail and move no pin."""
        before = self.pins()
        message = self.fails(code, *command or ("sql", "SELECT n FROM t"))
        assert self.pins() == before
        return message

    def pins(self):
        return {pin.name: json.loads(pin.read_text())["entry"] for pin in self.home.glob("pins/*")}

    def history(self):
        return json.loads(self.ok("history", "t", "--format", "json"))

    def members(self):
        rows = json.loads(self.ok("key", "members", "t", "--format", "json"))
        return {row["name"]: row["role"] for row in rows}


class Team:
    """The table `t` has these entries, and every home has seen them all.

    0 creates it with the row 1, 1 admits the writer, 2 admits the reader, 3 is the writer's row 2,
    and 4 is the owner's row 3. `copy` is a second copy of the owner's home.
    """

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"
        self.owner, self.copy, self.writer, self.reader = (
            Home(folder, name) for name in ("owner", "copy", "writer", "reader")
        )
        self.table = find_table(self.owner, "t")
        self.log, self.names = self.table.log, names_log(self.store, self.owner.keys)

    @classmethod
    def found(cls, folder):
        owner = Home(folder, "owner")
        owner.ok("sql", "CREATE TABLE t AS SELECT 1 AS n")
        team = cls(folder)
        team.admit("writer", "--write")
        team.admit("reader")
        team.writer.insert(2)
        owner.insert(3)
        assert team.writer.numbers() == team.reader.numbers() == ROWS
        shutil.copytree(owner.home, team.copy.home)

    def admit(self, name, *options, by=None):
        """Shares `t` with a home, new or not, which accepts it."""
        owner, member = by or self.owner, Home(self.folder, name)
        key, invitation = member.ok("key", "show").strip(), member.folder / "invitation"
        invitation.unlink(missing_ok=True)
        owner.ok(
            "key", "share", "t", "--with", key, "--output", invitation, "--name", name, *options
        )
        member.ok("key", "accept", invitation, "--from", owner.keys.printed)
        return member

    def restoring(self):
        """An empty home, and the command that restores the owner's present keys to it."""
        shutil.copy(self.owner.home / "root.key", self.folder / "backup")
        return Home(self.folder, "heir"), ("key", "restore", self.folder / "backup")

    def head(self):
        return self.log.head(self.owner.keys)

    def entry(self, number):
        return self.log.read(number, self.owner.keys)

    def file(self, n):
        return self.table.write_file(pa.table({"n": pa.array([n], pa.int32())}))

    def draft(self, keys, parent=None, outline=None, n=99, charter=None):
        """The entry by which `keys` would add the row `n` after `parent`, or commit `outline`."""
        parent = parent or self.head()
        if outline is None:
            outline = self.table.outline(parent)
            outline = replace(outline, files=(*outline.files, self.file(n)))
        files = self.table.files(outline)
        version = Version(self.table.write(outline), parent.body.version.committed_at + 1, "append")
        version = replace(version, rows=sum(file.rows for file in files), files=len(files))
        return parent.next(_authored(version, keys, charter or parent.charter), charter)

    def add(self, keys, n=99, parent=None):
        return self.log.append(self.draft(keys, parent, n=n), keys)

    def lengthen(self, keys, count, parent=None):
        """Adds versions that have the rows of `parent`, and returns the last entry."""
        last = parent or self.head()
        for _ in range(count):
            last = self.log.append(
                last.next(_authored(last.body.version, keys, last.charter)), keys
            )
        return last

    def graft(self, keys, eighth):
        """Goes on to entry 16, whose skip link leads to `eighth`, an entry 8 of another branch.

        That entry adds the row 99, and enough follow it that a home reads no other link of it.
        """
        draft = self.draft(keys, self.lengthen(keys, 15 - self.head().number))
        links = tuple(eighth.link if link.entry == 8 else link for link in draft.links)
        return self.lengthen(keys, CHECKED, self.log.append(replace(draft, links=links), keys))

    @contextmanager
    def aside(self, log=None):
        """Takes the entries that the block adds out of the store again, and gives them by path."""
        log, branch = log or self.log, {}
        last = log.numbers()[-1]
        yield branch
        for path in [log.path(number) for number in log.numbers() if number > last]:
            branch[path] = path.read_bytes()
            path.unlink()


def show(entries):
    for path, stored in entries.items():
        path.write_bytes(stored)


def cut(log, first):
    """Removes the entries from `first` on."""
    for number in log.numbers():
        if number >= first:
            log.path(number).unlink()


def with_version(draft, **changes):
    return replace(draft, body=replace(draft.body, version=replace(draft.body.version, **changes)))


def name(log, number):
    return f"{log.folder}/{number:020}"


def forged(log, number):
    return f"the object {name(log, number)} is not an authentic entry of {_subject(log)}"


def missing(log, number):
    return f"lacks {name(log, number)}, of {_subject(log)}"


def lost(log, number):
    return _diverged(log, f"it lacks {name(log, number)}")


def replaced(log, number):
    return _diverged(log, f"it has changed {name(log, number)}")


def unlinked(log, later, earlier):
    """The refusal of an entry whose link has another hash than the entry in the store."""
    return _diverged(log, f"{name(log, later)} does not follow {name(log, earlier)}")


def unpinned(log, head, pin):
    """The refusal of a head that does not go on from the pin."""
    return _diverged(log, f"{name(log, head)} does not follow entry {pin}")


def _diverged(log, how):
    return (
        f"has an older or another history of {_subject(log)} than this home has seen: {how}. "
        "If the store was restored from a backup, `davy recover`"
    )


def _subject(log):
    return "the list of tables" if log.folder.endswith("names") else "the table t"


def _authored(version, keys, charter):
    members = {member.key: member.name for member in charter.terms.members}
    return replace(version, author=keys.public, author_name=members.get(keys.public, "owner"))
