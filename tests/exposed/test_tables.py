"""Declaring exposed columns, what their copies hold, and their life with the table."""

import json
from subprocess import PIPE

import pyarrow as pa
import pytest
from blake3 import blake3
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pyarrow import parquet

from davy import QueryError
from davy.sql.functions import udf
from tests.exposed import tables
from tests.harness import Davy, wait_for
from tests.sealed_tables import derive, open_table

ROWS = pa.table({"size": [3, -1, 3, None], "colour": ["teal", "plum", "teal", "sand"]})
EXPOSE = ("--expose=size=order", "--expose=colour=equality:colours")


@pytest.fixture
def exposed(davy):
    tables.seal(davy, "things", ROWS, *EXPOSE)
    return davy


def ciphertexts(paths):
    files = [parquet.read_table(path) for path in paths]
    return {value for file in files for column in file.columns[1:] for value in column.to_pylist()}


def test_nothing_is_exposed_by_default(davy):
    assert "exposed by" not in tables.seal(davy, "things", ROWS)
    assert tables.copies(davy) == []


def test_exposing_says_what_it_shows(davy):
    told = tables.seal(
        davy, "staff", tables.employees(), "--expose=ID=order", "--expose=remote=equality"
    )
    for text in (told, davy.ok("describe", "staff"), davy.ok("explain", "SELECT id FROM staff")):
        assert "id is exposed by order: the host sees" in text
        assert "Warning: remote has only 2 different values" in text
        assert "Warning: id" not in text


def test_a_copy_has_no_plain_name_or_value_and_a_key_for_each_column(davy):
    rows = ROWS.append_column("shade", ROWS["colour"]).append_column("secret", ROWS["colour"])
    for table in ("things", "others"):
        tables.seal(davy, table, rows, "--expose=colour=equality", "--expose=shade=equality")
    for path in davy.objects():
        assert not any(word in path.read_bytes() for word in (b"teal", b"colour", b"things"))
    assert parquet.read_schema(tables.copies(davy)[0]).names == ["r", "c0", "c1"]
    assert len(ciphertexts(tables.copies(davy))) == 2 * 2 * 3


def test_ciphertexts_are_as_the_formats_page_says(davy):
    tables.seal(davy, "things", ROWS, "--expose=size=order:sizes", EXPOSE[1])
    [copy] = map(parquet.read_table, tables.copies(davy))
    assert copy["r"].to_pylist() == [0, 1, 2, 3]

    key = derive(davy.home, b"column key", b"equality string/0 group colours")
    siv = AESSIV(blake3(key=key).digest(64))
    assert copy["c1"][1].as_py() == siv.encrypt(b"plum\x80".ljust(16, b"\0"), None)

    key = derive(davy.home, b"column key", b"order integer/8 group sizes")
    prf, bits = Cipher(algorithms.AES(key), modes.ECB()).encryptor(), f"{2**63 + 3:064b}"
    blocks = [int(f"{bits[:at]}1".ljust(128, "0"), 2).to_bytes(16, "big") for at in range(64)]
    pads = [int.from_bytes(prf.update(block)[:8], "little") % 255 for block in blocks]
    assert list(copy["c0"][0].as_py()) == [p + int(b) for p, b in zip(pads, bits, strict=True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--expose=size", "not like COLUMN=equality"),
        ("--expose=size=sum", "use equality or order"),
        ("--expose=size=order:", "not a valid name for a group"),
        ("--expose=weight=order", "there is no column weight"),
        ("--expose=colour=order", "order is for integers, decimals, dates and timestamps"),
        ("--expose=size=order --expose=size=equality", "exposed in two ways"),
        ("--expose=size=order --oblivious", "an oblivious table cannot expose"),
        ("--expose-file=missing.toml", "cannot read missing.toml"),
        ("--expose-file=other.toml", "has no section [things]"),
        ("--expose-file=broken.toml", "line 2"),
    ],
)
def test_a_bad_declaration_is_refused_and_leaves_nothing(davy, options, message):
    parquet.write_table(ROWS, davy.folder / "rows.parquet")
    (davy.folder / "other.toml").write_text('[other]\nsize = "order"\n')
    (davy.folder / "broken.toml").write_text("[things]\nsize = 1\n")
    command = ["seal", "rows.parquet", "--table=things", *options.split()]
    assert message in davy.fails(1, *command, cwd=davy.folder)
    assert davy.objects() == []


