"""Reading a database where nothing can be written: a backup, or an inbox seen from a sandbox.

A reader normally takes its snapshot through an index beside the file. When there is none and it
cannot make one, it reads with no snapshot, and makes sure after each query that nothing changed.
"""

from __future__ import annotations

import contextlib
import os

from tundish.errors import LockedError
from tundish.hints import Row
from tundish.store.sqlite.connection import Connection
from tundish.store.sqlite.faults import UnwritableError, unusable
from tundish.store.sqlite.file import DatabaseFile


def connect(file: DatabaseFile) -> Connection:
    identity = file.identify()
    with contextlib.ExitStack() as undo:
        guard = undo.enter_context(contextlib.closing(Connection(file, identity, "ro")))
        # This takes the file's shared lock and, though it may fail next, keeps it. A writer that
        # comes meanwhile then leaves its changes in the log as it closes, and the file as it is.
        guard.query("PRAGMA locking_mode = EXCLUSIVE")
        with contextlib.suppress(UnwritableError):
            guard.pragma("user_version")
        if file.has_strange_journal():
            raise unusable(file.name, "a write to it was cut short, and must be undone")
        stamps = {"": _stamp(file.beside(""))}
        if not file.settle_log(identity) or not (log := file.beside("-wal")) or not log.st_size:
            unlocked = _Unlocked(file, "ro&immutable=1", stamps, guard)
        elif ordinary := _through_the_index(file):
            return ordinary
        else:
            stamps["-wal"] = _stamp(log)
            unlocked = _Unlocked(file, "ro&vfs=unix-none", stamps, guard)
        undo.pop_all()
    return unlocked


def _through_the_index(file: DatabaseFile) -> Connection | None:
    with contextlib.ExitStack() as undo, contextlib.suppress(UnwritableError):
        connection = undo.enter_context(contextlib.closing(Connection(file, file.identify(), "ro")))
        connection.pragma("user_version")
        undo.pop_all()
        return connection
    return None


def _stamp(status: os.stat_result | None) -> object:
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


class _Unlocked(Connection):
    def __init__(
        self, file: DatabaseFile, mode: str, stamps: dict[str, object], guard: Connection
    ) -> None:
        self._stamps, self._guard = stamps, guard
        super().__init__(file, guard.identity, mode)
        self.query("PRAGMA locking_mode = EXCLUSIVE")  # A log's index is then made in memory.

    def query(self, sql: str, parameters: dict[str, object] | tuple[()] = ()) -> list[Row]:
        try:
            return super().query(sql, parameters)
        finally:  # Also after an error, since a torn read looks like damage.
            if any(_stamp(self._file.beside(end)) != was for end, was in self._stamps.items()):
                raise LockedError(
                    f"{self._file.name} changed while it was being read from a folder that "
                    "cannot be written; try again"
                )

    def close(self) -> None:
        super().close()
        self._guard.close()
