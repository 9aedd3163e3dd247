"""The documented formats are enough for other software to read a table, given the home."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blake3 import blake3
from pyarrow import csv
from pyarrow.parquet.encryption import create_decryption_properties

from tests.harness import PENGUINS
from tests.sealed_tables import open_table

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
