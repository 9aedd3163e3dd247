"""The documented formats are enough for other software to read a table, given the home."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blake3 import blake3
from pyarrow import csv
from pyarrow.parquet.encryption import create_decryption_properties

from tests.formats.kit import MIGRATE, copy_of
from tests.harness import PENGUINS
from tests.sealed_tables import Keys, find_table, open_table
from tests.sealed_tables.keys import unseal, verify
from tests.sealed_tables.messages import Head
from tests.sealed_tables.protobuf import decode, unpadded

CHUNK = 16 << 10


def read(file, key):
    return pq.read_table(file.data, decryption_properties=create_decryption_properties(key))


def test_pyarrow_opens_a_sealed_file_with_its_key(penguins):
    table = open_table(penguins, "penguins")
    [file] = table.files
    assert (table.name, table.version, file.rows) == ("penguins", 1, 344)
    plain = csv.read_csv(PENGUINS, convert_options=csv.ConvertOptions(strings_can_be_null=True))
    assert read(file, file.key).to_pylist() == plain.to_pylist()


def test_pyarrow_opens_a_file_that_an_enclave_wrote(penguins):
    penguins.ok("sql", "CREATE TABLE heavy AS SELECT sex FROM penguins WHERE body_mass_g > 6000")
    [file] = open_table(penguins, "heavy").files
    assert read(file, file.key).to_pylist() == [{"sex": "male"}] * 2


def test_a_file_opens_with_no_other_key(penguins):
    penguins.ok("seal", PENGUINS, "--table", "penguins", "--null", "NA", "--mode", "append")
    first, second = open_table(penguins, "penguins").files
    with pytest.raises(OSError, match="encrypted"):
        pq.read_table(first.data)
    with pytest.raises(OSError, match="decrypt"):
        read(first, second.key)


def test_the_manifest_commits_to_every_chunk(davy, tmp_path):
    pq.write_table(pa.table({"n": range(50_000)}), tmp_path / "numbers.parquet")
    davy.ok("seal", tmp_path / "numbers.parquet", "--table", "numbers")
    [file] = open_table(davy, "numbers").files
    data = file.data.read_bytes()
    hashes = [blake3(data[at : at + CHUNK]).digest() for at in range(0, len(data), CHUNK)]
    assert len(hashes) > 1
    assert len(data) == file.size
    assert file.hashes.read_bytes() == b"DAVYHSH1" + b"".join(hashes)
    assert blake3(file.hashes.read_bytes()).digest() == file.root


def test_statistics_bound_each_type_as_documented(davy):
    rows = f"(-2, true, -1.5D, 'ab', -1BD), (7, true, 0D, '{'z' * 40}', 2BD)"
    columns = "i, b, d, s, CAST(m AS DECIMAL(30, 1)) AS m, CAST(NULL AS STRING) AS e"
    davy.ok("sql", f"CREATE TABLE t AS SELECT {columns} FROM VALUES {rows} AS v(i, b, d, s, m)")
    table = find_table(davy, "t")
    [file] = table.outline(table.log.head(Keys.of(davy.home))).files
    integers, *others, empty = file.statistics
    assert (integers.nulls, integers.minimum, integers.maximum) == (0, -2, 7)
    assert [column.bounds for column in others] == [
        b"\1\1",
        struct.pack(">dd", -1.5, 0),
        b"ab".ljust(31, b"\0") + b"\2" + b"z" * 31 + b"\x20",
        b"".join(tenths.to_bytes(16, "big", signed=True) for tenths in (-10, 20)),
    ]
    assert (empty.nulls, empty.bounds[:32] > empty.bounds[32:]) == (2, True)


def test_format_1_and_its_migration_are_as_documented(tmp_path):
    davy = copy_of("1", tmp_path)
    before, keys = open_table(davy, "kinds"), Keys.of(davy.home)
    assert [len(read(file, file.key)) for file in before.files] == [f.rows for f in before.files]
    davy.ok(*MIGRATE)
    after, table = open_table(davy, "kinds"), find_table(davy, "kinds")
    assert (after.version, after.files) == (before.version, before.files)

    table_key, charter = keys.derive(b"table key", table.id), table.log.read(0, keys).charter
    info = table.log.bound(b"DAVYEPK2", keys.signer)
    assert unseal(b"DAVYEPK1", table_key, info, charter.text.released_wrap) == charter.epoch
    marker = (davy.store / keys.folder / "heads" / table.id.hex()).read_bytes()
    verify(keys.signer, marker[-64:], marker[:-64] + table.id)
    head = decode(Head, unpadded(unseal(b"DAVYHED2", table_key, table.id, marker[:-64])))
    assert head.manifest == charter.terms.released.manifest
    assert head.manifest.digest == blake3(before.manifest.read_bytes()).digest()
