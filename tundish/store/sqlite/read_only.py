"""Reading a database where nothing can be written: a backup, or an inbox seen from a sandbox.

A reader normally takes its snapshot through an index beside the file. When there is none and it
cannot make one, it reads with no snapshot, and makes sure after each query that nothing changed.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from tundish.errors import LockedError
from tundish.hints import Row
from tundish.store import schema
from tundish.store.sqlite.connection import Connection, Identity, sqlite3
from tundish.store.sqlite.faults import UnwritableError, denied, explain
from tundish.store.sqlite.file import DatabaseFile

_COPY_KIB_IN_MEMORY = 256 << 10  # A sandbox may have no folder for the rest to spill into.


def connect(file: DatabaseFile) -> Connection:
    identity = file.identify()
    with contextlib.ExitStack() as undo:
        guard = undo.enter_context(contextlib.closing(file.open("ro", identity)))
        # This takes the file's shared lock and, though it may fail next, keeps it. A writer that
        # comes meanwhile then leaves its changes in the log as it closes, and the file as it is.
        guard.query("PRAGMA locking_mode = EXCLUSIVE")
        with contextlib.suppress(UnwritableError):
            guard.pragma("user_version")
        if file.has_strange_journal():
            raise denied(file.name, "a write to it was cut short, and must be undone")
        stamps = _stamps(file, [""])
        if not file.settle_log(identity) or not (log := file.beside("-wal")) or not log.st_size:
            unlocked = _Unlocked(file, "ro&immutable=1", stamps, guard)
        elif ordinary := _through_the_index(file):
            return ordinary
        else:
            stamps |= _stamps(file, ["-wal"])
            unlocked = _Unlocked(file, "ro&vfs=unix-none", stamps, guard)
        undo.pop_all()
    return unlocked


def _through_the_index(file: DatabaseFile) -> Connection | None:
    with contextlib.ExitStack() as undo, contextlib.suppress(UnwritableError):
        connection = undo.enter_context(contextlib.closing(file.open("ro", file.identify())))
        connection.pragma("user_version")
        undo.pop_all()
        return connection
    return None


def _stamps(file: DatabaseFile, suffixes: Iterable[str]) -> dict[str, object]:
    found = {suffix: file.beside(suffix) for suffix in suffixes}
    return {suffix: s and (s.st_ino, s.st_size, s.st_mtime_ns) for suffix, s in found.items()}


class _Unlocked(Connection):
    def __init__(
        self, file: DatabaseFile, mode: str, stamps: dict[str, object], guard: Connection
    ) -> None:
        self._file, self._stamps, self._guard = file, stamps, guard
        super().__init__(file.real_path, file.name, mode, guard.identity)
        self.query("PRAGMA locking_mode = EXCLUSIVE")  # A log's index is then made in memory.

    def query(self, sql: str, parameters: Iterable[Any] = (), many: bool = False) -> list[Row]:
        try:
            return super().query(sql, parameters, many)
        finally:  # Also after an error, since a torn read looks like damage.
            if _stamps(self._file, self._stamps) != self._stamps:
                raise LockedError(
                    f"{self.name} changed while it was being read from a folder that "
                    "cannot be written; try again"
                )

    def close(self) -> None:
        super().close()
        self._guard.close()


class MigratedCopy(Connection):
    """A temporary copy of an older file, at today's schema. It serves until the file changes."""

    def __init__(self, file: DatabaseFile, source: Connection) -> None:
        super().__init__("", file.name, "rwc", source.identity)
        self._file, self._stamps, self._is_unread = file, _stamps(file, ["", "-wal"]), True
        self.query(f"PRAGMA cache_size = -{_COPY_KIB_IN_MEMORY}")
        source.begin(write=False)
        try:
            source._sqlite.backup(self._sqlite)
        except sqlite3.Error as error:
            raise explain(f"a temporary copy of {file.name}", error) from None
        if (version := source.pragma("user_version")) < schema.VERSION:
            self.run_script(";".join(schema.statements(version, "SQLITE")))
            self.record_migration()

    def serves(self, identity: Identity | None, is_plain_read: bool) -> bool:
        is_unread, self._is_unread = self._is_unread, False
        return is_plain_read and (is_unread or _stamps(self._file, self._stamps) == self._stamps)
