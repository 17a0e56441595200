"""The SQLite engine: one file in WAL mode, where a write locks the whole database."""

from __future__ import annotations

import _thread
import posix
import time

from tundish.store import schema
from tundish.store.engines.base import Engine
from tundish.store.engines.sqlite_faults import (
    damaged,
    explain,
    foreign,
    inherited,
    locked,
    unusable,
)
from tundish.system import home, lean

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from tundish.deadline import Deadline
    from tundish.store.engines.base import Row

    T = TypeVar("T")
else:
    sqlite3 = lean.import_sqlite()

_POLL_SECONDS = 0.006
_ROWS_PER_INSERT = 50
_PAGE_BYTES = 4096

# Closing any descriptor of a file drops all of the process's locks on it. So no thread may
# connect while another has the file open to create it.
_opening = _thread.allocate_lock()
posix.register_at_fork(
    before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
)
# SQLite believes that a child still holds its parent's locks on these files, and would take none.
_open_at_fork: list[tuple[tuple[int, int] | None, sqlite3.Connection]] = []


class SqliteEngine(Engine):
    needs_locks = False
    dialect = "SQLITE"
    schema_words = {
        "item_id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "text": "TEXT",
        "keyed": "WITHOUT ROWID",
    }

    def __init__(self, path: str, clock: Callable[[], float] | None) -> None:
        super().__init__(clock)
        self.name = path
        try:
            self.location = path if path.startswith("/") else f"{posix.getcwd()}/{path}"
        except OSError:
            raise unusable(self.name, "the working directory is gone") from None
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None  # None while an empty stand-in is connected
        self._is_durable = False
        self._seen_version = 0

    def query(self, sql: str, **parameters: object) -> list[Row]:
        try:
            return self._db().execute(sql, self._with_now(sql, parameters)).fetchall()
        except sqlite3.Error as error:
            raise explain(self.name, error) from None

    def execute(self, sql: str, **parameters: object) -> int:
        try:
            return self._db().execute(sql, self._with_now(sql, parameters)).rowcount
        except sqlite3.Error as error:
            raise explain(self.name, error) from None

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        # Many rows to a statement are twice as fast. The rest go singly, because each size of
        # statement would stay cached, with a copy of its values.
        split = len(rows) - len(rows) % _ROWS_PER_INSERT
        groups = (
            [value for row in rows[start : start + _ROWS_PER_INSERT] for value in row]
            for start in range(0, split, _ROWS_PER_INSERT)
        )
        try:
            for count, parameters in ((_ROWS_PER_INSERT, groups), (1, rows[split:])):
                if len(rows) >= count:
                    marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * count)
                    sql = f"INSERT INTO {into} VALUES {marks} {on_conflict}"
                    self._db().executemany(sql, parameters)
        except sqlite3.Error as error:
            raise explain(self.name, error) from None

    def commit(self) -> None:
        if self._db().in_transaction:
            self.execute("COMMIT")

    def rollback(self) -> None:
        try:
            if self._connection is not None:
                self._connection.rollback()
        except sqlite3.Error:
            self.close()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = self._file = None

    def disown(self) -> None:
        if self._connection is not None:
            _open_at_fork.append((self._file, self._connection))
        self._connection = self._file = None

    def take_ids(self, count: int) -> Sequence[int]:
        first = self.last_id() + 1
        return range(first, first + count)

    def last_id(self) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'items'") or 0)

    def set_last_id(self, item_id: int) -> None:
        self.execute("DELETE FROM sqlite_sequence WHERE name = 'items'")
        self.insert("sqlite_sequence", [("items", item_id)])

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        self._deadline = deadline
        self._seen_version = self._data_version()

    def wait_for_change(self, seconds: float) -> bool:
        until = time.monotonic() + min(seconds, 1)
        while time.monotonic() < until and self._data_version() == self._seen_version:
            time.sleep(_POLL_SECONDS)
        return True

    def inspect(self) -> str:
        if self._file is None:
            return f"{self.name} (the first publish or subscribe creates it)"
        verdict = self.value("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise damaged(self.name, verdict)
        return f"{self.name} (SQLite {sqlite3.sqlite_version}, schema {schema.VERSION})"

    def _now(self) -> int:
        return int(time.time())

    def _db(self) -> sqlite3.Connection:
        assert self._connection is not None
        return self._connection

    def _data_version(self) -> int:
        if self._connection is None:
            return 0
        return int(self._patiently(lambda: self._db().execute("PRAGMA data_version").fetchone()[0]))

    def _begin(self, write: bool, create: bool) -> int:
        file = self._identify_file()
        # A file that was replaced or removed under a connection would swallow its writes.
        if self._connection is None or file != self._file or (create and file is None):
            self._connect(create, exists=file is not None)
        version = self._patiently(lambda: self._try_begin(write))
        if version == 0 and not create:
            # No file, or one whose creator is still at work or has died: an empty inbox stands in.
            self._connect(create=False, exists=False)
            self._migrate(0)
            return self._try_begin(write)
        return version

    def _try_begin(self, write: bool) -> int:
        db = self._db()
        db.rollback()
        if write and not self._is_durable:
            # Locking an empty file would write to it, and another program's must stay untouched.
            version = self._try_begin(write=False)
            if version != schema.VERSION:
                return version
            db.rollback()
            self._make_durable()
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        return self._version(db)

    def _make_durable(self) -> None:
        self._db().execute("PRAGMA synchronous = FULL")
        # macOS's fsync leaves data in the disk's cache.
        self._db().execute("PRAGMA fullfsync = ON")
        self._db().execute("PRAGMA journal_mode = WAL")
        self._is_durable = True

    def _begin_migration(self) -> int:
        self._patiently(self._make_durable)
        return self._patiently(lambda: self._try_begin(write=True))

    def _record_migration(self, old_version: int) -> None:
        self.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {schema.VERSION}")

    def _version(self, db: sqlite3.Connection) -> int:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if application == schema.APPLICATION_ID and version > 0:
            return int(version)
        if application or version or db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise foreign(self.name)
        return 0

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """Retry while the database is locked.

        SQLite's own busy handler misses the switch to WAL, and backs off so far that a writer can
        starve for seconds.
        """
        give_up = time.monotonic() + self._lock_wait
        while True:
            try:
                return attempt()
            except sqlite3.Error as error:
                if "lock" not in str(error):
                    raise explain(self.name, error) from None
            self._deadline.check(f"while {self.name} was locked")
            if time.monotonic() > give_up:
                raise locked(self.name, self._lock_wait)
            time.sleep(0.001 + time.monotonic_ns() % 3001 / 1e6)

    def _identify_file(self, is_new: bool = False) -> tuple[int, int] | None:
        log_size = self._size_beside("-wal")  # First, since a new database gets its log second.
        try:
            status = posix.stat(self.location)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unusable(self.name, error.strerror) from None
        if status.st_mode & 0o170000 != 0o100000:
            raise unusable(self.name, "it is not a regular file")
        # SQLite reads the missing end of a page as zeros, and takes a lone byte or an emptied file
        # for a new database. A part of a page is harmless only while the log holds all of it.
        is_cut = status.st_size < _PAGE_BYTES if log_size else status.st_size % _PAGE_BYTES
        if is_cut and not is_new:
            raise damaged(self.name, "it is truncated, or is not a tundish database")
        return status.st_dev, status.st_ino

    def _size_beside(self, suffix: str) -> int | None:
        try:
            return posix.stat(self.location + suffix).st_size
        except OSError:
            return None

    def _connect(self, create: bool, exists: bool) -> None:
        self.close()
        self._is_durable = False
        with _opening:
            if not exists and not create:
                self._connection = self._open("memory")
                return
            if not exists:
                self._create_file()
            elif self._size_beside("-wal") is not None:
                self._refuse_strangers("ro")
            elif self._size_beside("-journal") and posix.stat(self.location).st_size > _PAGE_BYTES:
                # A tundish database has a journal only while it is being created, at one page.
                self._refuse_strangers("ro&immutable=1")
            self._file = self._identify_file(is_new=not exists)
            if any(file == self._file for file, _ in _open_at_fork):
                raise inherited(self.name)
            self._connection = self._open("rw")

    def _refuse_strangers(self, mode: str) -> None:
        """Look first without write access, which would apply a log that a crash left behind."""
        probe = self._open(mode)
        try:
            probe.execute("BEGIN")
            version = self._version(probe)
            if version > schema.VERSION:
                raise self._too_new(version)
        except sqlite3.Error:
            pass  # The real connection meets the same trouble, and waits for it or explains it.
        finally:
            probe.close()

    def _create_file(self) -> None:
        try:
            if folder := self.location.rpartition("/")[0]:
                home.make_private_folders(folder)
            # SQLite would make it 0644. Its log and index files copy this mode.
            posix.close(posix.open(self.location, posix.O_CREAT | posix.O_RDONLY, 0o600))
        except OSError as error:
            raise unusable(self.name, error.strerror) from None

    def _open(self, mode: str) -> sqlite3.Connection:
        escaped = self.location.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        uri = f"file://{escaped}?mode={mode}"
        try:
            return sqlite3.connect(
                uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise explain(self.name, error) from None
