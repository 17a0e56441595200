"""An empty inbox in memory, which stands in for a database that does not exist yet."""

from __future__ import annotations

from tundish.errors import DatabaseError
from tundish.hints import Any, Iterable, Row
from tundish.store import schema
from tundish.store.sqlite.connection import Connection


class StandIn(Connection):
    """The migrations would add half to a hook's time, so it makes only the tables asked for."""

    def __init__(self, name: str) -> None:
        self._statements = schema.statements(0, "SQLITE")
        super().__init__("", name, "memory")
        self.query("BEGIN")

    def query(self, sql: str, parameters: Iterable[Any] = (), many: bool = False) -> list[Row]:
        while True:
            try:
                return super().query(sql, parameters, many)
            except DatabaseError as error:
                table = error.verbatim.rpartition("no such table: ")[2]
                creation = self._creation("items" if table == "sqlite_sequence" else table)
                if creation is None:
                    raise
            super().query(creation)

    def _creation(self, table: str) -> str | None:
        """The table with its later columns in place, since ALTER TABLE is slow."""
        create, alter = f"CREATE TABLE {table} (", f"ALTER TABLE {table} ADD COLUMN "
        added = [f"{s.removeprefix(alter)}," for s in self._statements if s.startswith(alter)]
        for statement in self._statements:
            if statement.startswith(create):
                return statement.replace(create, create + "".join(added))
        return None
