"""The commands that only read."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.cursors import reader_of
from tundish.errors import UsageError
from tundish.inbox.lookup import no_item, rules_of
from tundish.records import Status
from tundish.store import acks, cursors, items, leases, subscriptions
from tundish.store.listing import Selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tundish.delivery.rules import Rules
    from tundish.records import Item, Lease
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


def status(db: Engine) -> list[Status]:
    with db.read():
        rules, now = subscriptions.everything(db), db.now()
        return [
            _status(db, name, rules[name], subscriber, next_at, now)
            for name, subscriber, next_at in subscriptions.bindings(db)
        ]


def list_leases(db: Engine, name: str | None) -> list[Lease]:
    with db.read():
        if name is not None:
            rules_of(db, values.check_name("subscription", name))
        names, now = list(subscriptions.everything(db)) if name is None else [name], db.now()
        return [lease for each in names for lease in leases.of_subscription(db, each, now)]


def _status(db: Engine, name: str, rules: Rules, subscriber: str, next_at: int, now: int) -> Status:
    cursor = cursors.get(db, name, reader_of(rules.share, subscriber))
    states = leases.count_by_state(db, name, now, values.MAX_INTEGER)
    unread = items.count_between(db, rules.queue, cursor.position) + states.get("waiting", 0)
    if rules.share == "one":
        unread -= acks.count_between(db, name, cursor.position, values.MAX_INTEGER)
    return Status(
        subscription=name,
        subscriber=subscriber,
        queue=rules.queue,
        cursor=cursor.position,
        unread=unread,
        next_at=next_at,
        dropped=cursor.dropped,
        errors=cursor.errors,
        parked=states.get("parked", 0),
        last_error=cursor.last_error,
    )


def _with_acks(db: Engine, page: list[Item]) -> list[Item]:
    if page:
        found = acks.on_items(db, page[0].queue, page[0].id, page[-1].id)
        for item in page:
            item.acks = found.get(item.id, [])
    return page
