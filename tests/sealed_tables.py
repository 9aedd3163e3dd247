"""Opens a home's tables by `docs/formats.md` alone, with none of Davy's code."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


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
    manifest: Path
    name: str
    version: int
    files: list[SealedFile]


def open_table(davy, name):
    """The version of the table `name` that the home of `davy` has pinned."""
    pin = json.loads((davy.home / "tables.json").read_text())["tables"][name]
    table = bytes.fromhex(pin["table"])
    folder = derive(davy.home, b"store folder")[:16].hex()
    manifest = davy.store / folder / pin["table"] / "manifests" / pin["manifest"]

    sealed = manifest.read_bytes()
    assert blake3(sealed).hexdigest() == pin["digest"]
    magic, salt, ciphertext = sealed[:8], sealed[8:40], sealed[40:]
    assert magic == b"DAVYMAN1"
    key = HKDF(SHA256(), 32, salt, magic + table).derive(derive(davy.home, b"table key", table))
    padded = iter(AESGCM(key).decrypt(bytes(12), ciphertext, magic + salt))
    fields = decode_message(bytes(next(padded) for _ in range(_varint(padded))))
    files = [_file(davy.store, decode_message(entry)) for entry in fields[6]]
    return SealedTable(manifest, fields[1][0].decode(), fields[2][0], files)


def signing_key(home):
    return Ed25519PrivateKey.from_private_bytes(derive(home, b"signing key"))


def _file(store, entry):
    reference = decode_message(entry[1][0])
    name, size, root = reference[1][0].decode(), reference[2][0], reference[3][0]
    paths = store / f"{name}.parquet", store / f"{name}.hashes"
    return SealedFile(*paths, size, root, key=entry[2][0], rows=entry[3][0])


def derive(home, label, context=b""):
    stored = (home / "root.key").read_bytes()
    assert stored.startswith(b"DAVYKEY1")
    return HKDF(SHA256(), 32, b"davy 1", label + b"\0" + context).derive(stored[8:40])


def decode_message(message):
    """The values of a Protocol Buffers message that holds only integers and bytes, by number."""
    fields, rest = defaultdict(list), iter(message)
    while tag := _varint(rest):
        value = _varint(rest)
        if tag & 7 == 2:
            value = bytes(next(rest) for _ in range(value))
        fields[tag >> 3].append(value)
    return fields


def _varint(data):
    value = 0
    for place, byte in enumerate(data):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return value
