"""No value, name, SQL text or key is in the store, the host's hands or the log."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.hostile import Adversary
from tests.hostile.wire import Kind
from tests.sealed_tables import open_table

TABLE, COPY = "table_xqzjvkwt", "copy_hfgmbrpy"
COLUMN, ALIAS = "column_wzkqjxvn", "alias_pdlcyugb"
VALUE, LITERAL = "value_jvxkqzwm", "literal_btrnhsfo"
NUMBER = 0x1DEA_5EED_C0DE_F00D
MARKERS = [
    *(word.encode() for word in (TABLE, COPY, COLUMN, ALIAS, VALUE, LITERAL, str(NUMBER))),
    NUMBER.to_bytes(8, "little"),
]

GROUPS = f"""
    SELECT {COLUMN}, max(n) AS {ALIAS} FROM {TABLE} WHERE {COLUMN} <> '{LITERAL}' GROUP BY {COLUMN}
"""
# When cut, it fails after a shuffle.
FAILING = f"SELECT CAST({COLUMN} AS INT) + {ALIAS} FROM ({GROUPS}) AS g"

uncut_and_cut = pytest.mark.parametrize("partitions", [1, 3], ids=["uncut", "cut"])


class Watcher(Adversary):
    """Keeps every object that the store holds after any task."""

    def __init__(self, davy):
        self.davy, self.objects = davy, {}

    def attempt(self, host, order):
        state = host.run(order)
        self.look()
        return state

    def look(self):
        self.objects.update({path: path.read_bytes() for path in self.davy.objects()})


@pytest.fixture
def watched(davy, kit, tmp_path):
    plain = tmp_path / "plain.parquet"
    rows = {COLUMN: [f"{VALUE}{i % 5000}" for i in range(20_000)], "n": [NUMBER] * 20_000}
    pq.write_table(pa.table(rows), plain, compression="lz4")
    assert {COLUMN.encode(), VALUE.encode(), MARKERS[-1]} <= set(found(plain.read_bytes()))
    davy.ok("seal", plain, "--table", TABLE)
    kit.adversary = Watcher(davy)
    return davy


def found(data, markers=MARKERS):
    return [marker for marker in markers if marker in data]


def keys(davy):
    tables = [open_table(davy, name) for name in davy.ok("tables").split()]
    file_keys = [file.key for table in tables for file in table.files]
    return [*file_keys, (davy.home / "root.key").read_bytes()[8:40]]


def assert_nothing_shows(davy, kit, partitions):
    watcher = kit.adversary
    watcher.look()
    folders = {path.parent.name for path in watcher.objects}
    assert "names" in folders
    assert any(path.suffix == ".manifest" for path in watcher.objects)
    assert any(path.name == "job" for path in watcher.objects)
    assert partitions == 1 or {"picks", "outputs"} <= folders
    assert {Kind.GRANT, Kind.READ, Kind.DATA} <= {frame.kind for frame in kit.frames}

    markers = [*MARKERS, *keys(davy)]
    for path, data in watcher.objects.items():
        assert not found(bytes(path.relative_to(davy.store)) + data, markers), path
    assert not found(kit.transcript(), markers)


@uncut_and_cut
def test_a_query_that_succeeds(watched, kit, partitions):
    rows = watched.rows(GROUPS, "--partitions", partitions, env=kit.env)
    assert len(rows) == 5000
    assert {COLUMN: f"{VALUE}7", ALIAS: NUMBER} in rows
    assert_nothing_shows(watched, kit, partitions)


@uncut_and_cut
def test_a_query_whose_error_quotes_a_value(watched, kit, partitions):
    assert VALUE in watched.fails(1, "sql", FAILING, "--partitions", partitions, env=kit.env)
    assert Kind.FAILED in {frame.kind for frame in kit.frames}
    assert_nothing_shows(watched, kit, partitions)


@uncut_and_cut
def test_a_query_that_writes_a_table(watched, kit, partitions):
    watched.ok("sql", f"CREATE TABLE {COPY} AS {GROUPS}", "--partitions", partitions, env=kit.env)
    assert watched.rows(f"SELECT count(*) AS n FROM {COPY}") == [{"n": 5000}]
    assert_nothing_shows(watched, kit, partitions)


def test_failures_look_alike_to_the_host(watched, kit):
    causes = [FAILING, f"SELECT n / (n - n) FROM {TABLE}"]
    messages = {watched.fails(1, "sql", query, env=kit.env) for query in causes}
    assert len(set(map(len, messages))) == 2
    first, second = (len(frame.payload) for frame in kit.frames if frame.kind == Kind.FAILED)
    assert first == second


@pytest.mark.parametrize("options", [["--partitions", 3], ["--reuse"], ["--no-enclave"]])
def test_the_log_has_no_secret(watched, options):
    log = ""
    for query in (GROUPS, GROUPS, f"CREATE TABLE {COPY} AS {GROUPS}", FAILING):
        done = watched.run("sql", query, "--verbose", *options)
        assert done.returncode == (query == FAILING)
        # A failure's message comes last, and is for the user's eyes.
        events, _, message = done.stderr.partition("Error: ")
        assert (VALUE in message) == (query == FAILING)
        log += events
    assert 'planned mode="' in log
    assert ("job ended" in log) == ("davy_host" in log) == (options != ["--no-enclave"])
    secrets = [form.encode() for key in keys(watched) for form in (key.hex(), str(list(key)))]
    assert not found(log.encode(), [*MARKERS, b"SELECT", *secrets])


def test_there_is_no_log_unless_it_is_asked_for(watched):
    assert watched.run("sql", GROUPS).stderr == ""
    assert "job started" in watched.run("sql", GROUPS, env={"DAVY_LOG": "1"}).stderr
