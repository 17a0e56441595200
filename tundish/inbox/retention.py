"""Holding a queue to its limits, in the transaction of each publish."""

from __future__ import annotations

from tundish.config.settings import Retention
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.store import retention as queries
from tundish.store.engine import Engine
from tundish.store.sweep import probe


class Trimmer:
    """A publish's share of the upkeep. Make one between the queue's lock and the insert."""

    def __init__(self, db: Engine, queue: str, retention: Retention) -> None:
        self._db, self._queue, self._retention = db, queue, retention
        self._sweep_is_due = probe(db)
        self._head = queries.head(db, queue)
        # Only a publish that has something to remove is to wait for the locks of the readers.
        self._floor = queries.floor(db, queue) if db.needs_locks and retention.max_items else None

    def trim(self, added: int, now: int) -> None:
        db, queue, retention = self._db, self._queue, self._retention
        count, oldest_id, oldest_time = self._head() or (0, 0, now)
        excess = count + added - retention.max_items if retention.max_items else 0
        is_over = excess > 0 and (self._floor is None or self._floor() >= oldest_id)
        age = retention.max_age
        is_aged = age is not None and not now - age <= oldest_time <= now + FUTURE_SECONDS
        if not is_over and not is_aged:
            return
        queries.lock_readers(db, queue)
        end_of_excess = queries.end_of_excess(db, queue, excess) if is_over else None
        traces = queries.Traces(db, queue)
        last_id = end_of_excess() if end_of_excess else 0
        if age is not None:
            last_id = queries.end_of_expired(db, queue, last_id, age, now)() or last_id
        if not last_id:
            return
        if traces.are_losses(last_id):
            from tundish.inbox.losses import Losses

            with Losses(db, queue) as losses:
                losses.count(last_id)
        queries.remove_through(db, queue, last_id, traces.tables(last_id))

    def sweep(self) -> None:
        """For after the commit. It never fails."""
        if self._sweep_is_due():
            from tundish.inbox.sweep import sweep

            sweep(self._db)
