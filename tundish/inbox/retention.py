"""Holding a queue to its limits, in the transaction of each publish."""

from __future__ import annotations

from tundish.config.settings import Config, Retention
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.store import retention as queries
from tundish.store.engine import Engine
from tundish.store.sweep import probe


class Trimmer:
    """A publish's share of the upkeep. Make one between the queue's lock and the insert."""

    def __init__(self, db: Engine, queue: str, config: Config) -> None:
        self._db, self._queue, self._config = db, queue, config
        self._sweep_is_due = probe(db)
        self._head = queries.head(db, queue)
        # Only a publish that has something to remove is to wait for the locks of the readers.
        # That query is a publish's dearest, so a queue that had room last time is spared it.
        has_limit = queue not in config.queues or config.queues[queue].max_items
        asks_ahead = db.needs_locks and has_limit and queue not in db.queues_with_room
        self._unheld = queries.unheld(db, queue, 0, 1) if asks_ahead else None
        self._stated = queries.stated_limits(db, queue) if db.needs_locks else None

    def trim(self, added: int, now: int) -> None:
        db, queue, limits = self._db, self._queue, self._limits()
        count, _, oldest_time = self._head() or (0, 0, now)
        excess = count + added - limits.max_items if limits.max_items else 0
        if excess > 0:
            db.queues_with_room.discard(queue)
        else:
            db.queues_with_room.add(queue)
        is_over = excess > 0 and (not count or self._can_lose_one())
        age = limits.max_age
        is_aged = age is not None and not now - age <= oldest_time <= now + FUTURE_SECONDS
        if not is_over and not is_aged:
            return
        queries.lock_readers(db, queue)
        traces = queries.Traces(db, queue) if db.needs_locks else None  # It shares the next trip.
        last_id = self._end_of_excess(excess, added) if is_over else 0
        if age is not None:
            last_id = queries.end_of_expired(db, queue, last_id, age, now)() or last_id
        if not last_id:
            return
        traces = traces or queries.Traces(db, queue)
        if traces.are_losses(last_id):
            from tundish.inbox.losses import Losses

            with Losses(db, queue) as losses:
                last_id = losses.count(last_id)
        queries.remove_through(db, queue, last_id, traces.tables(last_id))

    def _can_lose_one(self) -> bool:
        if not self._db.needs_locks:
            return True  # With no lock to wait for, `_end_of_excess` may as well find out.
        unheld = self._unheld or queries.unheld(self._db, self._queue, 0, 1)
        return unheld()[0] > 0

    def _limits(self) -> Retention:
        """A server remembers those last stated, for the hosts that state none."""
        limits = self._config.retention(self._queue)
        if self._stated is None:
            return limits
        if self._queue not in self._config.queues:
            return self._stated() or limits
        if self._stated() != limits:
            queries.state_limits(self._db, self._queue, limits)
        return limits

    def _end_of_excess(self, excess: int, added: int) -> int:
        """In growing steps, since a long backlog is mostly held back from its first item on."""
        last_id, step = 0, 2 * added + 8
        while excess:
            step = min(step, excess)
            count, last_id = queries.unheld(self._db, self._queue, last_id, step)()
            excess, step = excess - count if count == step else 0, step * 8
        return last_id

    def sweep(self) -> None:
        """For after the commit. It never fails."""
        if self._sweep_is_due():
            from tundish.inbox.sweep import sweep

            sweep(self._db)
