"""Finds a home's tables, and reads and writes their manifests."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow.parquet.encryption import create_encryption_properties

from tests.sealed_tables.keys import Keys, digest, seal, unseal
from tests.sealed_tables.logs import Log, names_log, names_of
from tests.sealed_tables.messages import (
    Exposure,
    File,
    FileEntry,
    Outline,
    Part,
    Reference,
    ReleasedManifest,
)
from tests.sealed_tables.protobuf import decode, encode, padded, unpadded

_CHUNK = 16 << 10
_MAGIC = {Outline: b"DAVYMAN2", Part: b"DAVYPRT2"}


@dataclass
class SealedFile:
    data: Path
    hashes: Path
    size: int
    root: bytes
    key: bytes
    rows: int


@dataclass
class SealedTable:
    """One version. `manifest` is its outline, or in format 1 the whole of it."""

    manifest: Path
    name: str
    version: int
    files: list[SealedFile]


@dataclass(frozen=True)
class StoredTable:
    """Where a table is: its store, its owner's folder and its id."""

    store: Path
    owner: str
    id: bytes

    @property
    def folder(self):
        return f"{self.owner}/{self.id.hex()}"

    @property
    def log(self):
        return Log(self.store, f"{self.owner}/logs/{self.id.hex()}")

    def name_of(self, reference):
        return f"{self.folder}/{reference.write.hex()}/{reference.id.hex()}.manifest"

    def read(self, kind, reference):
        """Opens an `Outline` or a `Part`."""
        name = self.name_of(reference)
        sealed = (self.store / name).read_bytes()
        assert (len(sealed), digest(sealed)) == (reference.size, reference.digest)
        return decode(kind, unpadded(unseal(_MAGIC[kind], reference.key, name.encode(), sealed)))

    def write(self, message, over=None):
        """Seals an `Outline` or a `Part`, anew or with the name and key of the reference `over`."""
        reference = over or Reference(write=os.urandom(16), id=os.urandom(16), key=os.urandom(32))
        name, plaintext = self.name_of(reference), padded(encode(message), 4096)
        sealed = seal(_MAGIC[type(message)], reference.key, name.encode(), plaintext)
        (self.store / name).parent.mkdir(parents=True, exist_ok=True)
        (self.store / name).write_bytes(sealed)
        return replace(reference, size=len(sealed), digest=digest(sealed))

    def write_file(self, rows, metadata=None, **options):
        """Seals an Arrow table into a new write's folder, and returns its entry."""
        name, key = f"{self.folder}/{os.urandom(16).hex()}/{os.urandom(16).hex()}", os.urandom(32)
        path = self.store / f"{name}.parquet"
        path.parent.mkdir(parents=True)
        encryption = create_encryption_properties(key)
        options |= {"compression": "none", "encryption_properties": encryption}
        with pq.ParquetWriter(path, rows.schema, store_schema=False, **options) as writer:
            writer.write_table(rows)
            writer.add_key_value_metadata(metadata or {})
        data = path.read_bytes()
        chunks = (data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK))
        hashes = b"DAVYHSH1" + b"".join(map(digest, chunks))
        path.with_suffix(".hashes").write_bytes(hashes)
        return FileEntry(File(name, len(data), digest(hashes)), key, len(rows))

    def outline(self, entry):
        return self.read(Outline, entry.body.version.manifest)

    def files(self, outline):
        """Every file entry of a version, in order."""
        parts = [self.read(Part, reference) for reference in outline.parts]
        return tuple(file for listing in (*parts, outline) for file in listing.files)


def find_table(davy, name):
    """The table that the home of `davy` calls `name`: its own, or one that it was invited to."""
    store, keys = Path(davy.env["DAVY_STORE"]), Keys.of(davy.home)
    if stored := _tables(davy).get("invitations", {}).get(name):
        invitation = keys.open_invitation(bytes.fromhex(stored))
        return StoredTable(store, invitation.folder, invitation.table)
    return StoredTable(store, keys.folder, names_of(names_log(store, keys), keys)[name])


def open_table(davy, name):
    """The newest version of a table, with the keys of its files."""
    if pin := _tables(davy)["tables"].get(name):
        return _open_released(davy, pin)
    table = find_table(davy, name)
    head = table.log.head(Keys.of(davy.home))
    outline = table.outline(head)
    assert shape(outline) == head.charter.terms.shape
    manifest = table.store / table.name_of(head.body.version.manifest)
    return SealedTable(manifest, name, head.version, _sealed(table, table.files(outline)))


def shape(outline):
    exposure = outline.exposure and Exposure(outline.exposure.columns)
    return digest(encode(Outline(outline.definition, outline.layout, exposure)))


def _open_released(davy, pin):
    keys = Keys.of(davy.home)
    table = StoredTable(Path(davy.env["DAVY_STORE"]), keys.folder, bytes.fromhex(pin["table"]))
    path = table.store / table.folder / "manifests" / pin["manifest"]
    sealed = path.read_bytes()
    assert digest(sealed).hex() == pin["digest"]
    table_keys = (each.derive(b"table key", table.id) for each in keys.newest_first())
    [plaintext] = filter(None, (unseal(b"DAVYMAN1", key, table.id, sealed) for key in table_keys))
    manifest = decode(ReleasedManifest, unpadded(plaintext))
    return SealedTable(path, manifest.name, manifest.version, _sealed(table, manifest.files))


def _tables(davy):
    return json.loads((davy.home / "tables.json").read_text())


def _sealed(table, entries):
    def sealed(entry):
        paths = (table.store / f"{entry.file.name}.{suffix}" for suffix in ("parquet", "hashes"))
        return SealedFile(*paths, entry.file.size, entry.file.root, entry.key, entry.rows)

    return list(map(sealed, entries))
