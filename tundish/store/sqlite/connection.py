"""One connection to a SQLite file: how it begins, whose file it finds, and what its errors mean."""

from __future__ import annotations

from tundish.errors import DatabaseError
from tundish.hints import Any, Iterable, Row
from tundish.store import schema
from tundish.store.sqlite.faults import StrangerError, explain
from tundish.system import lean

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
else:
    sqlite3 = lean.import_sqlite()

__all__ = ["Connection", "Identity", "sqlite3"]

Identity = tuple[int, int]  # a file's device and inode

_OLDEST_SQLITE = 3, 34
_LOG_BYTES_KEPT = 8 << 20

# SQLite believes that a child still holds its parent's locks on these files, and would take none.
_open_at_fork: list[Connection] = []


class Connection:
    """It waits for no lock: LockedError comes at once."""

    def __init__(self, path: str, name: str, mode: str, identity: Identity | None = None) -> None:
        if tuple(map(int, sqlite3.sqlite_version.split("."))) < _OLDEST_SQLITE:
            raise DatabaseError(
                f"this Python's SQLite is {sqlite3.sqlite_version}, and tundish needs 3.34 or "
                "later; use another Python, such as Homebrew's or one from uv or conda"
            )
        if identity and any(identity == other.identity for other in _open_at_fork):
            raise DatabaseError(
                f"{name} was in use when this process was forked, so it is not safe here; "
                "start the process with spawn, or fork while no call is running"
            )
        self.name = name
        self.identity: Identity | None = identity
        self.is_durable = False
        self._version_seen: int | None = None  # once the file has proved to be tundish's
        self._is_read_only = mode.startswith("ro")
        path = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        uri = f"file:{path and '//'}{path}?mode={mode}"  # With no path it is a temporary one.
        try:
            self._sqlite = sqlite3.connect(
                uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise explain(name, error) from None
        # macOS's fsync leaves data in the disk's cache. Even a reader may checkpoint.
        self.query("PRAGMA fullfsync = ON")

    def query(self, sql: str, parameters: Iterable[Any] = (), many: bool = False) -> list[Row]:
        """With `many`, run it for each of many rows of parameters."""
        run: Any = self._sqlite.executemany if many else self._sqlite.execute
        try:
            cursor = run(sql, parameters)
            self.description = cursor.description  # of the latest query's columns
            rows: list[Row] = cursor.fetchall()
        except sqlite3.Error as error:
            raise explain(self.name, error) from None
        return rows

    def run_script(self, sql: str) -> None:
        """Outside any transaction."""
        try:
            self._sqlite.executescript(sql)
        except sqlite3.Error as error:
            raise explain(self.name, error) from None

    def pragma(self, name: str) -> int:
        return int(self.query(f"PRAGMA {name}")[0][0])

    def begin(self, write: bool, as_stored: bool = False) -> int:
        """Returns the schema's version. Only `as_stored` is the Rust program's file let through."""
        self._end()
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")
        self._changes_before = self._sqlite.total_changes
        version = self.pragma("user_version")
        if version == self._version_seen:
            return version
        application = self.pragma("application_id")
        if application == schema.APPLICATION_ID and version > 0:
            self._version_seen = version
            return version
        if not (application or version or self.query("SELECT 1 FROM sqlite_master")):
            return 0
        if (application, version) == (0, 1):
            from tundish.store.sqlite import rust

            if rust.recognise(self.query, self.name, as_stored):
                return rust.VERSION
        raise StrangerError(
            f"{self.name} is another program's database; name another with --db or in the config"
        )

    def serves(self, identity: Identity | None, is_plain_read: bool) -> bool:
        """A file that was replaced or removed under a connection would swallow its writes."""
        return identity is not None and identity == self.identity

    def record_migration(self) -> None:
        self.query(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        self.query(f"PRAGMA user_version = {schema.VERSION}")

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
        self.is_durable = True

    def rows_changed(self) -> int:
        return self._sqlite.total_changes - self._changes_before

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
        self._sqlite.close()

    def disown(self) -> None:
        _open_at_fork.append(self)

    def _end(self) -> None:
        if self._sqlite.in_transaction:
            self.query("ROLLBACK")
