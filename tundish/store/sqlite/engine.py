"""The SQLite engine: one file in WAL mode, where a write locks the whole database."""

from __future__ import annotations

import time

from tundish import system
from tundish.deadline import NEVER, Deadline
from tundish.errors import DatabaseError, LockedError
from tundish.hints import Any, Callable, Row, Sequence
from tundish.store import engine, schema
from tundish.store.sqlite.connection import Connection, sqlite3
from tundish.store.sqlite.faults import UnwritableError, damaged
from tundish.store.sqlite.file import DatabaseFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.system.bells import Bell

_ROWS_PER_INSERT = 50
# Generous bounds on what a commit writes. Pages beyond SQLite's cache are in the log already.
_PAGES_PER_COMMIT, _PAGES_PER_ROW, _PAGES_IN_MEMORY = 20, 3, 520
_READER_WAIT_SECONDS = 1  # for the lock to migrate with, before it reads a copy


class SqliteEngine(engine.Engine):
    needs_locks = False
    dialect = "SQLITE"

    def __init__(self, path: str, clock: Callable[[], float] | None) -> None:
        super().__init__(clock)
        self._file = DatabaseFile(path)
        self.name, self.location = path, self._file.location
        self._connection: Connection | None = None
        self._announced: set[str | None] = set()
        self._bell: Bell | None = None

    def later(self, sql: str, **parameters: object) -> Callable[[], list[Row]]:
        rows = self._db().query(sql, self._with_now(sql, parameters))
        return lambda: rows

    def named(self, sql: str, **parameters: object) -> Callable[[], list[dict[str, Any]]]:
        rows = self.query(sql, **parameters)
        names = [column[0] for column in self._db().description]
        return lambda: [dict(zip(names, row)) for row in rows]

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        # Many rows to a statement are twice as fast. The rest go singly, because each size of
        # statement would stay cached, with a copy of its values.
        split = len(rows) - len(rows) % _ROWS_PER_INSERT
        if split:
            starts = range(0, split, _ROWS_PER_INSERT)
            groups = (_joined(rows[start : start + _ROWS_PER_INSERT]) for start in starts)
            sql = _insertion(into, rows[0], _ROWS_PER_INSERT, on_conflict)
            self._db().query(sql, groups, many=True)
        if split < len(rows):
            self._db().query(_insertion(into, rows[0], 1, on_conflict), rows[split:], many=True)

    def write_ahead(self) -> None:
        # Changed pages wait in memory for the commit, and Python has no call that flushes them.
        if self._db().identity and (rows := self._db().rows_changed()):
            self._file.check_room(min(_PAGES_PER_COMMIT + rows * _PAGES_PER_ROW, _PAGES_IN_MEMORY))

    def commit(self) -> None:
        self._db().commit()
        if self._announced and system.access(self._waiters_folder(), system.F_OK):
            from tundish.system import bells

            bells.ring(self._waiters_folder(), self._announced)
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

    def later_ids(self, count: int) -> Callable[[], Sequence[int]]:
        first = self.last_id() + 1
        return lambda: range(first, first + count)

    def last_id(self) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'items'") or 0)

    def set_last_id(self, item_id: int) -> None:
        self.send("DELETE FROM sqlite_sequence WHERE name = 'items'")
        self.insert("sqlite_sequence", [("items", item_id)])

    def announce(self, queue: str | None) -> None:
        self._announced.add(queue)

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        if self._bell is None:
            from tundish.system.bells import Bell

            self._bell = Bell(self._waiters_folder(), self.stopwatch)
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

    def _waiters_folder(self) -> str:
        return f"{self._file.real_path}-waiters"

    def _db(self) -> Connection:
        assert self._connection is not None
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._file.close(self._connection)
        self._connection = None

    def _begin(self) -> int:
        try:
            version = self._patiently(self._try_begin)
        except UnwritableError:
            self._disconnect()
            if self._terms.write:
                raise
            version = self._patiently(self._try_begin_read_only)
        if version == 0 and not self._terms.create:
            # No file, or one whose creator is still at work or has died.
            from tundish.store.sqlite.stand_in import StandIn

            self._disconnect()
            self._connection = StandIn(self.name)
            return schema.VERSION
        return version

    def _try_begin(self, migrates: bool = False) -> int:
        terms, identity, db = self._terms, self._file.identify(), self._connection
        if db is None or not db.serves(identity, not (terms.write or terms.as_stored)):
            self._disconnect()
            if identity is None and not terms.create:
                return 0
            db = self._connection = self._file.connect(identity, terms.as_stored)
        if terms.write and not db.is_durable:
            # Locking an empty file would write to it, and another program's must stay untouched.
            version = db.begin(write=False)
            if version > schema.VERSION or (version < schema.VERSION and not migrates):
                return version
            db.make_durable()
            self._file.tie_log(db.identity)
        return db.begin(terms.write, terms.as_stored)

    def _try_begin_read_only(self) -> int:
        from tundish.store.sqlite import read_only

        self._disconnect()
        self._connection = read_only.connect(self._file)
        return self._connection.begin(False, self._terms.as_stored)

    def _migrate(self, lock_wait: float) -> None:
        """A reader that cannot migrate, as the file is a backup or a writer is busy, reads a copy.

        One with a deadline does not, since a copy takes as long as it takes.
        """
        may_copy = not self._terms.write and self._terms.deadline.left() == NEVER
        try:
            super()._migrate(_READER_WAIT_SECONDS if may_copy else lock_wait)
        except DatabaseError:
            if not may_copy:
                raise
            from tundish.store.sqlite.read_only import MigratedCopy

            self.rollback()
            self._begin()
            copy = MigratedCopy(self._file, self._db())
            self._disconnect()
            self._connection = copy
        else:
            if 0 < self.version < schema.VERSION:
                from tundish.store.sqlite import space

                space.make_shrinkable(self._db())

    def _begin_migration(self) -> int:
        return self._patiently(lambda: self._try_begin(migrates=True))

    def _record_migration(self) -> None:
        self._db().record_migration()

    def _patiently(self, attempt: Callable[[], int]) -> int:
        """Retry while the database is locked.

        SQLite's own busy handler misses the switch to WAL, and backs off so far that a writer can
        starve for seconds.
        """
        give_up = self.stopwatch() + self._terms.lock_wait
        while True:
            try:
                return attempt()
            except LockedError:
                self._terms.deadline.check(f"while {self.name} was locked")
                if self.stopwatch() > give_up:
                    raise LockedError(
                        f"{self.name}: the database is locked, and has been for "
                        f"{self._terms.lock_wait:.3g} s; end the process that holds it"
                    ) from None
            time.sleep(0.001 + time.monotonic_ns() % 3001 / 1e6)


def _insertion(into: str, like: Row, count: int, on_conflict: str) -> str:
    marks = ", ".join([f"({', '.join('?' * len(like))})"] * count)
    return f"INSERT INTO {into} VALUES {marks} {on_conflict}"


def _joined(rows: Sequence[Row]) -> list[object]:
    values: list[object] = []
    for row in rows:
        values += row
    return values
