"""Removing a queue's oldest items, and telling those who had not read them."""

from __future__ import annotations

from tundish.config import values
from tundish.config.settings import Retention
from tundish.store import dedupe, items, lapsed
from tundish.store.readers import Readers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine


class Trimmer:
    """A publish's share of the upkeep. Make one between the queue's lock and the insert."""

    def __init__(self, db: Engine, queue: str, retention: Retention) -> None:
        self._db, self._queue, self._retention = db, queue, retention
        self._sweep_is_due = lapsed.probe(db)

    def trim(self, added: int, now: int) -> None:
        trim(self._db, self._queue, self._retention, now)

    def sweep(self) -> None:
        """For after the commit. It never fails."""
        if self._sweep_is_due():
            from tundish.inbox.sweeping import sweep

            sweep(self._db)


def trim(db: Engine, queue: str, retention: Retention, now: int) -> int:
    """Apply the limits to a locked queue, and return the number of items removed."""
    excess = items.count(db, queue) - retention.max_items if retention.max_items else 0
    if excess <= 0 and retention.max_age is None:
        return 0
    readers = Readers(db, queue)
    last_id = _last_to_go(db, queue, readers, excess, retention.max_age, now)
    if last_id and db.needs_locks:
        # Only a publish that has something to remove waits for the queue's readers.
        readers, now = _lock_readers(db, queue), db.now()
        last_id = _last_to_go(db, queue, readers, excess, retention.max_age, now)
    return _remove(db, queue, readers, last_id, now)


def purge(db: Engine, queue: str, older_than: int | str | None) -> int:
    values.check_queue(queue)
    age = None if older_than is None else values.parse_duration("--older-than", older_than)
    with db.write():
        db.lock_queue(queue)
        dedupe.forget_lapsed(db, queue, db.now(), most=values.MAX_INTEGER)
        if age is not None:
            return trim(db, queue, Retention(max_age=age), db.now())
        return _remove(db, queue, _lock_readers(db, queue), items.newest_id(db, queue), db.now())


def _lock_readers(db: Engine, queue: str) -> Readers:
    from tundish.store import subscriptions

    db.lock_subscriptions(subscriptions.names_on(db, queue))
    return Readers(db, queue)


def _last_to_go(
    db: Engine, queue: str, readers: Readers, excess: int, max_age: int | None, now: int
) -> int:
    last_id = 0
    if excess > 0:
        # The count limit keeps what is unread, and everything from the lowest open lease on.
        floor = readers.lowest_bound_position
        if readers.may_have_leases:
            from tundish.store import leases

            floor = min(floor, leases.lowest_open_id(db, queue, now) - 1)
        last_id = items.end_of_oldest(db, queue, excess, floor)
    if max_age is not None:
        last_id = items.end_of_expired(db, queue, last_id, cutoff=now - max_age)
    return last_id


def _remove(db: Engine, queue: str, readers: Readers, last_id: int, now: int) -> int:
    if not last_id:
        return 0
    if readers.lowest_position < last_id or readers.may_have_leases:
        from tundish.inbox import losses

        losses.count(db, queue, last_id, now)
    if readers.lowest_acked_or_awaited <= last_id:
        from tundish.store import acks

        acks.remove_through(db, queue, last_id)
    return items.remove_through(db, queue, last_id)
