"""The manual's messages. Each field's number is its place in its class."""

from dataclasses import dataclass

from tests.sealed_tables.protobuf import Zigzag

message = dataclass(frozen=True)


@message
class File:
    name: str = ""
    size: int = 0
    root: bytes = b""


@message
class Statistics:
    nulls: int | None = None
    minimum: Zigzag | None = None
    maximum: Zigzag | None = None
    stored_bytes: int = 0
    bounds: bytes = b""


@message
class Copy:
    file: File | None = None
    first_row: int = 0
    salt: bytes = b""
    distinct: tuple[int, ...] = ()


@message
class FileEntry:
    file: File | None = None
    key: bytes = b""
    rows: int = 0
    statistics: tuple[Statistics, ...] = ()
    copy: Copy | None = None
    schema: int = 0
    partition: tuple[bytes, ...] = ()


@message
class Schema:
    number: int = 0
    arrow: bytes = b""
    column_ids: tuple[int, ...] = ()


@message
class Definition:
    schema: Schema | None = None
    earlier_schemas: tuple[Schema, ...] = ()
    last_column_id: int = 0
    rules: tuple[bytes, ...] = ()


@message
class ExposedColumn:
    place: int = 0
    scheme: str = ""
    group: str = ""


@message
class Exposure:
    columns: tuple[ExposedColumn, ...] = ()
    salt: bytes = b""
    secret: int = 0


@message
class Source:
    table: bytes = b""
    version: int = 0


@message
class Reference:
    write: bytes = b""
    id: bytes = b""
    size: int = 0
    digest: bytes = b""
    key: bytes = b""


@message
class Outline:
    definition: Definition | None = None
    layout: bytes | None = None
    exposure: Exposure | None = None
    sources: tuple[Source, ...] = ()
    transactions: tuple[bytes, ...] = ()
    parts: tuple[Reference, ...] = ()
    files: tuple[FileEntry, ...] = ()


@message
class Part:
    files: tuple[FileEntry, ...] = ()


@message
class Parent:
    write: bytes = b""
    size: int = 0
    digest: bytes = b""


@message
class ReleasedManifest:
    name: str = ""
    version: int = 0
    parent: Parent | None = None
    committed_at: int = 0
    schema: bytes = b""
    files: tuple[FileEntry, ...] = ()
    operation: str = ""
    layout: bytes | None = None
    exposure: Exposure | None = None


@message
class Head:
    name: str = ""
    version: int = 0
    manifest: Parent | None = None
    oldest: int = 0
    written_at: int = 0


@message
class Link:
    entry: int = 0
    hash: bytes = b""


@message
class Header:
    number: int = 0
    version: int = 0
    links: tuple[Link, ...] = ()
    charter: bytes = b""


@message
class Version:
    manifest: Reference | None = None
    committed_at: int = 0
    operation: str = ""
    rows: int = 0
    files: int = 0
    author: bytes = b""
    author_name: str = ""


@message
class Naming:
    name: str = ""
    table: bytes = b""


@message
class Body:
    signer: bytes = b""
    version: Version | None = None
    names: tuple[Naming, ...] = ()
    abandoned: tuple[bytes, ...] = ()
    last_abandoning: int = 0


@message
class SignedCharter:
    text: bytes = b""
    signature: bytes = b""
    handovers: bytes = b""


@message
class Text:
    owner: bytes = b""
    serial: int = 0
    made_at: int = 0
    links: tuple[Link, ...] = ()
    wraps: tuple[bytes, ...] = ()
    released_wrap: bytes = b""
    terms: bytes = b""
    is_dropped: bool = False


@message
class Member:
    key: bytes = b""
    name: str = ""
    writes: bool = False
    from_version: int = 0
    reveals_groups: bool = False
    granted_at: int = 0


@message
class Released:
    version: int = 0
    manifest: Parent | None = None


@message
class Terms:
    owner: bytes = b""
    signed_at: int = 0
    members: tuple[Member, ...] = ()
    oldest: int = 0
    shape: bytes = b""
    released: Released | None = None
    has_released_readers: bool = False
    owners_record: bytes = b""


@message
class Invitation:
    folder: str = ""
    table: bytes = b""
    table_keys: tuple[bytes, ...] = ()
    head: bytes = b""
    name: str = ""
    entry: bytes = b""
    epochs: tuple[bytes, ...] = ()
    retired: tuple[bytes, ...] = ()
