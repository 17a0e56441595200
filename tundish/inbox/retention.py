"""Removing a queue's oldest items, and telling those who had not read them."""

from __future__ import annotations

from tundish import values
from tundish.config import Retention
from tundish.store import cursors, items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engine import Engine


def trim(db: Engine, queue: str, retention: Retention, now: int) -> int:
    """Apply the limits to a locked queue, and return the number of items removed."""
    last_id = _last_to_go(db, queue, retention, now)
    if last_id and db.needs_locks:
        # Only a publish that has something to remove waits for the queue's readers.
        _lock_readers(db, queue)
        now = db.now()
        last_id = _last_to_go(db, queue, retention, now)
    return _remove(db, queue, last_id, now)


def purge(db: Engine, queue: str, older_than: int | str | None) -> int:
    from tundish.store import sightings

    values.check_queue(queue)
    age = None if older_than is None else values.parse_duration("--older-than", older_than)
    with db.write():
        db.lock_queue(queue)
        sightings.forget_lapsed(db, queue, db.now(), most=values.MAX_INTEGER)
        if age is not None:
            return trim(db, queue, Retention(max_age=age), db.now())
        _lock_readers(db, queue)
        return _remove(db, queue, items.newest_id(db, queue), db.now())


def _lock_readers(db: Engine, queue: str) -> None:
    from tundish.store import subscriptions

    db.lock_subscriptions(subscriptions.names_on(db, queue))


def _last_to_go(db: Engine, queue: str, retention: Retention, now: int) -> int:
    last_id = 0
    excess = items.count(db, queue) - retention.max_items if retention.max_items else 0
    if excess > 0:
        last_id = items.end_of_oldest(db, queue, excess, _last_unprotected(db, queue, now))
    if retention.max_age is not None:
        last_id = items.end_of_expired(db, queue, last_id, cutoff=now - retention.max_age)
    return last_id


def _last_unprotected(db: Engine, queue: str, now: int) -> int:
    """The count limit keeps what is unread, and everything from the lowest open lease on."""
    from tundish.store import leases

    position = cursors.lowest_bound_position(db, queue)
    if position is None:
        return values.MAX_INTEGER
    leased_id = leases.lowest_open_id(db, queue, now)
    return position if leased_id is None else min(position, leased_id - 1)


def _remove(db: Engine, queue: str, last_id: int, now: int) -> int:
    if not last_id:
        return 0
    from tundish.store import acks, leases

    behind = cursors.behind(db, queue, last_id)
    leasing = leases.subscriptions_through(db, queue, last_id)
    if behind or leasing:
        from tundish.inbox import losses

        losses.count_unread(db, queue, last_id, behind)
        losses.count_leased(db, leasing, last_id, now)
        db.announce()
    acks.remove_through(db, queue, last_id)
    return items.remove_through(db, queue, last_id)
