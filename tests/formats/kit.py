"""Copies of the stored fixtures, and what the tests of migration look at."""

import json
import shutil
from contextlib import closing
from pathlib import Path

from blake3 import blake3

from davy._client import connect
from davy.settings import Settings
from tests.harness import Davy

FOLDER = Path(__file__).parent
# A change by the owner that alters no table, however old the fixture gets.
MIGRATE = ("vacuum", "--keep-days=100000")


def copy_of(fixture, tmp_path):
    """The command line on a copy of a fixture, in the home of its owner."""
    davy = Davy(shutil.copytree(FOLDER / fixture, tmp_path / "stored"))
    davy.env["TZ"] = "UTC"
    # A home files its kept results and its claims under the store's path, and the store has moved.
    for ledger in [path for path in davy.home.glob("reuse/*") if path.is_dir()]:
        ledger.rename(ledger.with_name(blake3(bytes(davy.store.resolve())).hexdigest()[:32]))
    for claim in davy.home.glob("claims/*"):
        claim.write_text(json.dumps({**json.loads(claim.read_text()), "store": str(davy.store)}))
    return davy


def home(davy, name):
    """The command line in another home beside that of `davy`, which need not exist yet."""
    other = Davy(davy.folder)
    other.home = davy.folder / name
    other.env = {**davy.env, "DAVY_HOME": str(other.home)}
    return other


def client(davy):
    """The command line's own connection, in this process, where many calls cost little."""
    return closing(connect(Settings(home=str(davy.home), store=str(davy.store))))


def numbers(davy, table="t"):
    return [row["n"] for row in davy.rows(f"SELECT n FROM {table} ORDER BY n")]


def verified(session):
    """The names of the tables, all of which must be sound."""
    names, faults = session.key_admin.verify(None)
    assert (names, faults) == (session.tables(), [])
    return names


def versions(davy):
    """The values of the column `n` in each version of each table, once all is verified."""
    with client(davy) as session:
        names = verified(session)
        found, selects = {name: {} for name in names}, []
        for name in names:
            for version, *_ in session.sql(f"DESCRIBE HISTORY {name}").run().cells():
                found[name][int(version)] = []
                selects.append(f"SELECT '{name}', {version}, n FROM {name} VERSION AS OF {version}")
        cells = session.sql(" UNION ALL ".join(selects)).run().cells() if selects else []
    for name, version, n in sorted(cells, key=lambda row: int(row[2])):
        found[name][int(version)].append(int(n))
    return found


def stored_bytes(davy):
    return {path: path.read_bytes() for path in davy.objects()}


def released_pins(davy):
    """The tables that the home still knows by format 1."""
    return json.loads((davy.home / "tables.json").read_text())["tables"]


def places(davy, name):
    """The folder and the head of a table that is still in format 1."""
    (folder,) = davy.store.glob(f"*/{released_pins(davy)[name]['table']}")
    return folder, folder.parent / "heads" / folder.name
