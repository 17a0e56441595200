"""Queries for retention: how far a queue can be cut, and the cut itself.

Those that return a function cost no round trip until it is called.
"""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Callable
from tundish.store.engine import Engine

_READERS = "SELECT name FROM subscriptions WHERE queue = :queue"
_UNSETTLED = "subscription = s.name AND (retry_at IS NOT NULL OR session IS NOT NULL)"
_ACTIVE = """FROM bindings b
    WHERE b.subscription = s.name AND (b.retire_at IS NULL OR b.retire_at > :now)"""
# The last id that the count limit may take. It keeps what an active subscriber has yet to read,
# and everything from the lowest open lease or unsettled outcome on. The leases' order is one that
# only their own index can give, so that PostgreSQL does not wade through the parked ones.
_FLOOR = f"""SELECT COALESCE(MIN(CASE part
        WHEN 1 THEN (SELECT MIN((
            SELECT position FROM cursors WHERE subscription = s.name
                AND reader = CASE s.share WHEN 'one' THEN '' ELSE b.subscriber END)) {_ACTIVE})
        WHEN 2 THEN (SELECT item_id - 1 FROM leases WHERE subscription = s.name AND state = 'open'
            AND (expires_at > :now OR attempts < s.max_attempts)
            ORDER BY state, item_id, expires_at LIMIT 1)
        ELSE (SELECT item_id - 1 FROM outcomes o WHERE {_UNSETTLED}
            AND (o.subscriber = '' OR (SELECT 1 {_ACTIVE} AND b.subscriber = o.subscriber) = 1)
            ORDER BY item_id LIMIT 1)
    END), {MAX_INTEGER})
    FROM subscriptions s, (SELECT 1 AS part UNION ALL SELECT 2 UNION ALL SELECT 3) AS parts
    WHERE s.queue = :queue AND (SELECT 1 {_ACTIVE} LIMIT 1) = 1"""


def head(db: Engine, queue: str) -> Callable[[], tuple[int, int, int] | None]:
    """The queue's count, and the id and time of its oldest item. None if it is empty."""
    rows = db.later(
        """SELECT (SELECT item_count FROM queues WHERE name = :queue), id, created_at
        FROM items WHERE queue = :queue ORDER BY id LIMIT 1""",
        queue=queue,
    )
    return lambda: rows()[0] if rows() else None


def floor(db: Engine, queue: str) -> Callable[[], int]:
    return _later_id(db, _FLOOR, queue=queue)


def end_of_excess(db: Engine, queue: str, excess: int) -> Callable[[], int]:
    """The last id among the `excess` oldest items that nobody holds back, or 0."""
    sql = f"""SELECT MAX(id) FROM (
        SELECT id FROM items WHERE queue = :queue AND id <= ({_FLOOR}) ORDER BY id LIMIT :excess
    ) AS oldest"""
    return _later_id(db, sql, queue=queue, excess=excess)


def end_of_expired(db: Engine, queue: str, after: int, age: int, now: int) -> Callable[[], int]:
    """The last expired id before the first young item past `after`, or 0.

    An item from the future is neither. It goes when one that was published after it has expired.
    """
    sql = f"""SELECT id FROM items WHERE queue = :queue AND created_at < :cutoff
        AND id > :after AND id < COALESCE((
            SELECT id FROM items WHERE queue = :queue AND id > :after
                AND created_at BETWEEN :cutoff AND :horizon ORDER BY id LIMIT 1
        ), {MAX_INTEGER}) ORDER BY id DESC LIMIT 1"""
    times = {"cutoff": now - age, "horizon": now + FUTURE_SECONDS}
    return _later_id(db, sql, queue=queue, after=after, **times)


def oldest_sizes(db: Engine, queue: str, through: int, most: int) -> list[tuple[int, int]]:
    sql = "SELECT id, size FROM items WHERE queue = :queue AND id <= :end ORDER BY id LIMIT :most"
    return db.query(sql, queue=queue, end=through, most=most)


class Traces:
    """The lowest ids that anything refers to, so that most cuts can skip most tables."""

    def __init__(self, db: Engine, queue: str) -> None:
        self._rows = db.later(
            f"""SELECT MIN((SELECT MIN(position) FROM cursors WHERE subscription = s.name)),
                MIN((SELECT MIN(item_id) FROM outcomes WHERE {_UNSETTLED})),
                MIN((SELECT MIN(item_id) FROM leases WHERE subscription = s.name)),
                MIN((SELECT MIN(item_id) FROM acks WHERE subscription = s.name)),
                MIN((SELECT MIN(item_id) FROM awaited_acks WHERE subscription = s.name)),
                MIN((SELECT MIN(item_id) FROM outcomes WHERE subscription = s.name)),
                MIN((SELECT MIN(last_id) FROM spans WHERE subscription = s.name))
            FROM subscriptions s WHERE s.queue = :queue""",
            queue=queue,
        )

    def are_losses(self, last_id: int) -> bool:
        """Whether some reader is not done with an item up to this id."""
        position, unsettled, leased, *_ = self._lowest()
        return position < last_id or min(unsettled, leased) <= last_id

    def tables(self, last_id: int) -> list[str]:
        """Those that have rows about items up to this id."""
        names = ("leases", "acks", "awaited_acks", "outcomes", "spans")
        return [name for name, lowest in zip(names, self._lowest()[2:]) if lowest <= last_id]

    def _lowest(self) -> list[int]:
        return [MAX_INTEGER if lowest is None else lowest for lowest in self._rows()[0]]


def lock_readers(db: Engine, queue: str) -> None:
    db.lock_selected(f"{_READERS} ORDER BY name", queue=queue)


def remove_through(db: Engine, queue: str, last_id: int, tables: list[str]) -> None:
    """Remove items, with what `tables` say of them."""
    for table in tables:
        column = "last_id" if table == "spans" else "item_id"
        where = f"subscription {db.among(_READERS)} AND {column} <= :last_id"
        if table == "awaited_acks":
            from tundish.store import acks

            acks.stop_awaiting(db, where, queue=queue, last_id=last_id)
        else:
            db.send(f"DELETE FROM {table} WHERE {where}", queue=queue, last_id=last_id)
    going = "FROM items WHERE queue = :queue AND id <= :last_id"
    for sql in (
        f"""UPDATE queues SET item_count = item_count - (SELECT COUNT(*) {going})
        WHERE name = :queue""",
        "DELETE FROM queues WHERE name = :queue AND item_count = 0",
        "DELETE FROM latest_items WHERE queue = :queue AND item_id <= :last_id",
        f"DELETE {going}",
    ):
        db.send(sql, queue=queue, last_id=last_id)


def _later_id(db: Engine, sql: str, **parameters: object) -> Callable[[], int]:
    rows = db.later(sql, **parameters)
    return lambda: (rows()[0][0] or 0) if rows() else 0
