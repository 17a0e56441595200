"""The SQLite engine: one file in WAL mode, where a write locks the whole database."""

from __future__ import annotations

import time

from tundish.deadline import Deadline
from tundish.errors import LockedError
from tundish.hints import Any, Callable, Row, Sequence, T
from tundish.store import engine, schema
from tundish.store.sqlite.connection import Connection, sqlite3
from tundish.store.sqlite.faults import UnwritableError, damaged, locked
from tundish.store.sqlite.file import DatabaseFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.system.bells import Bell

_ROWS_PER_INSERT = 50


class SqliteEngine(engine.Engine):
    needs_locks = False
    dialect = "SQLITE"
    schema_words = {
        "item_id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "text": "TEXT",
        "keyed": "WITHOUT ROWID",
    }

    def __init__(self, path: str, clock: Callable[[], float] | None) -> None:
        super().__init__(clock)
        self._file = DatabaseFile(path)
        self.name, self.location = path, self._file.location
        self._connection: Connection | None = None
        self._announced: set[str | None] = set()
        self._bell: Bell | None = None

    def query(self, sql: str, **parameters: object) -> list[Row]:
        return self._db().query(sql, self._with_now(sql, parameters))

    def named(self, sql: str, **parameters: object) -> Callable[[], list[dict[str, Any]]]:
        rows = self.query(sql, **parameters)
        names = [column[0] for column in self._db().description]
        return lambda: [dict(zip(names, row)) for row in rows]

    def execute(self, sql: str, **parameters: object) -> int:
        return self._db().change(sql, self._with_now(sql, parameters))

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        # Many rows to a statement are twice as fast. The rest go singly, because each size of
        # statement would stay cached, with a copy of its values.
        split = len(rows) - len(rows) % _ROWS_PER_INSERT
        if split:
            starts = range(0, split, _ROWS_PER_INSERT)
            groups = (_joined(rows[start : start + _ROWS_PER_INSERT]) for start in starts)
            self._db().change(_insertion(into, rows[0], _ROWS_PER_INSERT, on_conflict), groups)
        if split < len(rows):
            self._db().change(_insertion(into, rows[0], 1, on_conflict), rows[split:])

    def commit(self) -> None:
        self._db().commit()
        if self._announced and self._file.has_waiters():
            from tundish.system import bells

            bells.ring(self._file.waiters_folder, self._announced)
        self._announced.clear()

    def rollback(self) -> None:
        self._announced.clear()
        if self._connection is not None and not self._connection.reset():
            self._disconnect()

    def close(self) -> None:
        self.stop_watching()
        self._disconnect()

    def disown(self) -> None:
        if self._connection is not None:
            self._connection.disown()
        if self._bell is not None:
            self._bell.disown()
        self._connection = self._bell = None

    def take_ids(self, count: int) -> Sequence[int]:
        first = self.last_id() + 1
        return range(first, first + count)

    def last_id(self) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'items'") or 0)

    def set_last_id(self, item_id: int) -> None:
        self.execute("DELETE FROM sqlite_sequence WHERE name = 'items'")
        self.insert("sqlite_sequence", [("items", item_id)])

    def announce(self, queue: str | None) -> None:
        self._announced.add(queue)

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        if self._bell is None:
            from tundish.system.bells import Bell

            self._bell = Bell(self._file.waiters_folder, self.stopwatch)
        self._bell.listen(queues, trust_seconds=engine.SLOW_LOOK_SECONDS)

    def wait_for_change(self, seconds: float) -> bool:
        return self._bell is None or self._bell.wait(seconds)

    def stop_watching(self) -> None:
        if self._bell is not None:
            self._bell.take_down()
        self._bell = None

    def give_back_space(self) -> None:
        from tundish.store.sqlite import space

        with self.read():
            db = self._db()
        if db is self._connection and db.identity is not None:
            space.give_back(db)

    def check_writable(self) -> None:
        if self._db().identity is None:
            self._file.check_creatable()
        super().check_writable()

    def inspect(self) -> str:
        if self._db().identity is None:
            return f"{self.name} (the first publish or subscribe creates it)"
        verdict = self.value("PRAGMA main.quick_check(1)")
        if verdict != "ok":
            raise damaged(self.name, verdict)
        return f"{self.name} (SQLite {sqlite3.sqlite_version}, schema {self.version})"

    def _now(self) -> int:
        return int(time.time())

    def _db(self) -> Connection:
        assert self._connection is not None
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _begin(self, write: bool, create: bool) -> int:
        try:
            version = self._patiently(lambda: self._try_begin(write, create))
        except UnwritableError:
            self._disconnect()
            if write:
                raise
            version = self._patiently(self._try_begin_read_only)
        if version is None or (version == 0 and not create):
            # No file, or one whose creator is still at work or has died.
            from tundish.store.sqlite.stand_in import StandIn

            self._disconnect()
            self._connection = StandIn(self._file, self.schema_words)
            return self._connection.begin(write)
        return version

    def _try_begin(self, write: bool, create: bool) -> int | None:
        identity = self._file.identify()
        # A file that was replaced or removed under a connection would swallow its writes.
        if self._connection is None or self._connection.identity != identity or not identity:
            self._disconnect()
            if identity is None and not create:
                return None
            self._connection = self._file.connect(identity, self._as_stored)
        return self._connection.begin(write, self._as_stored)

    def _try_begin_read_only(self) -> int:
        from tundish.store.sqlite import read_only

        self._disconnect()
        self._connection = read_only.connect(self._file)
        return self._connection.begin(False, self._as_stored)

    def _migrate(self, lock_wait: float) -> int:
        old_version = super()._migrate(lock_wait)
        if 0 < old_version < schema.VERSION:
            from tundish.store.sqlite import space

            space.make_shrinkable(self._db())
        return old_version

    def _begin_migration(self) -> int:
        def attempt() -> int:
            self._try_begin(write=False, create=True)
            self._db().make_durable()
            return self._db().begin(write=True)

        return self._patiently(attempt)

    def _record_migration(self, old_version: int) -> None:
        self.query(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        self.query(f"PRAGMA user_version = {schema.VERSION}")

    def _shadow(self, selects: dict[str, str]) -> None:
        self.query("PRAGMA temp_store = MEMORY")
        for name, select in selects.items():
            self.query(f"CREATE TEMP VIEW {name} AS {select.replace('{stored}', 'main')}")

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """Retry while the database is locked.

        SQLite's own busy handler misses the switch to WAL, and backs off so far that a writer can
        starve for seconds.
        """
        give_up = self.stopwatch() + self._lock_wait
        while True:
            try:
                return attempt()
            except LockedError:
                self._deadline.check(f"while {self.name} was locked")
                if self.stopwatch() > give_up:
                    raise locked(self.name, self._lock_wait) from None
            time.sleep(0.001 + time.monotonic_ns() % 3001 / 1e6)


def _insertion(into: str, like: Row, count: int, on_conflict: str) -> str:
    marks = ", ".join([f"({', '.join('?' * len(like))})"] * count)
    return f"INSERT INTO {into} VALUES {marks} {on_conflict}"


def _joined(rows: Sequence[Row]) -> list[object]:
    values: list[object] = []
    for row in rows:
        values += row
    return values
