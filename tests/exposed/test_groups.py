"""A shared table is a codebook for its exposed columns' groups, so that takes the owner's word."""

import pyarrow as pa
import pytest

from tests.exposed import tables
from tests.harness import Davy

ROWS = pa.table({"colour": ["teal", "plum"]})
GROUP = "--expose=colour=equality:colours"


@pytest.fixture
def share(davy):
    key = Davy(davy.folder / "colleague").ok("key", "show").strip()
    return lambda file: ["key", "share", "things", "--with", key, "--output", davy.folder / file]


def test_a_table_that_is_or_was_in_a_group_is_shared_only_by_choice(davy, share):
    tables.seal(davy, "things", ROWS, GROUP)
    assert "group colours" in davy.fails(1, *share("invitation"))
    tables.seal(davy, "things", ROWS, "--mode=overwrite")
    assert "version 1 of the table things" in davy.fails(1, *share("invitation"), "--history")
    assert not (davy.folder / "invitation").exists()
    davy.ok(*share("without-history"))
    davy.ok(*share("invitation"), "--history", "--reveal-groups")
    assert (davy.folder / "invitation").exists()


@pytest.mark.parametrize("way_out", ["accept", "rotate"])
def test_a_shared_table_joins_a_group_only_by_choice(davy, share, way_out):
    tables.seal(davy, "things", ROWS, "--expose=colour=equality")
    davy.ok(*share("first"))
    copies, file = tables.copies(davy), davy.folder / "more.csv"
    file.write_text("colour\nsand\n")
    overwrite = ["seal", file, "--table=things", "--mode=overwrite", GROUP]
    assert "things is shared" in davy.fails(1, *overwrite)
    assert tables.copies(davy) == copies
    davy.ok(*([*share("second"), "--reveal-groups"] if way_out == "accept" else ["key", "rotate"]))
    davy.ok(*overwrite)
