"""A writer signs a sound entry for a manifest that it may not make."""

import os
import shutil
from dataclasses import replace

import pytest

from tests.logs.team import ROWS, with_version
from tests.sealed_tables import find_table
from tests.sealed_tables.messages import Copy, ExposedColumn, Exposure, Part, Statistics

NOT_AS_SAID = "its manifest is not as its entry says"
MALFORMED = "malformed manifest"


@pytest.fixture
def outline(team):
    return team.table.outline(team.head())


@pytest.fixture
def other(team):
    """The outline of the owner's table `u`, which is not shared."""
    team.owner.ok("sql", "CREATE TABLE u AS SELECT 7 AS n, 8 AS m")
    table = find_table(team.owner, "u")
    return table.outline(table.log.head(team.owner.keys))


def commit(team, outline, **changes):
    """Commits `outline` as the writer's version 4, with `changes` to what the entry says of it."""
    draft = team.draft(team.writer.keys, outline=replace(outline, parts=()))
    draft = with_version(draft, manifest=team.table.write(outline), **changes)
    team.log.append(draft, team.writer.keys)


def assert_refused(team, cause):
    for home in (team.owner, team.reader):
        message = home.fails(3, "sql", "SELECT * FROM t")
        assert "version 4 of the table t" in message
        assert cause in message
        assert "which writer made" in message


def renamed(entry, name):
    return replace(entry, file=replace(entry.file, name=name))


def test_an_outline_with_parts_made_by_hand_is_accepted(team, outline):
    parts = [Part(outline.files[:2]), Part((team.file(98),))]
    outline = replace(outline, parts=tuple(map(team.table.write, parts)), files=(team.file(99),))
    commit(team, outline, rows=4, files=4)
    assert team.owner.numbers() == [1, 2, 98, 99]
    assert team.owner.ok("verify") == "t: ok\n"


def test_other_columns(team, outline, other):
    commit(team, replace(outline, definition=other.definition))
    assert_refused(team, NOT_AS_SAID)


@pytest.mark.parametrize("change", ["a rule", "no Arrow schema"])
def test_a_definition_is_not_read_before_it_is_known_to_be_the_owners(team, outline, change):
    definition = outline.definition
    if change == "a rule":
        definition = replace(definition, rules=(b"\x0a\x04rule",))
    else:
        definition = replace(definition, schema=replace(definition.schema, arrow=b"junk"))
    commit(team, replace(outline, definition=definition))
    assert_refused(team, NOT_AS_SAID)
    team.owner.ok("sql", "CREATE OR REPLACE TABLE t AS SELECT * FROM t VERSION AS OF 3")
    assert team.reader.numbers() == ROWS


def test_other_ids_for_the_same_columns(team, outline):
    schema = replace(outline.definition.schema, column_ids=(2,))
    commit(team, replace(outline, definition=replace(outline.definition, schema=schema)))
    assert_refused(team, NOT_AS_SAID)


def test_a_layout(team, outline):
    (team.folder / "rows.csv").write_text("n\n1\n")
    team.owner.ok("seal", team.folder / "rows.csv", "--table", "hidden", "--oblivious")
    table = find_table(team.owner, "hidden")
    commit(team, replace(outline, layout=table.outline(table.log.head(team.owner.keys)).layout))
    assert_refused(team, NOT_AS_SAID)


def test_an_exposed_column(team, outline):
    """The owner's next append would encrypt the writer's values under the key of that group."""
    exposure = Exposure((ExposedColumn(0, "equality", "salaries"),), os.urandom(16))
    commit(team, replace(outline, exposure=exposure))
    assert_refused(team, NOT_AS_SAID)
    before = team.owner.objects()
    assert NOT_AS_SAID in team.owner.fails(3, "sql", "INSERT INTO t VALUES (4)")
    assert team.owner.objects() == before


@pytest.mark.parametrize("count", ["rows", "files"])
def test_a_count_that_differs_from_the_entrys(team, outline, count):
    commit(team, outline, **{count: 2})
    assert_refused(team, NOT_AS_SAID)


def test_rows_that_overflow(team, outline):
    files = tuple(replace(file, rows=2**63) for file in outline.files[:2])
    commit(team, replace(outline, files=files), rows=0)
    assert_refused(team, MALFORMED)


