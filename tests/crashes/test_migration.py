"""A migration that is cut short at any step loses nothing, and any copy of the home can end it."""

import shutil

from tests.crashes.faults import at_every_step, needs_faults
from tests.formats.kit import MIGRATE, client, copy_of, home, places, released_pins, verified
from tests.formats.make_mishaps import ROWS

pytestmark = needs_faults

# The first and the last version of each table, and the rows of the last.
WHOLE = {name: (1, max(rows), len(rows[max(rows)])) for name, rows in ROWS.items()}


def survey(session):
    """Verifying reads every byte of every version, and unlike a query it starts no enclave."""
    admin, found = session.key_admin, {}
    for name in verified(session):
        table = session.describe(name)
        found[name] = (admin.members(name)[0].from_version, table.version, table.rows)
    return found


def finish(davy, expected):
    with client(davy) as session:
        assert survey(session) == expected
        session.key_admin.vacuum(None, 100_000 * 24 * 60 * 60)
        assert survey(session) == expected
    assert released_pins(davy) == {}
    assert list(davy.home.glob("claims/*")) == []


def test_a_kill_at_every_step(tmp_path):
    owner = copy_of("mishaps-1", tmp_path)
    heir, (_, head) = home(owner, "heir"), places(owner, "late")
    unannounced = head.read_bytes()
    for _ in at_every_step(owner, MIGRATE):
        killed = shutil.copytree(owner.folder, tmp_path / "killed")
        with client(home(owner, "colleague")) as session:
            assert survey(session) == {"t": WHOLE["t"]}
        finish(owner, WHOLE)

        # From the same state, a restored backup goes on instead.
        shutil.rmtree(owner.folder)
        killed.rename(owner.folder)
        heir.ok("key", "restore", owner.folder / "backup")
        if head.read_bytes() == unannounced:
            # Version 2 of `late` is still in the owner's pin alone, as it was before.
            finish(heir, {**WHOLE, "late": (1, 1, 1)})
        else:
            finish(heir, WHOLE)
            finish(owner, WHOLE)
