"""The Rust client. Every call releases the GIL and stops on Ctrl-C."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias

import pyarrow as pa

from davy.errors import AttestationError as AttestationError
from davy.errors import DavyError as DavyError
from davy.errors import IntegrityError as IntegrityError
from davy.errors import QueryError as QueryError
from davy.errors import StoreError as StoreError

__version__: str
JOINT_WAIT_SECONDS: int

_Mode: TypeAlias = Literal["error", "append", "overwrite", "ignore"]

class ReadOptions:
    """How to read files; what is None is found from their contents, as docs/files.md describes.

    With `schema` (DDL) and `header=None`, a first row is skipped if it holds the columns' names.
    """

    def __init__(
        self,
        *,
        format: str | None = None,
        schema: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        quotes: str | None = None,
        null: str | None = None,
        encoding: str | None = None,
        decimal_comma: bool | None = None,
        dates: str | None = None,
        skip: int | None = None,
        keep_totals: bool | None = None,
        sheet: str | None = None,
        records: str | None = None,
        rejects: str | None = None,
    ) -> None: ...
    def take_notices(self) -> list[str]:
        """Return the choices that the readers made, for the user to check, and forget them."""

class WriteOptions:
    """The options of one of Spark's writers, checked for `columns` (DDL)."""

    def __init__(self, format: str, options: Sequence[tuple[str, str]], columns: str) -> None: ...

class Declared:
    """A new table's declarations: its oblivious layout and its exposed columns."""

    def __init__(
        self,
        oblivious: bool,
        widths: Sequence[str],
        distinct: Sequence[str],
        unique: Sequence[str],
        *,
        table: str,
        exposed: Sequence[str],
        exposed_file: str | None,
    ) -> None:
        """`widths` and `distinct` are like `COLUMN=N`, `unique` like `COLUMN,COLUMN`, and `exposed`
        like `COLUMN=order`. `exposed_file` is a TOML file with a section for `table`."""

class Table:
    """One version of a sealed table."""

    name: str
    version: int
    rows: int
    files: int
    bytes: int
    columns: list[tuple[str, str]]
    """Each column's name and Spark type, such as `("year", "int")`."""
    public: list[str] | None
    """What an oblivious table's layout makes public. None for any other table."""
    exposed: list[str]
    """What its exposed columns show, in sentences."""

class SettingError(ValueError):
    """A setting does not exist, or cannot take the value given."""

class PlanWarning(UserWarning):
    """A query did not run as the settings asked. The answer is right all the same."""

class Settings:
    """Parsed settings. `davy.settings` wraps them."""

    def __init__(self, given: Mapping[str, str], environment: Mapping[str, str]) -> None: ...
    @staticmethod
    def name_in(key: str) -> str:
        """Return the setting's name in a key such as `davy.allowSimulated`."""

    def to_json(self) -> str: ...

def start_log() -> None:
    """Start logging to standard error, if `DAVY_LOG` asks for it."""

