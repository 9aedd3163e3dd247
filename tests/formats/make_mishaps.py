"""`TZ=UTC python -m tests.formats.make_mishaps FOLDER` wrote `mishaps-1`, with the release that
stores format 1. No later release can make it again.

It has what crashes and copies of a home leave behind, in so few tables that a test can kill their
migration at every step.

| In the folder | Is |
|---|---|
| `store` | the store of all the homes |
| `home` | the owner of the tables in `ROWS`, with the claims of two killed writes |
| `stale` | a copy of that home, which knows version 2 of `t` and no other table |
| `forked` | another, which then wrote a version 3 of its own, whose head the store lost |
| `colleague` | a home that has read version 2 of `t`, by `invitation` |
| `backup` | the owner's keys |

One write was killed before its commit, and has left its files and its manifest. The other made
version 2 of `late`, and was killed before its head: only the pin in `home` names that version.
A claim has `STORE` in place of the store's path.
"""

import json
import shutil
import sys

from tests.crashes.faults import at_every_step
from tests.formats.make import environment
from tests.harness import Davy

# The values of the column `n` in each version of each table.
ROWS = {"late": {1: [5], 2: [5, 6]}, "t": {1: [0], 2: [1], 3: [1, 2], 4: [1, 2, 3]}}
FORKED_ROWS = [1, 9]


def main():
    davy = Davy(sys.argv[1])
    davy.folder.mkdir()
    davy.ok("sql", "CREATE TABLE t AS SELECT 0 AS n")
    davy.ok("sql", "INSERT OVERWRITE t VALUES (1)")
    davy.ok("key", "backup", davy.folder / "backup")
    share(davy)
    copy_the_home(davy)
    davy.ok("sql", "INSERT INTO t VALUES (2)")
    davy.ok("sql", "INSERT INTO t VALUES (3)")
    davy.ok("sql", "CREATE TABLE late AS SELECT 5 AS n")
    crash(davy)
    for claim in (davy.home / "claims").iterdir():
        claim.write_text(json.dumps({**json.loads(claim.read_text()), "store": "STORE"}))
    shutil.rmtree(davy.store / "jobs")


def share(davy):
    colleague, invitation = environment(davy, "colleague"), davy.folder / "invitation"
    ours, theirs = davy.ok("key", "show"), davy.ok("key", "show", env=colleague)
    davy.ok("key", "share", "t", "--with", theirs, "--output", invitation)
    davy.ok("key", "accept", invitation, "--from", ours, env=colleague)
    davy.ok("sql", "TABLE t", env=colleague)


def copy_the_home(davy):
    for name in ("stale", "forked"):
        shutil.copytree(davy.home, davy.folder / name)
    (head,) = davy.store.glob("*/heads/*")
    before = head.read_bytes()
    davy.ok("sql", "INSERT INTO t VALUES (9)", env=environment(davy, "forked"))
    head.write_bytes(before)


def crash(davy):
    def manifests():
        return sum("#" not in path.name for path in davy.store.glob("*/*/manifests/*"))

    def pinned():
        return json.loads((davy.home / "tables.json").read_text())["tables"]["late"]["version"]

    before = manifests()
    append_until(davy, "t", 8, lambda: manifests() > before)
    append_until(davy, "late", 6, lambda: pinned() == 2)


def append_until(davy, table, n, condition):
    """Kills an append at the first step at which `condition` holds."""
    file = davy.folder / "row.csv"
    file.write_text(f"n\n{n}\n")
    steps = at_every_step(davy, ["seal", file, "--table", table, "--mode=append"])
    assert next(done for done in steps if condition()).returncode != 0
    file.unlink()


if __name__ == "__main__":
    main()
