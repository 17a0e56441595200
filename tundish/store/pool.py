"""Connections that are kept between calls, so that each thread can have its own."""

from __future__ import annotations

from tundish import system
from tundish.hints import Callable, Stopwatch
from tundish.store.databases import engine_for
from tundish.store.engine import Engine
from tundish.system.lean import weak_reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from weakref import ReferenceType

_pools: set[ReferenceType[Pool]] = set()


class Pool:
    def __init__(
        self, database: str, clock: Callable[[], float] | None, stopwatch: Stopwatch
    ) -> None:
        self._clock, self.stopwatch = clock, stopwatch
        self._engines: list[Engine] = []
        first = self._add_engine(database)
        self._location = first.location
        self._idle = [first]
        _pools.add(weak_reference(self, _pools.discard))

    def borrow(self) -> Loan:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._add_engine(self._location)
        return Loan(db, self._idle)

    def close(self) -> None:
        """Close the connections that are not in use. They open again if they are needed."""
        closed = []
        try:
            while True:
                closed.append(self._idle.pop())
                closed[-1].close()
        except IndexError:
            self._idle.extend(closed)

    def disown(self) -> None:
        for db in self._engines:
            db.disown()

    def _add_engine(self, database: str) -> Engine:
        db = engine_for(database, self._clock)
        db.stopwatch = self.stopwatch
        self._engines.append(db)
        return db


class Loan:
    def __init__(self, db: Engine, idle: list[Engine]) -> None:
        self._db = db
        self._idle = idle

    def __enter__(self) -> Engine:
        return self._db

    def __exit__(self, *_: object) -> None:
        self._idle.append(self._db)


def _for_each_pool(action: Callable[[Pool], None]) -> None:
    for reference in list(_pools):
        if (pool := reference()) is not None:
            action(pool)


# No connection can be used, or even closed, on both sides of a fork.
system.register_at_fork(
    before=lambda: _for_each_pool(Pool.close), after_in_child=lambda: _for_each_pool(Pool.disown)
)
