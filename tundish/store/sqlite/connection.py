"""One connection to a SQLite file: how it begins, whose file it finds, and what its errors mean."""

from __future__ import annotations

from tundish.errors import DatabaseError
from tundish.hints import Any, Iterable, Row
from tundish.store import schema
from tundish.store.sqlite.faults import explain, foreign, inherited
from tundish.system import lean

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from tundish.store.sqlite.file import DatabaseFile, Identity

else:
    sqlite3 = lean.import_sqlite()

__all__ = ["Connection", "sqlite3"]

_LOG_BYTES_KEPT = 8 << 20

# SQLite believes that a child still holds its parent's locks on these files, and would take none.
_open_at_fork: list[Connection] = []


class Connection:
    """It waits for no lock: LockedError comes at once."""

    def __init__(self, file: DatabaseFile, identity: Identity | None, mode: str) -> None:
        if identity and any(identity == other.identity for other in _open_at_fork):
            raise inherited(file.name)
        self.identity: Identity | None = identity
        self._file = file
        self._is_read_only = mode.startswith("ro")
        self._is_durable = False
        path = file.real_path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        try:
            self._sqlite = sqlite3.connect(
                f"file://{path}?mode={mode}",
                uri=True,
                timeout=0,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise explain(file.name, error) from None
        # macOS's fsync leaves data in the disk's cache. Even a reader may checkpoint.
        self.query("PRAGMA fullfsync = ON")

    def query(self, sql: str, parameters: dict[str, object] | tuple[()] = ()) -> list[Row]:
        try:
            cursor = self._sqlite.execute(sql, parameters)
            self.description = cursor.description  # of the latest query's columns
            return cursor.fetchall()
        except sqlite3.Error as error:
            raise explain(self._file.name, error) from None

    def change(self, sql: str, parameters: dict[str, object] | Iterable[Any]) -> int:
        """Run a statement with named parameters, or for each of many rows. Counts the changes."""
        try:
            if isinstance(parameters, dict):
                return self._sqlite.execute(sql, parameters).rowcount
            return self._sqlite.executemany(sql, parameters).rowcount
        except sqlite3.Error as error:
            raise explain(self._file.name, error) from None

    def run_script(self, sql: str) -> None:
        """Outside any transaction."""
        try:
            self._sqlite.executescript(sql)
        except sqlite3.Error as error:
            raise explain(self._file.name, error) from None

    def pragma(self, name: str) -> int:
        return int(self.query(f"PRAGMA {name}")[0][0])

    def begin(self, write: bool, as_stored: bool = False) -> int:
        """Returns the schema's version. Only `as_stored` is the Rust program's file let through."""
        self._end()
        if write and not self._is_durable:
            # Locking an empty file would write to it, and another program's must stay untouched.
            if (version := self.begin(write=False)) != schema.VERSION:
                return version
            self.make_durable()
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")
        application, version = self.pragma("application_id"), self.pragma("user_version")
        if application == schema.APPLICATION_ID and version > 0:
            return version
        if not (application or version or self.query("SELECT 1 FROM sqlite_master")):
            return 0
        if (application, version) == (0, 1):
            from tundish.store.sqlite import rust

            if rust.recognise(self, self._file.name, as_stored):
                return rust.VERSION
        raise foreign(self._file.name)

    def make_durable(self) -> None:
        """Get ready to write, after a read has shown the file to be tundish's or empty."""
        is_empty = not self.pragma("page_count")
        self._end()
        if is_empty:
            self.query("PRAGMA auto_vacuum = INCREMENTAL")  # It cannot be set once there is a page.
        self.query("PRAGMA synchronous = FULL")
        self.query(f"PRAGMA journal_size_limit = {_LOG_BYTES_KEPT}")
        self.query("PRAGMA journal_mode = WAL")
        self.pragma("user_version")  # A read opens the log.
        self._file.tie_log(self.identity)
        self._is_durable = True

    def commit(self) -> None:
        if self._sqlite.in_transaction:
            self.query("COMMIT")

    def reset(self) -> bool:
        """Roll back, and say whether the connection is fit for another transaction."""
        try:
            self._end()
        except DatabaseError:
            return False
        return not self._is_read_only

    def close(self) -> None:
        tie = self._file.find_tie(self.identity)
        self._sqlite.close()
        if tie:
            self._file.untie_if_spent(tie)

    def disown(self) -> None:
        _open_at_fork.append(self)

    def _end(self) -> None:
        if self._sqlite.in_transaction:
            self.query("ROLLBACK")