class Session:
    """A home, a store and the enclaves that this client keeps between queries."""

    def __init__(
        self,
        *,
        home: str,
        store: str,
        host: str,
        enclave: str,
        passphrase: str | None = None,
    ) -> None:
        """`host` is the `davy-host` to start here; `enclave` is the binary to expect."""

    @property
    def time_zone(self) -> TimeZone:
        """The zone that was set, or else the one that was configured, or else this machine's."""

    def set_time_zone(self, name: str | None) -> None:
        """Set the zone as SQL's `SET TIME ZONE` does. None resets it."""

    def configure(
        self,
        settings: Settings,
        runner_command: Sequence[str] | None = None,
        progress: Callable[[int, int, int], None] | None = None,
    ) -> None:
        """Set how later jobs run. `runner_command` starts the runner, unless that is `local`.
        `progress(stage, finished, tasks)` is called from another thread."""

    @property
    def key_admin(self) -> KeyAdmin: ...
    @property
    def joint(self) -> Joint: ...
    @property
    def store(self) -> str:
        """The store's absolute path or URL."""

    @property
    def owner(self) -> str:
        """The owner's public key, in hexadecimal."""

    def sql(self, text: str, parameters: Mapping[str, Expr] = ...) -> Frame:
        """Plan a query. A command (`DROP TABLE`, `INSERT`, ...) runs now and has no columns.

        `parameters` fills `:name` markers, and `?` markers under the keys "1", "2", and so on.
        """

    def range(self, start: int, end: int, step: int) -> Frame: ...
    def explain(self, text: str) -> str:
        """Describe a query's stages, and what the host sees of each. Runs nothing."""

    def table(self, name: str) -> Frame: ...
    def seal(
        self,
        paths: Sequence[str],
        table: str,
        mode: _Mode,
        options: ReadOptions,
        layout: Declared | None = None,
    ) -> Table:
        """Seal files, folders, globs or `-` (standard input), in any format that Davy reads."""

    def set_parquet_options(self, options: Sequence[tuple[str, str]]) -> None:
        """Set the options that a reading of Parquet has unless it gives its own."""

    def read_files(
        self,
        paths: Sequence[str],
        format: str,
        schema: str | None,
        options: Sequence[tuple[str, str]],
    ) -> Frame:
        """Seal files into a temporary table, as Spark's reader of `format` would read them."""

    def read_arrow(self, table: pa.Table) -> Frame: ...
    def tables(self) -> list[str]: ...
    def views(self) -> list[str]: ...
    def describe(self, name: str) -> Table: ...
    def members(self, table: str) -> Frame: ...
    def drop(self, name: str) -> None: ...
    def drop_view(self, name: str) -> bool: ...
    def refresh(self, name: str) -> None:
        """Empty the caches of a table, or of the tables under a view."""

    def clear_caches(self) -> None: ...
    def set_cached(self, name: str, is_cached: bool) -> None: ...
    def is_cached(self, name: str) -> bool: ...
    def register(self, name: str, function: Function) -> None:
        """Make `function` callable from SQL, in place of any that had the name."""

    def take_accumulator_updates(self) -> list[bytes]:
        """Return the accumulator updates since the last call. Each is returned only once."""

    @property
    def parallelism(self) -> int:
        """How many partitions of an RDD can run at once."""

    def last_report(self) -> str | None:
        """Return the report of the latest job as JSON, or None if no job has run."""

    def close(self) -> None:
        """Stop the enclaves and remove temporary tables. Safe to call twice."""

class ReuseWarning(UserWarning):
    """A result could not be reused, kept or removed. The answer is right all the same."""

class Joint:
    """A session's part in jobs of several owners. `davy.jobs` says what the arguments mean."""

    def offer(self, table: str, to: str | PathLike[str], name: str | None, rules: str) -> None:
        """Write an offer. `rules` is a JSON object of its terms."""

    def describe(self, path: str | PathLike[str]) -> str:
        """Check an offer or a proposal, and say what it holds, in text that is safe to print."""

    def propose(
        self,
        sql: str,
        offers: Sequence[str | PathLike[str]],
        recipients: Sequence[str],
        to: str | PathLike[str],
    ) -> None: ...
    def review(self, path: str | PathLike[str]) -> Proposal: ...
    def approvals(self) -> list[str]:
        """Return the record of each job that this home has approved, oldest first, as JSON."""

    def describe_approvals(self, full: bool) -> list[str]:
        """Return the approvals as text that is safe to print: a line for each, or each in full."""

    def describe_budgets(self) -> list[str]:
        """Return a line for each of this owner's tables that has a privacy budget."""

class Proposal:
    """A proposal that this home has planned to the same digest, under every owner's rules."""

    @property
    def summary(self) -> str:
        """The job's terms, as JSON. They hold other owners' text, which is not safe to print."""

    @property
    def description(self) -> str:
        """What to show an owner before asking for approval."""

    def warning(self) -> str | None:
        """What approving risks under the session's present settings."""

    def check_budgets(self) -> None:
        """Fail if one of this owner's tables has too little of its budget left for the job."""

    def approve(
        self, wait: float, accepts_changes: bool, on_result: Callable[[Rows, str], bool]
    ) -> None:
        """Serve grants. `on_result` takes rows and a report, and says whether to go on.

        A recipient that has waited and got no result gets a `StoreError`.
        """

    def run(self, wait: float, accepts_changes: bool) -> Rows | None: ...