def test_python_exposes_what_enclaves_write(exposed, spark, capsys):
    file = exposed.folder / "exposed.toml"
    file.write_bytes(b'\xef\xbb\xbf[Again]\r\ncolour = "equality:colours"\r\n')
    [first] = tables.copies(exposed)
    spark.table("things").write.saveAsTable("again", expose="size=equality", exposeFile=str(file))
    told = capsys.readouterr().err
    assert "size is exposed by equality" in told
    assert "group colours" in told
    [second] = set(tables.copies(exposed)) - {first}
    assert parquet.read_table(first)["c1"] == parquet.read_table(second)["c1"]


def test_only_an_overwrite_changes_what_is_exposed(exposed):
    command = ["seal", exposed.folder / "rows.parquet", "--table=things"]
    for other in ("--expose=size=equality", EXPOSE[0]):
        assert "only an overwrite" in exposed.fails(1, *command, "--mode=append", other)
    exposed.ok(*command, "--mode=append", *reversed(EXPOSE))
    exposed.ok(*command, "--mode=overwrite")
    exposed.ok("vacuum", "--purge")
    assert tables.copies(exposed) == []


def test_copies_follow_the_table(exposed, spark_cluster):
    """Spark's counts are checked after each change, and so is which ciphertexts are new."""
    settings = {"runner": spark_cluster.connect_url, "trust_host": True, "no_enclave": True}
    query = "SELECT colour, count(*) FROM things WHERE size > 0 GROUP BY colour"

    def changed(change, teal):
        before = tables.copies(exposed)
        old = ciphertexts(before)
        change()
        new = ciphertexts(set(tables.copies(exposed)) - set(before)) - old - {None}
        exposed.ok("vacuum", "--purge")
        with exposed.session(**settings) as session:
            assert list(map(tuple, session.sql(query).collect())) == [("teal", teal)]
            assert not tables.report(session)["verified"]
        return len(new)

    def append():
        tables.seal(exposed, "things", ROWS, "--mode=append")

    assert changed(append, 4) == 0
    assert changed(lambda: exposed.ok("sql", "INSERT INTO things VALUES (7, 'teal')"), 5) == 1
    # The group keeps its key, and the other column does not.
    assert (
        changed(lambda: exposed.ok("sql", "DELETE FROM things WHERE size = 7", "--no-enclave"), 4)
        == 2
    )
    exposed.ok("key", "rotate")
    assert changed(append, 6) == 5
    exposed.ok("key", "rotate")
    assert changed(lambda: exposed.ok("key", "reencrypt", "things"), 6) == 5
    assert len(ciphertexts(tables.copies(exposed)) - {None}) == 5
    exposed.ok("verify")
    exposed.ok("drop", "things")
    assert exposed.objects() == exposed.entries()


def test_appends_that_race_give_each_row_its_own_id(exposed):
    command = ["seal", "-", "--table=things", "--mode=append"]
    with exposed.start(*command, stdin=PIPE) as slow:
        wait_for(lambda: list((exposed.home / "claims").iterdir()))
        tables.seal(exposed, "things", ROWS, "--mode=append")
        _, told = slow.communicate("size,colour\n9,rose\n")
        assert slow.returncode == 0, told
    ids = [parquet.read_table(path)["r"].to_pylist() for path in tables.copies(exposed)]
    assert sorted(ids) == [[0, 1, 2, 3], [4, 5, 6, 7], [8]]


