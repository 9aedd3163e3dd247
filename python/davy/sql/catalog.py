"""`Catalog`."""

import re
from typing import TYPE_CHECKING, NamedTuple

from davy._native import QueryError, functions
from davy._unsupported import Refusing
from davy.storagelevel import StorageLevel

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

_CATALOG, _DATABASE = "spark_catalog", "default"


class Table(NamedTuple):
    """An entry of `Catalog.listTables`."""

    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        """The table's database, or None for a temporary view."""
        return next(iter(self.namespace), None)


class Column(NamedTuple):
    """An entry of `Catalog.listColumns`. Davy's tables have no partitions, buckets or clusters."""

    name: str
    description: str | None
    dataType: str
    nullable: bool = True
    isPartition: bool = False
    isBucket: bool = False
    isCluster: bool = False


class Catalog(Refusing):
    """The home's sealed tables, all in the database `default`, and this session's views."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._cached: set[str] = set()

    def currentCatalog(self) -> str:
        """The one catalog."""
        return _CATALOG

    def currentDatabase(self) -> str:
        """The one database."""
        return _DATABASE

    def databaseExists(self, dbName: str) -> bool:
        """Whether this names the one database."""
        return dbName.lower() in (_DATABASE, f"{_CATALOG}.{_DATABASE}")

    def setCurrentDatabase(self, dbName: str) -> None:
        """Check that this names the one database."""
        if not self.databaseExists(dbName):
            raise QueryError(f"there is no database {dbName}; every table is in {_DATABASE}")

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """The tables, then the temporary views. In `pattern`, `*` is any text and `|` is or."""
        self.setCurrentDatabase(dbName or _DATABASE)
        client = self._session._client
        tables = [
            Table(name, _CATALOG, [_DATABASE], None, "MANAGED", False)
            for name in sorted(client.tables())
        ]
        views = [Table(name, None, [], None, "TEMPORARY", True) for name in sorted(client.views())]
        wanted = ("*" if pattern is None else pattern).strip().replace("*", ".*")
        return [each for each in tables + views if re.fullmatch(wanted, each.name, re.IGNORECASE)]

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        """Whether a table or a temporary view has this name, in any letter case."""
        return self._find(tableName if dbName is None else f"{dbName}.{tableName}") is not None

    def getTable(self, tableName: str) -> Table:
        """The temporary view or else the table of this name."""
        if table := self._find(tableName):
            return table
        raise QueryError(f"there is no table or view {tableName}; see catalog.listTables()")

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        """The columns of a table or a temporary view."""
        self.setCurrentDatabase(dbName or _DATABASE)
        return [Column(name, None, type_) for name, type_ in self._session.table(tableName).dtypes]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        """Whether SQL has a function of this name. A database has none of its own."""
        return dbName is None and functionName.lower() in functions()

    def dropTempView(self, viewName: str) -> bool:
        """Forget a temporary view, and say whether there was one."""
        self._cached.discard(viewName.lower())
        return self._session._client.drop_view(viewName)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Note a wish for `isCached`. It is `DataFrame.cache` that keeps a query's rows."""
        self._cached.add(self.getTable(tableName).name.lower())

    def isCached(self, tableName: str) -> bool:
        """Whether `cacheTable` was called for this table."""
        return self.getTable(tableName).name.lower() in self._cached

    def uncacheTable(self, tableName: str) -> None:
        """Undo `cacheTable`."""
        self._cached.discard(self.getTable(tableName).name.lower())

    def clearCache(self) -> None:
        """Undo every `cacheTable`."""
        self._cached.clear()

    def refreshTable(self, tableName: str) -> None:
        """Check that the table exists. Every query reads its current version anyway."""
        self.getTable(tableName)

    def _find(self, name: str) -> Table | None:
        wanted = name.replace("`", "").lower()
        for table in reversed(self.listTables()):
            prefixes = [[], table.namespace, [table.catalog or "", *table.namespace]]
            if wanted in (".".join([*prefix, table.name]).lower() for prefix in prefixes):
                return table
        return None
