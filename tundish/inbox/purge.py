"""Emptying a queue in slices, so that no hook has to wait for long."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.hints import Duration
from tundish.inbox.losses import Losses
from tundish.inbox.part import Part
from tundish.inbox.sweep import sweep
from tundish.store import items, losses, retention
from tundish.store.engine import Engine

SLICE_ITEMS = 5000
SLICE_VERDICTS = 50_000  # Under the lock, each item's is looked up for each reader with a filter.
_SLICE_BYTES = 8 * values.MIB
_PAUSE_SECONDS = 0.01  # longer than a waiting writer sleeps between its attempts


class Purges(Part):
    def purge(self, queue: str, older_than: Duration | None = None) -> int:
        """Remove a queue's items, and return how many there were."""
        values.check_queue(queue)
        age = None if older_than is None else values.parse_duration("--older-than", older_than)
        removed = 0
        with self.pool.borrow() as db:
            with db.read():
                if age is None:
                    end = items.newest_id(db, queue)
                else:
                    end = retention.end_of_expired(db, queue, 0, age, db.now())()
            with Losses(db, queue, is_exact=True) as losses:
                while last_id := _end_of_slice(db, queue, end):
                    losses.rehearse(last_id)
                    removed += _remove(db, queue, last_id, losses)
                    time.sleep(_PAUSE_SECONDS)
            while sweep(db):
                time.sleep(_PAUSE_SECONDS)
            db.give_back_space()
        return removed


def _end_of_slice(db: Engine, queue: str, end: int) -> int:
    with db.read():
        filtering = sum(reader.filter is not None for reader in losses.readers(db, queue, end))
        most = min(SLICE_ITEMS, 1 + SLICE_VERDICTS // max(filtering, 1))
        oldest = retention.oldest_sizes(db, queue, end, most)
    last_id = total = 0
    for last_id, size in oldest:
        total += size
        if total >= _SLICE_BYTES:
            return last_id
    return last_id


def _remove(db: Engine, queue: str, last_id: int, losses: Losses) -> int:
    with db.write():
        db.lock_queue(queue)
        retention.lock_readers(db, queue)
        db.announce(queue)  # for `show --wait`
        traces = retention.Traces(db, queue)
        count = items.count_between(db, queue, 0, last_id)
        if traces.are_losses(last_id):
            losses.count(last_id)
        retention.remove_through(db, queue, last_id, traces.tables(last_id))
    return count()