@pytest.mark.parametrize(
    "change", [["key", "reencrypt", "things"], ["sql", "DELETE FROM things WHERE size = -1"]]
)
def test_an_append_that_races_new_keys_does_not_bring_back_the_old(exposed, change):
    def sizes():
        exposed.ok("vacuum", "--purge")
        return {
            n for path in tables.copies(exposed) for n in parquet.read_table(path)[1].to_pylist()
        }

    old = sizes()
    with exposed.start("seal", "-", "--table=things", "--mode=append", stdin=PIPE) as slow:
        wait_for(lambda: list((exposed.home / "claims").iterdir()))
        exposed.ok(*change)
        _, told = slow.communicate("size,colour\n3,rose\n")
        assert slow.returncode == 0, told
    new = sizes()
    assert new & old == {None}
    assert len(new) == len(exposed.rows("SELECT DISTINCT size FROM things"))


@pytest.mark.parametrize("damage", ["remove", "empty", "overwrite"])
def test_a_damaged_copy_is_an_integrity_failure(exposed, spark_cluster, damage):
    tables.seal(exposed, "things", ROWS, "--mode=append")
    copy = tables.copies(exposed)[0]
    if damage == "remove":
        copy.unlink()
    else:
        copy.write_bytes(bytes(0 if damage == "empty" else copy.stat().st_size))
    query = "SELECT count(*) n FROM things WHERE size = 3"
    exposed.fails(3, "sql", query, "--runner", spark_cluster.connect_url, "--trust-host")
    assert exposed.run("verify").returncode == 3
    assert exposed.rows(query) == [{"n": 4}]


def test_a_colleague_uses_no_key_of_their_own_on_a_shared_table(exposed, tmp_path):
    colleague, invitation = Davy(tmp_path / "colleague"), tmp_path / "invitation"
    colleague.env["DAVY_STORE"] = exposed.store
    keys = [each.ok("key", "show").strip() for each in (exposed, colleague)]
    exposed.ok(
        "key", "share", "things", "--with", keys[1], "--output", invitation, "--reveal-groups"
    )
    colleague.ok("key", "accept", invitation, "--from", keys[0])
    command = ["explain", "SELECT count(*) FROM things WHERE colour = 'teal'"]
    command += ["--runner=spark:local", "--trust-host"]
    assert "Spark query" in exposed.ok(*command)
    assert "Spark query" not in colleague.ok(*command)


def test_a_table_with_exposed_columns_is_not_offered(exposed):
    output = ["--output", exposed.folder / "offer"]
    assert "without --expose" in exposed.fails(1, "job", "offer", "things", "--show=*", *output)


def test_a_decimal_with_more_digits_than_its_type_is_not_cut_off(davy):
    wide = pa.array([10**6], pa.int32()).cast(pa.decimal128(19, 0))
    with pa.ipc.new_file(davy.folder / "wide.arrow", pa.schema({"n": pa.decimal128(3)})) as file:
        file.write(pa.table({"n": wide.view(pa.decimal128(3))}))
    command = ["seal", davy.folder / "wide.arrow", "--table=t", "--expose=n=order"]
    assert "precision 3" in davy.fails(1, *command)


def test_with_no_spark_the_answer_is_verified(exposed):
    report = exposed.folder / "report.json"
    exposed.ok("sql", "SELECT * FROM things WHERE size = 3", "--trust-host", "--report", report)
    assert json.loads(report.read_text())["verified"] is True


def test_the_client_checks_sealed_files_as_an_enclave_does(exposed):
    [sealed] = open_table(exposed, "things").files
    data = bytearray(sealed.data.read_bytes())
    data[10] ^= 1
    sealed.data.write_bytes(data)
    exposed.fails(3, "sql", "SELECT * FROM things", "--no-enclave")


def test_what_needs_an_enclave_is_refused_without_one(exposed):
    with exposed.session(no_enclave=True) as session, pytest.raises(QueryError, match="own code"):
        session.table("things").select(udf(lambda size: size, "long")("size")).collect()
    assert "cannot be combined" in exposed.fails(
        1, "sql", "SELECT 1", "--oblivious", "--no-enclave"
    )
