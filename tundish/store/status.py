"""Queries for `status` and `why`: each binding with its position, and what lies past it."""

from __future__ import annotations

from tundish.delivery.cursors import Cursor
from tundish.hints import Callable, Record
from tundish.store.engine import Engine
from tundish.store.items import lanes


class Standing(Record):
    subscription: str
    subscriber: str
    queue: str
    share: str
    next_at: int
    is_retired: bool
    hears_all: bool
    cursor: Cursor


def standings(db: Engine, subscriber: str | None = None, name: str | None = None) -> list[Standing]:
    reader = ":subscriber" if subscriber else "b.subscriber"
    where = "b.subscriber = :subscriber" if subscriber else "TRUE"
    where += " AND s.name = :name" if name else ""
    rows = db.query(
        f"""SELECT b.subscription, b.subscriber, s.queue, s.share, b.next_at,
            CASE WHEN b.retire_at <= :now THEN 1 ELSE 0 END, s.overhear,
            c.position, c.parked, c.errors, c.dropped, c.last_error
        FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        JOIN cursors c ON c.subscription = b.subscription
            AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE {reader} END
        WHERE {where} ORDER BY b.subscription, b.subscriber""",
        subscriber=subscriber,
        name=name,
    )
    return [
        Standing(
            name, who, queue, share, at, bool(retired), overhear or share == "one", Cursor(*cursor)
        )
        for name, who, queue, share, at, retired, overhear, *cursor in rows
    ]


def count_claimed(db: Engine, name: str, after: int) -> int:
    """The acked and the leased items past a position. Only `seek` leaves a lease there."""
    past = "WHERE subscription = :name AND item_id > :after"
    sql = f"SELECT (SELECT COUNT(*) FROM acks {past}) + (SELECT COUNT(*) FROM leases {past})"
    return int(db.value(sql, name=name, after=after))


def count_own(db: Engine, row: Standing) -> Callable[[], int]:
    """The items past its position that are addressed to it or to nobody."""
    counts = (f"(SELECT COUNT(*) FROM {rows} AND id > :after)" for _, rows in lanes(":subscriber"))
    whose = {"queue": row.queue, "subscriber": row.subscriber, "after": row.cursor.position}
    rows = db.later(f"SELECT {' + '.join(counts)}", **whose)
    return lambda: int(rows()[0][0])


def count_delayed(db: Engine) -> dict[tuple[str, str], int]:
    """By subscription and reader, the items that a position has passed and that are yet to come."""
    sql = """SELECT subscription, subscriber, COUNT(*) FROM outcomes
        WHERE retry_at IS NOT NULL AND verdict = 'delayed' GROUP BY subscriber, subscription"""
    return {(name, reader): count for name, reader, count in db.query(sql)}