class Member:
    """One of those who can read a table."""

    name: str
    key: str | None
    role: str
    from_version: int

class Recovery:
    """What accepting a restored store would lose, and the tables that it cannot help."""

    lines: list[str]
    faults: list[str]

class TableWarning(UserWarning):
    """A change to a table is committed, and has an effect that the user may not expect."""

class KeyAdmin:
    """A session's keys, and the upkeep of its tables."""

    @staticmethod
    def is_protected(path: str) -> bool:
        """Return whether a home or a backup has a passphrase."""

    @staticmethod
    def restore(home: str, store: str, backup: str, passphrase: str | None) -> None: ...
    @staticmethod
    def is_used(home: str | Path) -> bool:
        """Return whether the folder is a home that has ever had a table."""

    def statements(self) -> list[str]:
        """Return the prompt's history, oldest first."""

    def remember(self, statement: str) -> None: ...
    def is_new(self) -> bool:
        """Return whether this session made the home."""

    def is_backup_due(self) -> bool: ...
    def public_key(self) -> str: ...
    def back_up(self, to: str) -> list[str]:
        """Back up the keys. Return a line for each table that the backup may not find."""

    def catch_up(self) -> list[str]:
        """Find this owner's tables in the store, and name those with versions new to this home."""

    def protect(self, passphrase: str | None) -> None:
        """Set or remove the passphrase. The session can commit nothing after this or `rotate`."""

    def rotate(self) -> list[str]:
        """Add a new key. Return a line for each table that a new backup may not find."""

    def reencrypt(self, table: str) -> None: ...
    def share(
        self,
        table: str,
        colleague: str,
        to: str,
        *,
        name: str | None,
        writes: bool,
        has_history: bool,
        reveals_groups: bool,
    ) -> None: ...
    def members(self, table: str) -> list[Member]: ...
    def revoke(self, table: str, member: str) -> str:
        """Remove the member that has this name or public key, and return its name."""

    def plan_recovery(self, table: str | None) -> Recovery: ...
    def recover(self, plan: Recovery) -> None: ...
    def accept(self, invitation: str, owner: str, name: str | None) -> str: ...
    def verify(self, table: str | None) -> tuple[list[str], list[str]]:
        """Check one table or all. Return their names, and a line for each damaged object."""

    def verify_checkpoint(self, table: str, checkpoint: str) -> None: ...
    def kept(self) -> list[tuple[str, list[str], int, float]]:
        """Return the kind, tables, bytes and time of last use of each result that is kept."""

    def clear_kept(self, table: str | None) -> int:
        """Remove the results derived from a table, or from any, and count them."""

    def vacuum(self, table: str | None, keep_seconds: int) -> tuple[int, int, list[str]]:
        """Return how many versions and leftovers were removed, and the tables that were busy."""

