"""Clearing away what has lapsed, a little at a time, so that the database stops growing."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.delivery import expiry
from tundish.errors import DatabaseError, DeadlineError
from tundish.inbox.bindings import unbind
from tundish.rules import Rules
from tundish.store import subscriptions
from tundish.store import sweep as queries
from tundish.store.engine import Engine

_LOCK_WAIT_SECONDS = 0.02
_SPARE_SECONDS = 0.5  # It takes a third of a caller's time, and none of less than this.
_MOST_ROWS = 1000
_MOST_REVIEWS = 100  # of bindings, and of places. Each takes a few statements.


def sweep(db: Engine, deadline: Deadline | None = None) -> bool:
    """Call it outside any transaction. Returns whether it swept, which may leave some for later."""
    if deadline is not None:
        if deadline.left() < _SPARE_SECONDS:
            return False
        deadline = Deadline(deadline.left() / 3, stopwatch=deadline.stopwatch)
    try:
        with db.read(deadline):
            is_due = queries.probe(db)
        if not is_due():
            return False
        with db.write(deadline, lock_wait=_LOCK_WAIT_SECONDS):
            _sweep_bindings(db)
            queries.sweep_places(db, db.now(), _MOST_REVIEWS)
            queries.remove_timed(db, db.now(), _MOST_ROWS)
    except (DatabaseError, DeadlineError):
        return False
    return True


def _sweep_bindings(db: Engine) -> None:
    found = queries.bindings(db, db.now(), _MOST_REVIEWS)
    if not found:
        return
    if db.needs_locks:
        names = {name for name, *_ in found}
        db.lock_subscriptions(list(names))
        found = [row for row in queries.bindings(db, db.now(), _MOST_REVIEWS) if row[0] in names]
    rules = subscriptions.everything(db)
    for name, subscriber, retire_at, delete_at in found:
        _review(db, name, rules[name], subscriber, retire_at, delete_at)


def _review(
    db: Engine, name: str, rules: Rules, subscriber: str, retire_at: int, delete_at: int | None
) -> None:
    now = db.now()
    as_long_again = now + (rules.expire or 0)
    is_retired = retire_at <= now
    is_misdated = retire_at > as_long_again + expiry.FUTURE_SECONDS  # by a clock that was ahead
    if delete_at is None or delete_at > now:
        mark = as_long_again if is_retired else None
        if is_misdated:
            mark = expiry.retire_at(now, rules.expire)
        queries.mark_binding(db, name, subscriber, retire_at, mark)
    elif is_misdated:  # It has not pulled since it was marked, so it retires now.
        queries.mark_binding(db, name, subscriber, now, as_long_again)
    elif retire_at < delete_at:
        unbind(db, name, subscriber, rules)
    else:  # The mark came from a clock that was behind.
        queries.mark_binding(db, name, subscriber, retire_at, None)
