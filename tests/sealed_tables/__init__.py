"""Reads and writes the stored formats by `docs/formats.md` alone, with none of Davy's code."""

from tests.sealed_tables.keys import Keys, derive, signing_key
from tests.sealed_tables.logs import Charter, Entry, Log, names_log, names_of
from tests.sealed_tables.protobuf import decode_message
from tests.sealed_tables.tables import SealedFile, SealedTable, StoredTable, find_table, open_table

__all__ = [
    "Charter",
    "Entry",
    "Keys",
    "Log",
    "SealedFile",
    "SealedTable",
    "StoredTable",
    "decode_message",
    "derive",
    "find_table",
    "names_log",
    "names_of",
    "open_table",
    "signing_key",
]