class Expr:
    """An expression whose names are not yet resolved. `str` gives it roughly as SQL."""

    @staticmethod
    def column(name: str) -> Expr:
        """Parse a name as `functions.col` does: with dots, backticks, and a last part of `*`."""

    @staticmethod
    def named(parts: Sequence[str]) -> Expr:
        """Make a name whose parts are not parsed, such as a lambda's parameter."""

    @staticmethod
    def literal(value: pa.Array) -> Expr:
        """Make a literal from an array of one value, with the array's type."""

    @staticmethod
    def sql(text: str) -> Expr:
        """Parse an expression in SQL, which may have an alias."""

    @staticmethod
    def call(name: str, args: Sequence[Expr], distinct: bool = False) -> Expr:
        """A function by its SQL name, or an operator.

        The operators are `+ - * / % div & | ^ ~ = != < <= > >= <=> and or not`, `negative`, and
        `in` (the value, then the list). `with_field` takes a struct, a literal path and a value,
        and `drop_field` a struct and a literal path.
        """

    @staticmethod
    def case(branches: Sequence[tuple[Expr, Expr]], otherwise: Expr | None) -> Expr: ...
    @staticmethod
    def function(parameters: Sequence[str], body: Expr) -> Expr:
        """Make a lambda."""

    def alias(self, names: Sequence[str]) -> Expr:
        """Name the expression. A generator takes one name for each of its columns."""

    def cast(self, to: str, lenient: bool = False) -> Expr:
        """`to` is a type in DDL. A `lenient` cast gives NULL for what it cannot convert."""

    def get(self, key: Expr) -> Expr:
        """Get an array's element, a map's value, or a struct's field by its literal name."""

    def sorted(self, descending: bool, nulls_first: bool) -> Expr:
        """Make a sort key. Any other expression sorts ascending, with NULL first."""

    def over(
        self,
        partition: Sequence[Expr],
        order: Sequence[Expr],
        frame: tuple[Literal["rows", "range"], int | None, int | None] | None,
    ) -> Expr:
        """Add a window. The frame's ends are offsets from the current row, or None for no bound."""

class Code:
    """A file of WebAssembly: a module, or the Python interpreter."""

    def __new__(cls, path: str | PathLike[str]) -> Code: ...
    def functions(self) -> list[Function]:
        """Return the functions that a module declares, in the order of their names."""

class Function:
    """A user's function. It runs only in enclaves."""

    @staticmethod
    def python(
        interpreter: Code, name: str, payload: bytes, returns: str, deterministic: bool
    ) -> Function:
        """Make a function that `interpreter` loads from `payload`. `returns` is a type in DDL."""

    def reusable(self, identity: bytes | None = None) -> Function:
        """Return this function with its results kept. `identity` names a Python function's code."""

    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str:
        """`scalar`, `rows` or `aggregate`."""

    @property
    def signature(self) -> str: ...
    def call(self, args: Sequence[Expr], keywords: Sequence[str] = ()) -> Expr:
        """Make a call. `keywords` name the last arguments, and appear in the column's name."""

