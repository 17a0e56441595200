"""`show` and `list`. Each page of items has a transaction, so a slow reader keeps none open."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import DeadlineError, UsageError
from tundish.hints import Duration, Iterator
from tundish.inbox.lookup import no_item, rules_of
from tundish.inbox.part import Part
from tundish.inbox.waiters import Miss, wait
from tundish.records import Item
from tundish.store import items, listing
from tundish.store.engine import Engine
from tundish.store.listing import Selection

DEFAULT_LIST_LIMIT = 50


class Items(Part):
    def show(self, item_id: int, *, wait: Duration | None = None) -> Item:
        """With `wait`, once the item has an ack. DeadlineError says that none came."""
        values.check_number("an id", item_id)
        with self.pool.borrow() as db:
            if wait is None:
                return _show(db, item_id)
            return _show_once_acked(db, item_id, values.parse_duration("--wait", wait))

    def queues(self) -> dict[str, int]:
        """How many items each queue holds."""
        with self.pool.borrow() as db, db.read():
            return items.counts(db)

    def items(
        self,
        queue: str,
        *,
        key: str | None = None,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Iterator[Item]:
        """The newest `limit` items, oldest first; -1 gives all. They are read as they are taken."""
        check_listing(unacked, subscription, limit)
        with self.pool.borrow() as db, db.read():
            selection = select(db, queue, key, unacked, subscription)
            start = 0 if limit < 0 else selection.before_newest(db, limit)
            end = items.newest_id(db, queue)

        def pages(after: int) -> Iterator[Item]:
            while after < end:
                with self.pool.borrow() as db, db.read():
                    page = with_acks(db, selection.page(db, after, end, items.LARGEST_PAGE))
                yield from page
                after = page[-1].id if page else end

        return pages(start)

    def brief(self, item: Item) -> str:
        """The item's lines, as a pull with `brief` prints them."""
        from tundish.delivery.brief.form import brief_form

        return brief_form(item).decode()


def _show(db: Engine, item_id: int) -> Item:
    with db.read():
        item = items.get(db, item_id)
        if item is None:
            raise no_item(item_id)
        return with_acks(db, [item])[0]


def _show_once_acked(db: Engine, item_id: int, seconds: int) -> Item:
    until = time.monotonic() + seconds

    def look() -> Item | Miss:
        with db.read():
            queue = items.queue_of(db, item_id)
            if queue is None:
                raise no_item(item_id)
            return _show(db, item_id) if listing.acks_on(db, queue, [item_id]) else Miss([queue])

    item = wait(db, look, lambda: until - time.monotonic(), Deadline())
    if item is None:
        raise DeadlineError(
            f"item {item_id} has no ack after {seconds} s; to see where it stands: "
            f"tundish why {item_id}"
        )
    return item


def check_listing(unacked: bool, subscription: str | None, limit: int) -> None:
    values.check_number("--limit", limit, least=-1)
    if subscription is not None:
        values.check_name("subscription", subscription)
        if not unacked:
            raise UsageError("--subscription only narrows --unacked, so give both")


def select(
    db: Engine, queue: str, key: str | None, unacked: bool, subscription: str | None
) -> Selection:
    values.check_queue(queue)
    if key is not None:
        values.check_key(key)
    if subscription is not None:
        with db.read():
            rules_of(db, subscription)
    return listing.Selection(queue, key, unacked, subscription)


def with_ids(db: Engine, queue: str, ids: list[int], acked: bool = False) -> Iterator[Item]:
    """Those of these items that are still there."""
    done = 0
    while done < len(ids):
        with db.read():
            page, settled = listing.with_ids(db, queue, ids[done : done + items.LARGEST_PAGE])
            page = with_acks(db, page) if acked else page
        yield from page
        done += settled


def with_acks(db: Engine, page: list[Item]) -> list[Item]:
    if page:
        found = listing.acks_on(db, page[0].queue, [item.id for item in page])
        for item in page:
            item.acks = found.get(item.id, [])
    return page
