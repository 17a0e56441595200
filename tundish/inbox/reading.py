"""The commands that only read."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import UsageError
from tundish.inbox.lookup import no_item, rules_of
from tundish.store import acks, items
from tundish.store.listing import Selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tundish.records import Item
    from tundish.store.engines.base import Engine
    from tundish.store.engines.pool import Pool


def show(db: Engine, item_id: int) -> Item:
    values.check_number("an id", item_id)
    with db.read():
        item = items.get(db, item_id)
        if item is None:
            raise no_item(item_id)
        return _with_acks(db, [item])[0]


def count_queues(db: Engine) -> dict[str, int]:
    with db.read():
        return items.counts(db)


def check_listing(unacked: bool, subscription: str | None, limit: int) -> None:
    values.check_number("--limit", limit, least=-1)
    if subscription is not None:
        values.check_name("subscription", subscription)
        if not unacked:
            raise UsageError("--subscription only narrows --unacked, so give both")


def list_items(
    pool: Pool, queue: str, unacked: bool, subscription: str | None, limit: int
) -> Iterator[Item]:
    check_listing(unacked, subscription, limit)
    selection = Selection(values.check_queue(queue), unacked, subscription)
    with pool.borrow() as db, db.read():
        if subscription is not None:
            rules_of(db, subscription)
        start = 0 if limit < 0 else selection.before_newest(db, limit)
        end = items.newest_id(db, queue)

    def pages(after: int) -> Iterator[Item]:
        # A transaction for each page, so that a slow reader keeps none open.
        while after < end:
            with pool.borrow() as db, db.read():
                page = _with_acks(db, selection.page(db, after, end))
            yield from page
            after = page[-1].id if page else end

    return pages(start)


def _with_acks(db: Engine, page: list[Item]) -> list[Item]:
    if page:
        found = acks.on_items(db, page[0].queue, page[0].id, page[-1].id)
        for item in page:
            item.acks = found.get(item.id, [])
    return page
