"""Clearing away what has lapsed, a little at a time, so that the database stops growing."""

from __future__ import annotations

from tundish.errors import DatabaseError, DeadlineError
from tundish.inbox.lookup import rules_of
from tundish.inbox.subscribing import unbind
from tundish.store import lapsed
from tundish.store.trimming import FUTURE_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.deadline import Deadline
    from tundish.store.engines.base import Engine

_LOCK_WAIT_SECONDS = 0.02
_SPARE_SECONDS = 0.5  # With less of its deadline left, a caller has better things to do.
_MOST_ROWS = 1000
_MOST_REVIEWS = 100  # of bindings, and of places. Each takes a few statements.


def sweep(db: Engine, deadline: Deadline | None = None) -> bool:
    """Call it outside any transaction. Returns whether it swept, which may leave some for later."""
    if deadline is not None and deadline.left() < _SPARE_SECONDS:
        return False
    try:
        with db.read(deadline):
            is_due = lapsed.probe(db)
        if not is_due():
            return False
        with db.write(deadline, lock_wait=_LOCK_WAIT_SECONDS):
            _sweep_bindings(db)
            lapsed.sweep_places(db, db.now(), _MOST_REVIEWS)
            lapsed.remove_timed(db, db.now(), _MOST_ROWS)
    except (DatabaseError, DeadlineError):
        return False
    return True


def _sweep_bindings(db: Engine) -> None:
    found = lapsed.bindings(db, db.now(), _MOST_REVIEWS)
    names = {name for name, *_ in found}
    if names and db.needs_locks:
        db.lock_subscriptions(list(names))
        found = [row for row in lapsed.bindings(db, db.now(), _MOST_REVIEWS) if row[0] in names]
    now = db.now()
    for name, subscriber, expire, retire_at, delete_at in found:
        is_retired = retire_at <= now
        is_misdated = retire_at > now + expire + FUTURE_SECONDS  # seen by a clock that was ahead
        if delete_at is None or delete_at > now:
            mark = now + expire if is_retired or is_misdated else None
            lapsed.mark_binding(db, name, subscriber, retire_at, mark)
        elif is_misdated:  # It has not pulled since it was marked, so it retires now.
            lapsed.mark_binding(db, name, subscriber, now, now + expire)
        elif retire_at < delete_at:
            unbind(db, name, subscriber, rules_of(db, name))
        else:  # The mark came from a clock that was behind.
            lapsed.mark_binding(db, name, subscriber, retire_at, None)
