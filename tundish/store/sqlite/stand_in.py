"""An empty inbox in memory, which stands in for a database that does not exist yet."""

from __future__ import annotations

from tundish.errors import DatabaseError
from tundish.hints import Any, Callable, Iterable, Row, T
from tundish.store import schema
from tundish.store.sqlite.connection import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.sqlite.file import DatabaseFile


class StandIn(Connection):
    """The migrations would add half to a hook's time, so it makes only the tables asked for."""

    def __init__(self, file: DatabaseFile, words: dict[str, str]) -> None:
        self._statements = schema.statements(0, "SQLITE", words)
        super().__init__(file, None, "memory")

    def begin(self, write: bool, as_stored: bool = False) -> int:
        self.query("BEGIN")
        return schema.VERSION

    def query(self, sql: str, parameters: dict[str, object] | tuple[()] = ()) -> list[Row]:
        return self._with_tables(super().query, sql, parameters)

    def change(self, sql: str, parameters: dict[str, object] | Iterable[Any]) -> int:
        return self._with_tables(super().change, sql, parameters)

    def _with_tables(self, run: Callable[[str, Any], T], sql: str, parameters: object) -> T:
        while True:
            try:
                return run(sql, parameters)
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
