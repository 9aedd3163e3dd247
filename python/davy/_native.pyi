"""The Rust client. Every call releases the GIL and stops on Ctrl-C."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import pyarrow as pa

__version__: str

_Mode: TypeAlias = Literal["error", "append", "overwrite", "ignore"]

class DavyError(Exception):
    """The base of Davy's errors. The message gives the cause and the remedy."""

class QueryError(DavyError):
    """Bad input, a failed query, or something that is not supported."""

class StoreError(DavyError):
    """The home, the store, a host or the runner could not do its work."""

class IntegrityError(DavyError):
    """Something from an untrusted part was damaged, missing or out of place."""

class AttestationError(DavyError):
    """An enclave did not prove an identity that the policy accepts."""

class CsvOptions:
    """How to read CSV. With `schema` (DDL) and `header=None`, a first row is skipped if it
    holds the columns' names. `spark_rules` infers types as Spark does (007 is the number 7)."""

    def __init__(
        self,
        *,
        schema: str | None = None,
        header: bool | None = None,
        infer: bool = True,
        separator: str = ",",
        null: str | None = None,
        spark_rules: bool = False,
    ) -> None: ...

class Table:
    """One version of a sealed table."""

    name: str
    version: int
    rows: int
    files: int
    bytes: int
    columns: list[tuple[str, str]]
    """Each column's name and Spark type, such as `("year", "int")`."""

class Session:
    """A home, a store and the enclaves that this client keeps between queries."""

    def __init__(
        self,
        *,
        home: str,
        store: str,
        host: str,
        enclave: str,
    ) -> None:
        """`host` is the `davy-host` to start here; `enclave` is the binary to expect."""

    def configure(
        self,
        *,
        runner: Sequence[str] | None = None,
        enclaves: int = 1,
        partitions: int | None = None,
        policy: str | None = None,
        allow_simulated: bool = False,
        progress: Callable[[int, int, int], None] | None = None,
    ) -> None:
        """Set how later jobs run. `runner` is the command that starts a runner, or None for this
        machine. `progress(stage, finished, tasks)` is called from another thread."""

    @property
    def store(self) -> str:
        """The store's absolute path or URL."""

    @property
    def owner(self) -> str:
        """The owner's public key, in hexadecimal."""

    def sql(self, text: str) -> Frame:
        """Plan a query. A command (`DROP TABLE`, `INSERT`, ...) runs now and has no columns."""

    def explain(self, text: str) -> str:
        """The stages of a query, and what the host sees of each. Runs nothing."""

    def table(self, name: str) -> Frame: ...
    def seal(
        self, paths: Sequence[str], table: str, mode: _Mode, csv: CsvOptions
    ) -> Table:
        """Seal CSV (plain or gzip) or Parquet files, told apart by their first bytes."""

    def read_csv(self, paths: Sequence[str], csv: CsvOptions) -> Frame:
        """Seal files into a temporary table."""

    def read_parquet(self, paths: Sequence[str]) -> Frame: ...
    def read_arrow(self, table: pa.Table) -> Frame: ...
    def tables(self) -> list[str]: ...
    def views(self) -> list[str]: ...
    def describe(self, name: str) -> Table: ...
    def drop(self, name: str) -> None: ...
    def drop_view(self, name: str) -> bool: ...
    def last_report(self) -> str | None:
        """The report of the latest job, as JSON."""

    def close(self) -> None:
        """Stop the enclaves and remove temporary tables. Safe to call twice."""

class Frame:
    """A planned query. It reads each table's current version whenever it runs."""

    columns: list[tuple[str, str]]
    """Each column's name and Spark type."""

    def limit(self, rows: int) -> Frame: ...
    def count(self) -> Frame:
        """A query whose one row and column is this query's row count."""

    def run(self) -> Rows: ...
    def save(self, table: str, mode: _Mode) -> None:
        """Have the enclaves write the rows as a table."""

    def cached(self) -> Frame:
        """Have the enclaves write the rows as a temporary table, and read that."""

    def create_view(self, name: str, replace: bool) -> None: ...
    def explain(self) -> str: ...

class Rows:
    """A checked result."""

    def __len__(self) -> int: ...
    def to_arrow(self) -> pa.Table: ...
    def cells(self) -> list[list[str | None]]:
        """Each row's values as Spark shows them."""

    def write(self, format: Literal["table", "csv", "json"], path: str | None) -> None:
        """Write to standard output, or to a file that appears only once it is complete."""

def parse_schema(ddl: str) -> pa.Schema:
    """The Arrow schema for Spark DDL such as `id INT, cost DECIMAL(10,2)`."""
