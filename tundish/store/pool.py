"""Connections that are kept between calls, so that each thread can have its own."""

from __future__ import annotations

import posix

from tundish.store import engine_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tundish.store.engine import Engine

# After a fork, using or even closing the parent's connections would damage the database.
_inherited: list[Engine] = []


class Pool:
    def __init__(self, database: str, clock: Callable[[], float] | None) -> None:
        self._database = database
        self._clock = clock
        self._process = posix.getpid()
        self._idle = [engine_for(database, clock)]

    def borrow(self) -> Loan:
        self._disown_after_fork()
        try:
            return Loan(self._idle.pop(), self._idle)
        except IndexError:
            return Loan(engine_for(self._database, self._clock), self._idle)

    def close(self) -> None:
        self._disown_after_fork()
        while True:
            try:
                self._idle.pop().close()
            except IndexError:
                return

    def _disown_after_fork(self) -> None:
        if self._process != posix.getpid():
            _inherited.extend(self._idle)
            self._process, self._idle = posix.getpid(), []


class Loan:
    def __init__(self, db: Engine, idle: list[Engine]) -> None:
        self._db = db
        self._idle = idle

    def __enter__(self) -> Engine:
        return self._db

    def __exit__(self, *_: object) -> None:
        self._idle.append(self._db)