class Frame:
    """An analysed query. It reads each table's current version whenever it runs.

    Each method resolves and checks its arguments at once, by Spark's rules.
    """

    columns: list[tuple[str, str]]
    """Each column's name and Spark type, as `dtypes` gives it."""

    def arrow_schema(self) -> pa.Schema:
        """Return the schema that `run().to_arrow()` will have."""

    def column(self, name: str) -> Expr:
        """Return `df[name]`, which stays distinct from other frames' columns of that name."""

    def outputs(self) -> list[Expr]:
        """Return every column as `column` does. Selecting one keeps its identity and qualifier."""

    def positions(self, column: Expr) -> list[int]:
        """Return the indexes of the columns that `column` names: none, one or several."""

    def select(self, columns: Sequence[Expr]) -> Frame:
        """Select columns, which may include stars, aggregates, windows and generators."""

    def filter(self, condition: Expr) -> Frame: ...
    def sort(self, keys: Sequence[Expr]) -> Frame: ...
    def limit(self, rows: int) -> Frame: ...
    def offset(self, rows: int) -> Frame: ...
    def alias(self, name: str) -> Frame: ...
    def distinct(self, on: Sequence[str] | None = None) -> Frame:
        """Keep one row for each value of the columns of these names, or of all columns."""

    def with_names(self, names: Sequence[str]) -> Frame: ...
    def with_columns(self, values: Sequence[tuple[str, Expr]]) -> Frame: ...
    def with_columns_renamed(self, renames: Sequence[tuple[str, str]]) -> Frame: ...
    def drop(self, names: Sequence[str], columns: Sequence[Expr]) -> Frame: ...
    def aggregate(
        self,
        keys: Sequence[Expr],
        group_type: Literal["groupBy", "rollup", "cube", "groupingSets"],
        sets: Sequence[Sequence[Expr]],
        aggregates: Sequence[Expr],
    ) -> Frame:
        """Give the keys, then the aggregates. Only `groupingSets` reads `sets`."""

    def pivot(
        self, keys: Sequence[Expr], column: Expr, values: Sequence[Expr], aggregates: Sequence[Expr]
    ) -> Frame:
        """Give the keys, then each aggregate for each literal in `values`."""

    def pivot_values(self, column: Expr) -> list[Expr]:
        """Run a job that finds a column's distinct values, and return them in order."""

    def unpivot(
        self,
        ids: Sequence[Expr],
        values: Sequence[Expr] | None,
        name_column: str,
        value_column: str,
    ) -> Frame: ...
    def join(
        self,
        other: Frame,
        how: Literal["inner", "left", "right", "full", "semi", "anti"],
        on: Expr | None = None,
        using: Sequence[str] = (),
    ) -> Frame:
        """Join two frames. With neither `on` nor `using`, every pair of rows matches."""

    def combine(
        self, other: Frame, how: Literal["union", "intersect", "except"], all: bool
    ) -> Frame:
        """Combine two frames by position, and widen each column to the two sides' common type."""

    def union_by_name(self, other: Frame, allow_missing: bool) -> Frame: ...
    def sample(self, fraction: float, random: Expr) -> Frame:
        """`random` is a call of `rand`, here and in the next two methods."""

    def random_split(self, lower: float, upper: float, random: Expr, sorted: bool) -> Frame: ...
    def sample_by(
        self, column: Expr, fractions: Sequence[tuple[Expr, float]], random: Expr
    ) -> Frame: ...
    def na_drop(self, columns: Sequence[str] | None, min_present: int | None) -> Frame:
        """For both arguments, None means all."""

    def na_fill(self, columns: Sequence[str] | None, value: Expr) -> Frame:
        """Values are literals, here and in the next two methods."""

    def na_fill_each(self, values: Sequence[tuple[str, Expr]]) -> Frame: ...
    def na_replace(
        self, columns: Sequence[str] | None, pairs: Sequence[tuple[Expr, Expr]]
    ) -> Frame: ...
    def summary(self, statistics: Sequence[str]) -> Frame: ...
    def describe(self, columns: Sequence[Expr]) -> Frame: ...
    def crosstab(self, down: str, across: str) -> Frame:
        """Run a job that finds the values of `across`, and return the query for the counts."""

    def cov(self, first: Expr, second: Expr) -> Frame: ...
    def corr(self, first: Expr, second: Expr) -> Frame: ...
    def approx_quantile(
        self, columns: Sequence[Expr], probabilities: Sequence[float], relative_error: float
    ) -> Frame:
        """Give one row, with an array for each column, or NULL if the column has no number."""

    def count(self) -> Frame:
        """Return a query whose only value is this query's row count."""

    def run(self) -> Rows: ...
    def run_for_export(self) -> Rows:
        """Run the query for export: in text, timestamps have offsets, unless the zone is UTC."""

    def save(self, table: str, mode: _Mode, layout: Declared | None = None) -> None:
        """Have the enclaves write the rows as a table. Appending matches columns by name."""

    def insert(self, table: str, overwrite: bool) -> None:
        """Write the rows into a table that exists, matching columns by position."""

    def save_stage(
        self, interpreter: Code, payload: bytes, partitions: int, grouped: bool, returns: str
    ) -> Frame:
        """Run a stage of an RDD over the rows, into a temporary table with the columns `returns`.

        If `grouped`, each row starts with its partition (int) and its position there (bigint).
        Otherwise the rows are shared out in order.
        """

    def collect_stage(
        self, interpreter: Code, payload: bytes, partitions: int, grouped: bool, returns: str
    ) -> Rows:
        """Run a stage of an RDD as `save_stage` does, and return its checked rows."""

    def checkpoint(self, rows: int | None = None) -> Frame:
        """Have the enclaves write the rows as a temporary table, and read that.

        The columns keep their identity. In oblivious mode, the table is padded to `rows`.
        """

    def cached(self) -> Frame:
        """Return a checkpoint that is computed again at its first use after its tables change."""

    def uncache(self) -> None:
        """Remove the rows of what `cached` gave. A later use computes them again."""

    def refuse_if_oblivious(self, what: str) -> None:
        """Fail in oblivious mode. Call this before a collected value shapes a second job."""

    def create_view(self, name: str, replace: bool) -> None: ...
    def explain(self) -> str: ...

