"""What is remembered of one session of a host. Most events only read it."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import LockedError
from tundish.inbox.part import Part
from tundish.store import sessions

_KEPT_SECONDS = 14 * 86400
# An idle hook hardly waits for a writer over a renewal or a first folder, as a later event makes up
# for those. Nothing makes up for a lost move, prompt or greeting, and they are rare.
_ROUTINE_WAIT_SECONDS, _CHANGE_WAIT_SECONDS = 0.05, 1.0


class Session:
    """With no id, it remembers nothing."""

    folder: str | None

    def __init__(self, inbox: Part, id: str | None, deadline: Deadline | None = None) -> None:
        self._pool, self._id, self._deadline = inbox.pool, id, deadline
        row = None
        if id is not None:
            with self._pool.borrow() as db, db.read(deadline):
                row = sessions.get(db, id)
        self.folder, self.wakes, self.needs_greeting, seconds_left = row or (None, 0, 0, None)
        self._needs_renewal = seconds_left is not None and not (
            _KEPT_SECONDS // 2 <= seconds_left <= _KEPT_SECONDS
        )

    def note(self, **columns: str | int | None) -> None:
        """Store those that differ, unless a writer stays in the way."""
        changed = {name: value for name, value in columns.items() if getattr(self, name) != value}
        is_routine = all(getattr(self, name) is None for name in changed)
        lock_wait = _ROUTINE_WAIT_SECONDS if is_routine else _CHANGE_WAIT_SECONDS
        vars(self).update(changed)
        if self._id is None or not (changed or self._needs_renewal):
            return
        try:
            with self._pool.borrow() as db, db.write(self._deadline, lock_wait=lock_wait):
                sessions.put(db, self._id, {**changed, "expires_at": db.now() + _KEPT_SECONDS})
            self._needs_renewal = False
        except LockedError:
            pass

    def count_wake(self) -> None:
        if self._id is not None:
            with self._pool.borrow() as db, db.write():
                row = sessions.get(db, self._id)
                self.wakes = row[1] + 1 if row else 1
                columns = {"wakes": self.wakes, "expires_at": db.now() + _KEPT_SECONDS}
                sessions.put(db, self._id, {**columns})
