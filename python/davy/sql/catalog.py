"""`Catalog`."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from davy.sql.session import SparkSession


class Table(NamedTuple):
    """An entry of `Catalog.listTables`."""

    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str
    isTemporary: bool


class Catalog:
    """The home's sealed tables, and this session's temporary views."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session

    def listTables(self) -> list[Table]:
        """The tables, then the temporary views."""
        client = self._session._client
        tables = [
            Table(name, "spark_catalog", ["default"], None, "MANAGED", False)
            for name in sorted(client.tables())
        ]
        views = [Table(name, None, [], None, "TEMPORARY", True) for name in sorted(client.views())]
        return tables + views

    def tableExists(self, tableName: str) -> bool:
        """Whether a table or a temporary view has this name, in any letter case."""
        return any(
            tableName.lower() == ".".join([*prefix, table.name]).lower()
            for table in self.listTables()
            for prefix in ([], table.namespace, [table.catalog or "", *table.namespace])
        )

    def dropTempView(self, viewName: str) -> bool:
        """Forget a temporary view, and say whether there was one."""
        return self._session._client.drop_view(viewName)