class Places:
    """Keeps output out of every store and home, and from replacing a file of keys."""

    def __init__(self, home: str, store: str) -> None: ...
    def check_file(self, path: str | PathLike[str]) -> None: ...
    def write_file(self, path: str | PathLike[str], contents: bytes) -> None:
        """Check the path, and write a private file that appears only once it is complete."""

    def folder(self, path: str | PathLike[str]) -> Path:
        """Check the path for a folder of files, and give it with every link followed."""

class TimeZone:
    """A region or an offset, by any name that Spark takes."""

    def __init__(self, name: str) -> None: ...
    @property
    def name(self) -> str: ...
    def instant(self, local: int) -> int:
        """Convert a local time to an instant. Both are in microseconds since 1970."""

    def to_clocks(self, values: pa.Array) -> pa.Array:
        """Convert each instant in `values` to this zone's local time."""

    def localize(self, values: pa.Array, to: pa.DataType) -> pa.Array:
        """Convert each local time in `values` to an instant, wherever `to` has a zone."""

class Rows:
    """A checked result."""

    def __len__(self) -> int: ...
    def to_arrow(self) -> pa.Table: ...
    def cells(self) -> list[list[str | None]]:
        """Return each row's values as Spark shows them, with None for NULL."""

    def find_formula(self) -> str | None:
        """Return a column whose name or text a spreadsheet would run as a formula, or None."""

    def write(self, format: str, path: str | None, escape_formulas: bool = False) -> None:
        """Write to standard output, or to a file that appears only once it is complete.

        A text format is compressed if the name of the file says so.
        """

    def write_parts(self, options: WriteOptions, keys: int, job: str, folder: Path) -> list[Path]:
        """Write Spark's `part-` files into a folder, and return their paths within it.

        The last `keys` columns go in the names of folders, and `job` in the name of each file.
        """

def escape_controls(text: str) -> str:
    """Escape each character of `text` that could drive a terminal, except the line feed."""

def escape_formula(text: str) -> str:
    """Put an apostrophe before `text` if a spreadsheet would run it."""

def gives_rows(statement: str) -> bool:
    """Parse a statement, and return whether it has a result to print. `SET TIME ZONE` has none."""

def inspect_evidence(
    folder: str, *, at: int | None = None, policy: str | None = None, fetch_into: str | None = None
) -> str:
    """Verify evidence, and return its claims as JSON. `fetch_into` caches fetched collateral."""

def policy_warning(policy: str) -> str | None:
    """Return a warning if the policy accepts more than its user may think, or else None."""

def report_for_script(reports: list[str]) -> str:
    """Return the last statement's report, with the platforms and measurements of all."""

def parse_size(text: str) -> int | None:
    """Return the bytes in a size such as 512M, or None if `text` is not a size."""

def owner_of(key: str) -> str:
    """Return the name by which an enclave knows the owner of a public key."""

def simulated_measurement(enclave: str, owners: Sequence[str]) -> str: ...
def parse_schema(ddl: str) -> pa.Schema:
    """Return the Arrow schema for Spark DDL such as `id INT, cost DECIMAL(10,2)`."""

def parse_type(ddl: str) -> pa.DataType:
    """Return the Arrow type for a Spark type such as `array<int>`."""

def default_memory() -> int:
    """Return the default memory limit, in bytes, of an enclave on this machine."""

def functions() -> list[str]:
    """Return the name of every SQL function."""