def test_parts_that_are_too_long_together(team, outline):
    part = team.table.write(Part())
    commit(team, replace(outline, parts=(part,) * ((256 << 20) // part.size + 1)))
    assert_refused(team, MALFORMED)


@pytest.mark.parametrize("megabytes", [15, 16])
def test_one_part_has_up_to_16_megabytes(team, outline, megabytes):
    file = replace(team.file(99), partition=(bytes(megabytes << 20),))
    outline = replace(outline, parts=(team.table.write(Part((file,))),))
    commit(team, outline, rows=4, files=4)
    if megabytes < 16:
        assert team.reader.numbers() == [*ROWS, 99]
    else:
        assert_refused(team, MALFORMED)


def test_an_outline_that_says_it_is_endless(team, outline):
    draft = team.draft(team.writer.keys)
    reference = replace(draft.body.version.manifest, size=2**64 - 1)
    team.log.append(with_version(draft, manifest=reference), team.writer.keys)
    assert_refused(team, f"{team.table.name_of(reference)} is not what was sealed")


def test_an_outline_given_as_a_part(team, outline):
    reference = team.table.write(outline)
    commit(team, replace(outline, parts=(reference,)))
    assert_refused(team, f"{team.table.name_of(reference)} is not what was sealed")


def test_a_writer_can_hide_its_rows_from_a_filter_by_false_bounds(team, outline):
    file = replace(team.file(99), statistics=(Statistics(nulls=0, minimum=5, maximum=5),))
    commit(team, replace(outline, files=(*outline.files, file)))
    assert team.owner.numbers() == [*ROWS, 99]
    assert team.owner.numbers("t WHERE n = 99") == []


def test_a_reader_cannot_change_a_manifest_whose_key_it_has(team, outline):
    reference = team.head().body.version.manifest
    forgery = team.table.write(
        replace(outline, files=(*outline.files[:2], team.file(99))), reference
    )
    assert forgery.size == reference.size
    assert f"{team.table.name_of(reference)} is not what was sealed" in team.owner.refusal()


# Names outside the table's writes, given the table's folder and the name of another table's file.
OUTSIDE = {
    "another table": lambda folder, name: name,
    "a longer id": lambda folder, name: f"{folder}0/{'0' * 31}/{'0' * 32}",
    "the table's own folder": lambda folder, name: f"{folder}/{'0' * 32}",
    "dots": lambda folder, name: f"{folder}/../{name.split('/', 1)[1]}",
    "dots of an id's length": lambda folder, name: f"{folder}/{'.' * 32}/{'0' * 32}",
}


@pytest.mark.parametrize("place", OUTSIDE)
def test_a_file_outside_the_tables_writes(team, outline, other, place):
    [file] = other.files
    file = renamed(team.file(98), OUTSIDE[place](team.table.folder, file.file.name))
    commit(team, replace(outline, files=(file,)), rows=1, files=1)
    assert "malformed" in team.owner.fails(3, "sql", "SELECT n FROM t")


@pytest.mark.parametrize("where", ["outline", "part", "copy"])
def test_the_owners_vacuum_removes_nothing_outside_the_table(team, outline, other, where):
    [file], inside = other.files, team.file(98)
    listings = {
        "outline": replace(outline, files=(file,)),
        "part": replace(outline, parts=(team.table.write(Part((file,))),)),
        "copy": replace(outline, files=(replace(inside, copy=Copy(file.file)),)),
    }
    commit(team, listings[where])
    assert_refused(team, MALFORMED)
    team.log.append(team.draft(team.writer.keys, outline=outline), team.writer.keys)
    outside = {path for path in team.owner.objects() if team.table.folder not in str(path)}
    team.owner.ok("vacuum", "--purge")
    assert outside <= set(team.owner.objects())
    assert (team.owner.numbers("u"), team.owner.numbers()) == ([7], ROWS)


def test_it_does_remove_what_a_writers_expired_version_names_inside(team, outline):
    inside = team.file(98)
    commit(team, replace(outline, files=(inside,)))
    team.log.append(team.draft(team.writer.keys, outline=outline), team.writer.keys)
    team.owner.ok("vacuum", "--purge")
    assert not (team.store / f"{inside.file.name}.parquet").exists()


def test_a_writer_cannot_backdate_a_version_to_have_the_last_one_vacuumed(team, outline):
    commit(team, replace(outline, files=()), committed_at=1)
    team.owner.ok("vacuum")
    assert (team.owner.numbers(), team.owner.numbers("t VERSION AS OF 3")) == ([], ROWS)


@pytest.mark.parametrize("fault", ["shape", "missing"])
def test_the_owner_can_undo_a_version_that_does_not_open(team, outline, other, fault):
    commit(team, replace(outline, definition=other.definition))
    if fault == "missing":
        shutil.rmtree((team.store / team.table.name_of(team.head().body.version.manifest)).parent)
    team.owner.ok("key", "revoke", "t", "--member", "writer")
    team.owner.ok("sql", "CREATE OR REPLACE TABLE t AS SELECT * FROM t VERSION AS OF 3")
    team.owner.ok("vacuum", "--purge")
    assert team.reader.numbers() == ROWS
    assert team.owner.ok("verify", "t") == "t: ok\n"


def test_statistics_for_more_columns_than_the_table_has(team, outline):
    """Each takes 2 bytes in the store, and 40 times that in every member's memory."""
    file = replace(team.file(99), statistics=(Statistics(),) * 100_000)
    commit(team, replace(outline, parts=(team.table.write(Part((file,))),)), rows=4, files=4)
    assert_refused(team, NOT_AS_SAID)


def test_a_file_that_says_it_is_endless(team, outline):
    file = team.file(99)
    commit(team, replace(outline, files=(replace(file, file=replace(file.file, size=2**62)),)))
    team.owner.fails(3, "sql", "FROM t", "--memory", "256M")
