"""Whatever the store does to an entry, the answer stays right, and there is a warning."""

import pytest

from tests.hostile.reuse import MOVES
from tests.reuse import ask, colleague, entries, hits

AGAIN = "computed again"
LARGEST, LEAST = "SELECT max(v) FROM t", "SELECT min(v) FROM t"


def written_by(davy, work):
    """The entries that `work` adds: a part, then a query."""
    before = set(entries(davy))
    work()
    return sorted(set(entries(davy)) - before)


@pytest.mark.parametrize("move", MOVES)
def test_a_changed_entry_is_computed_again_and_replaced(spark, davy, move):
    others = written_by(davy, lambda: ask(spark, LEAST))
    for entry, other in zip(written_by(davy, lambda: ask(spark, LARGEST)), others, strict=True):
        MOVES[move](entry, other.read_bytes())
    rows, reused = ask(spark, LARGEST, AGAIN)
    assert (rows, reused["hits"], hits(spark, LARGEST)) == ([(29,)], 0, 1)


@pytest.mark.parametrize("move", MOVES)
def test_a_changed_earlier_result_is_not_merged(spark, davy, move):
    other, _ = written_by(davy, lambda: ask(spark, LEAST))
    part, _ = written_by(davy, lambda: ask(spark, LARGEST))
    spark.sql("INSERT INTO t VALUES (0, 5)")
    MOVES[move](part, other.read_bytes())
    rows, reused = ask(spark, LARGEST, None if move == "remove" else AGAIN)
    assert (rows, reused["hits"]) == ([(29,)], 0)


@pytest.mark.parametrize(
    ("change", "largest"), [("DELETE FROM t WHERE v > 9", 9), ("INSERT INTO t VALUES (0, 99)", 99)]
)
def test_an_earlier_versions_entry_cannot_be_replayed(spark, davy, change, largest):
    old = {entry: entry.read_bytes() for entry in written_by(davy, lambda: ask(spark, LARGEST))}
    spark.sql(change)
    for entry, content in old.items():
        entry.write_bytes(content)
    new = written_by(davy, lambda: ask(spark, LARGEST))
    assert ask(spark, LARGEST)[0] == [(largest,)]
    for entry, content in zip(new, old.values(), strict=True):
        entry.write_bytes(content)
    assert ask(spark, LARGEST, AGAIN)[0] == [(largest,)]


def test_a_colleague_who_has_the_keys_cannot_write_in_the_owners_name(spark, davy):
    with colleague(davy, "t").session(reuse=True) as other:
        theirs = written_by(davy, lambda: ask(other, "SELECT max(v) FROM theirs"))
    for entry, forged in zip(written_by(davy, lambda: ask(spark, LARGEST)), theirs, strict=True):
        entry.write_bytes(forged.read_bytes())
    assert ask(spark, LARGEST, "not authentic")[1]["hits"] == 0


def test_a_store_that_takes_no_entry_fails_no_query(spark, davy):
    (owner,) = (folder for folder in davy.store.iterdir() if folder.name != "jobs")
    (owner / "reuse").write_text("in the way")
    done = davy.run("sql", LARGEST, "--reuse", "--format", "csv", env={"PYTHONWARNINGS": "error"})
    assert (done.returncode, done.stdout.split()[1]) == (0, "29")
    assert done.stderr.startswith("Warning: a result could not be kept")
    assert davy.ok("reuse", "list") == ""


def test_an_entry_shows_no_value_or_name_and_equal_tables_have_no_tag_in_common(spark, davy):
    spark.sql("CREATE TABLE secret_table AS SELECT 'secret value' AS secret_column")
    spark.sql("CREATE TABLE twin AS SELECT 'secret value' AS secret_column")
    assert [hits(spark, f"SELECT DISTINCT * FROM {t}") for t in ("secret_table", "twin")] == [0, 0]
    kept = [*entries(davy), *(file for file in davy.home.rglob("reuse/**/*") if file.is_file())]
    assert len(kept) > 8
    assert not any(b"secret" in file.name.encode() + file.read_bytes() for file in kept)
