"""Queries for `status` and `why`: each binding with its position, and what lies past it."""

from __future__ import annotations

from tundish.delivery.cursors import Cursor
from tundish.hints import Row
from tundish.store.engine import Engine


class Standing:
    def __init__(self, row: Row) -> None:
        subscription, subscriber, queue, share, next_at, is_retired, *cursor = row
        self.subscription: str = subscription
        self.subscriber: str = subscriber
        self.queue: str = queue
        self.share: str = share
        self.next_at: int = next_at
        self.is_retired = bool(is_retired)
        self.cursor = Cursor(*cursor)


def everyones(db: Engine) -> list[Standing]:
    return _find(db, "TRUE")


def of_subscriber(db: Engine, subscriber: str) -> list[Standing]:
    return _find(db, "b.subscriber = :subscriber", subscriber=subscriber)


def in_subscription(db: Engine, name: str) -> list[Standing]:
    return _find(db, "b.subscription = :name", name=name)


def _find(db: Engine, where: str, **parameters: object) -> list[Standing]:
    rows = db.query(
        f"""SELECT b.subscription, b.subscriber, s.queue, s.share, b.next_at,
            CASE WHEN b.retire_at <= :now THEN 1 ELSE 0 END,
            c.position, c.parked, c.errors, c.dropped, c.last_error
        FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        JOIN cursors c ON c.subscription = b.subscription
            AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE b.subscriber END
        WHERE {where} ORDER BY b.subscription, b.subscriber""",
        **parameters,
    )
    return [Standing(row) for row in rows]


def count_claimed(db: Engine, name: str, after: int) -> int:
    """The acked and the leased items past a position. Only `seek` leaves a lease there."""
    past = "WHERE subscription = :name AND item_id > :after"
    sql = f"SELECT (SELECT COUNT(*) FROM acks {past}) + (SELECT COUNT(*) FROM leases {past})"
    return int(db.value(sql, name=name, after=after))
