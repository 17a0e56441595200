"""What is remembered of one session of a host. Most events only read it."""

from __future__ import annotations

from tundish import system
from tundish.deadline import Deadline
from tundish.errors import LockedError
from tundish.inbox.part import Part
from tundish.store import sessions
from tundish.store.engine import Engine
from tundish.system import home

# An idle hook hardly waits for a writer over a first folder, as a later event makes up for that.
# Nothing makes up for a lost move, prompt or greeting, and they are rare.
_ROUTINE_WAIT_SECONDS, _CHANGE_WAIT_SECONDS = 0.05, 1.0


class Session:
    """With no id, it remembers nothing."""

    folder: str | None
    _waits_since: int | None = None

    def __init__(self, inbox: Part, id: str | None, deadline: Deadline | None = None) -> None:
        self._pool, self._id, self._deadline = inbox.pool, id, deadline
        rows = []
        if id is not None:
            with self._pool.borrow() as db, db.read(deadline):
                asked = sessions.get(db, id)
            rows = asked()
        self.folder, self.wakes, self.needs_greeting = rows[0] if rows else (None, 0, 0)

    def note(self, **columns: str | int | None) -> None:
        """Store those that differ, unless a writer stays in the way."""
        changed = {name: value for name, value in columns.items() if getattr(self, name) != value}
        is_routine = all(getattr(self, name) is None for name in changed)
        vars(self).update(changed)
        if changed:
            self._put(_ROUTINE_WAIT_SECONDS if is_routine else _CHANGE_WAIT_SECONDS, **changed)

    def note_waker(self, cap: int | None = None) -> None:
        """This process waits for it, as it says once a minute, or has met its `cap` on wakes."""
        waker = None if cap else f"{_pid_space()} {system.getpid()}"
        self._put(_CHANGE_WAIT_SECONDS, max_wakes=cap, waker=waker, waker_seen_at=None)

    def is_at_work(self, db: Engine, subscriber: str) -> bool:
        """Whether a turn has begun while this process waited, so that its hooks will deliver."""
        if self._id is None or self._waits_since is None:
            return False
        with db.read():
            return sessions.is_at_work(db, self._id, subscriber, self._waits_since)

    def count_wake(self) -> None:
        if self._id is not None:
            with self._pool.borrow() as db, db.write():
                rows = sessions.get(db, self._id)()
                self.wakes = rows[0][1] + 1 if rows else 1
                sessions.put(db, self._id, {"wakes": self.wakes, "waker": None})

    def _put(self, lock_wait: float, **columns: object) -> None:
        if self._id is None:
            return
        try:
            with self._pool.borrow() as db, db.write(self._deadline, True, lock_wait):
                if "waker_seen_at" in columns:
                    columns["waker_seen_at"] = db.now()
                    self._waits_since = self._waits_since or db.now()
                sessions.put(db, self._id, columns)
        except LockedError:
            pass


def is_waiting(waker: str) -> bool:
    """One that has said of late that it waits does, unless its process is seen to have ended."""
    space, _, pid = waker.rpartition(" ")
    try:
        if space == _pid_space():
            system.kill(int(pid), 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _pid_space() -> str:
    try:
        return f"{home.machine()} {system.readlink('/proc/self/ns/pid')}"
    except OSError:
        return home.machine()
