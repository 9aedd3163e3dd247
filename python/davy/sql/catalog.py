"""`Catalog`: lists a session's tables and views."""

import re
from typing import TYPE_CHECKING, NamedTuple

from davy._native import functions
from davy._unsupported import Refusing
from davy.errors import AnalysisException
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

    def currentCatalog(self) -> str:
        """Return the one catalog."""
        return _CATALOG

    def currentDatabase(self) -> str:
        """Return the one database."""
        return _DATABASE

    def databaseExists(self, dbName: str) -> bool:
        """Return whether this names the one database."""
        return dbName.lower() in (_DATABASE, f"{_CATALOG}.{_DATABASE}")

    def setCurrentDatabase(self, dbName: str) -> None:
        """Check that this names the one database."""
        if not self.databaseExists(dbName):
            raise AnalysisException(f"there is no database {dbName}; every table is in {_DATABASE}")

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """List the tables, then the temporary views. In `pattern`, `*` is any text and `|` or."""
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
        """Return whether a table or a temporary view has this name, in any letter case."""
        return self._find(tableName if dbName is None else f"{dbName}.{tableName}") is not None

    def getTable(self, tableName: str) -> Table:
        """Return the temporary view or else the table of this name."""
        if table := self._find(tableName):
            return table
        raise AnalysisException(f"there is no table or view {tableName}; see catalog.listTables()")

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        """Return the columns of a table or a temporary view."""
        self.setCurrentDatabase(dbName or _DATABASE)
        return [Column(name, None, type_) for name, type_ in self._session.table(tableName).dtypes]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        """Return whether SQL has a function of this name. A database has none of its own."""
        return dbName is None and functionName.lower() in functions()

    def dropTempView(self, viewName: str) -> bool:
        """Forget a temporary view, and say whether there was one."""
        return self._session._client.drop_view(viewName)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Make `isCached` true. Only `DataFrame.cache` really keeps a query's rows."""
        self._session._client.set_cached(self.getTable(tableName).name, True)

    def isCached(self, tableName: str) -> bool:
        """Return whether this table or view was asked to be cached."""
        return self._session._client.is_cached(self.getTable(tableName).name)

    def uncacheTable(self, tableName: str) -> None:
        """Undo `cacheTable`."""
        self.refreshTable(tableName)
        self._session._client.set_cached(self.getTable(tableName).name, False)

    def clearCache(self) -> None:
        """Undo every `cacheTable`, and empty every DataFrame's cache."""
        self._session._client.clear_caches()

    def refreshTable(self, tableName: str) -> None:
        """Empty the caches that were made from a table, so that they see others' new rows."""
        self._session._client.refresh(self.getTable(tableName).name)

    def _find(self, name: str) -> Table | None:
        wanted = name.replace("`", "").lower()
        for table in reversed(self.listTables()):
            prefixes = [[], table.namespace, [table.catalog or "", *table.namespace]]
            if wanted in (".".join([*prefix, table.name]).lower() for prefix in prefixes):
                return table
        return None
