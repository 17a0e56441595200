"""`show` and `list`. Each page of items has a transaction, so a slow reader keeps none open."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import DeadlineError, UsageError
from tundish.hints import Iterator
from tundish.inbox.lookup import no_item, rules_of
from tundish.records import Item
from tundish.store import items, listing
from tundish.store.engine import Engine
from tundish.store.listing import Selection
from tundish.store.pool import Pool


def show(db: Engine, item_id: int) -> Item:
    with db.read():
        item = items.get(db, item_id)
        if item is None:
            raise no_item(item_id)
        return _with_acks(db, [item])[0]


def show_once_acked(db: Engine, item_id: int, seconds: int) -> Item:
    from tundish.inbox.waiters import wait

    until = time.monotonic() + seconds
    queues: list[str] = []

    def attempt() -> Item | None:
        with db.read():
            queue = items.queue_of(db, item_id)
            if queue is None:
                raise no_item(item_id)
            queues[:] = [queue]
            return show(db, item_id) if listing.acks_on(db, queue, [item_id]) else None

    item = wait(db, attempt, queues.copy, lambda: until - time.monotonic(), Deadline())
    if item is None:
        raise DeadlineError(
            f"item {item_id} has no ack after {seconds} s; to see where it stands: "
            f"tundish why {item_id}"
        )
    return item


def count_queues(db: Engine) -> dict[str, int]:
    with db.read():
        return items.counts(db)


def check_listing(unacked: bool, subscription: str | None, limit: int) -> None:
    values.check_number("--limit", limit, least=-1)
    if subscription is not None:
        values.check_name("subscription", subscription)
        if not unacked:
            raise UsageError("--subscription only narrows --unacked, so give both")


def select(
    pool: Pool, queue: str, key: str | None, unacked: bool, subscription: str | None
) -> Selection:
    values.check_queue(queue)
    if key is not None:
        values.check_key(key)
    if subscription is not None:
        with pool.borrow() as db, db.read():
            rules_of(db, subscription)
    return listing.Selection(queue, key, unacked, subscription)


def newest(pool: Pool, selection: Selection, limit: int) -> Iterator[Item]:
    with pool.borrow() as db, db.read():
        start = 0 if limit < 0 else selection.before_newest(db, limit)
        end = items.newest_id(db, selection.queue)

    def pages(after: int) -> Iterator[Item]:
        while after < end:
            with pool.borrow() as db, db.read():
                page = _with_acks(db, selection.page(db, after, end, items.LARGEST_PAGE))
            yield from page
            after = page[-1].id if page else end

    return pages(start)


def with_ids(db: Engine, queue: str, ids: list[int], with_acks: bool = False) -> Iterator[Item]:
    """Those of these items that are still there."""
    done = 0
    while done < len(ids):
        with db.read():
            page, settled = listing.with_ids(db, queue, ids[done : done + items.LARGEST_PAGE])
            page = _with_acks(db, page) if with_acks else page
        yield from page
        done += settled


def _with_acks(db: Engine, page: list[Item]) -> list[Item]:
    if page:
        found = listing.acks_on(db, page[0].queue, [item.id for item in page])
        for item in page:
            item.acks = found.get(item.id, [])
    return page
