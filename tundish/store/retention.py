"""Queries for retention: how far a queue can be cut, and the cut itself.

Those that return a function cost no round trip until it is called.
"""

from __future__ import annotations

from tundish.config.settings import Retention
from tundish.config.values import MAX_INTEGER
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Callable
from tundish.store import dedupe
from tundish.store.engine import Engine
from tundish.store.items import IS_DELAYED, UNSETTLED

_READERS = "SELECT name FROM subscriptions WHERE queue = :queue"
_UNSETTLED = f"subscription = s.name AND {UNSETTLED}"
_IS_ACTIVE = f"COALESCE(b.retire_at, {MAX_INTEGER}) > :now"
ACTIVE = f"FROM bindings b WHERE b.subscription = s.name AND joined_by_itself >= 0 AND {_IS_ACTIVE}"
_ACTIVE_AS = f"""SELECT 1 FROM bindings b
    WHERE b.subscription = s.name AND b.subscriber = {{}} AND {_IS_ACTIVE}""".format
HEARS_ALL = "(s.overhear = 1 OR s.share = 'one')"
_OF_QUEUE = "FROM subscriptions s WHERE s.queue = :queue"
_LOWEST_POSITION = f"""(SELECT MIN((SELECT position FROM cursors WHERE subscription = s.name
    AND reader = CASE s.share WHEN 'one' THEN '' ELSE b.subscriber END)) {ACTIVE})"""
# The leases' order is one that only their own index can give, so that PostgreSQL does not wade
# through the parked ones.
_LOWEST_OPEN = f"""(SELECT item_id FROM leases WHERE subscription = s.name AND state = 'open'
    AND (expires_at > :now OR attempts < s.max_attempts)
    AND (SELECT 1 {ACTIVE} LIMIT 1) = 1 ORDER BY state, item_id, expires_at LIMIT 1)"""
_LOWEST_UNSETTLED = f"""(SELECT item_id FROM outcomes o WHERE {_UNSETTLED}
    AND item_id <= (SELECT MAX(id) FROM oldest) AND CASE o.subscriber
    WHEN '' THEN (SELECT 1 {ACTIVE} LIMIT 1) ELSE ({_ACTIVE_AS("o.subscriber")}) END = 1
    ORDER BY item_id LIMIT 1)"""
# The count limit keeps what an active reader has yet to read, what is not yet due, and everything
# from the lowest open lease or unsettled outcome on.
_IS_HELD = f"""(CASE WHEN i.addressee = '' THEN i.id > (SELECT MIN({_LOWEST_POSITION}) {_OF_QUEUE})
        ELSE (SELECT 1 {_OF_QUEUE} AND ({_ACTIVE_AS("i.addressee")}) = 1 AND i.id > (
            SELECT position FROM cursors WHERE subscription = s.name AND reader = i.addressee
        ) LIMIT 1) = 1 OR i.id > (SELECT MIN({_LOWEST_POSITION}) {_OF_QUEUE} AND {HEARS_ALL}) END
    OR i.id >= (SELECT MIN({_LOWEST_OPEN}) {_OF_QUEUE})
    OR i.id >= (SELECT MIN({_LOWEST_UNSETTLED}) {_OF_QUEUE}) OR {IS_DELAYED})"""
_TRACES = {
    **dict.fromkeys(("leases", "acks", "awaited_acks", "outcomes"), "item_id"),
    "spans": "last_id",
}
_OLDEST = """(SELECT id, addressee, due_at FROM items WHERE queue = :queue AND id > :after
    ORDER BY id LIMIT :count)"""


def head(db: Engine, queue: str) -> Callable[[], tuple[int, int, int] | None]:
    """The queue's count, and the id and time of its oldest item. None if it is empty."""
    rows = db.later(
        """SELECT (SELECT item_count FROM queues WHERE name = :queue), id, created_at
        FROM items WHERE queue = :queue ORDER BY id LIMIT 1""",
        queue=queue,
    )
    return lambda: rows()[0] if rows() else None


def unheld(db: Engine, queue: str, after: int, count: int) -> Callable[[], tuple[int, int]]:
    """How many of the next `count` items come before one that is held, and the last one's id."""
    sql = f"""WITH oldest AS {_OLDEST} SELECT COUNT(*), COALESCE(MAX(id), :after) FROM oldest
        WHERE id < COALESCE((SELECT MIN(id) FROM oldest i WHERE {_IS_HELD}), {MAX_INTEGER})"""
    rows = db.later(sql, queue=queue, after=after, count=count)
    return lambda: rows()[0]


def stated_limits(db: Engine, queue: str) -> Callable[[], Retention | None]:
    rows = db.later("SELECT max_items, max_age FROM queue_limits WHERE queue = :queue", queue=queue)
    return lambda: Retention(*rows()[0]) if rows() else None


def all_stated_limits(db: Engine) -> dict[str, Retention]:
    rows = db.query("SELECT queue, max_items, max_age FROM queue_limits ORDER BY queue")
    return {queue: Retention(*limits) for queue, *limits in rows}


def state_limits(db: Engine, queue: str, limits: Retention) -> None:
    db.insert(
        "queue_limits (queue, max_items, max_age)",
        [(queue, limits.max_items, limits.max_age)],
        """ON CONFLICT (queue) DO UPDATE
        SET max_items = excluded.max_items, max_age = excluded.max_age""",
    )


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
        lowest = {
            # Where readers expire there may be thousands, and `losses` finds those concerned.
            "position": """CASE WHEN s.expire_seconds > 0 THEN 0
                ELSE (SELECT MIN(position) FROM cursors WHERE subscription = s.name) END""",
            "unsettled": f"(SELECT MIN(item_id) FROM outcomes WHERE {_UNSETTLED})",
            **{
                table: f"(SELECT MIN({column}) FROM {table} WHERE subscription = s.name)"
                for table, column in _TRACES.items()
            },
        }
        columns = ", ".join(f"MIN({sql}) AS {name}" for name, sql in lowest.items())
        self._rows = db.named(f"SELECT {columns} {_OF_QUEUE}", queue=queue)

    def are_losses(self, last_id: int) -> bool:
        """Whether some reader may not be done with an item up to this id."""
        is_unread = self._reaches("position", last_id - 1)
        return is_unread or any(self._reaches(n, last_id) for n in ("unsettled", "leases"))

    def tables(self, last_id: int) -> list[str]:
        """Those that have rows about items up to this id."""
        return [table for table in _TRACES if self._reaches(table, last_id)]

    def _reaches(self, name: str, last_id: int) -> bool:
        lowest = self._rows()[0][name]
        return lowest is not None and lowest <= last_id


def lock_readers(db: Engine, queue: str) -> None:
    db.lock_selected(f"{_READERS} ORDER BY name", queue=queue)


def remove_through(db: Engine, queue: str, last_id: int, tables: list[str]) -> None:
    """Remove items, with what `tables` say of them."""
    if "outcomes" in tables:
        dedupe.note_given(db, queue, last_id)
    for table in tables:
        where = f"subscription {db.among(_READERS)} AND {_TRACES[table]} <= :last_id"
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
        "DELETE FROM latest_keys WHERE queue = :queue AND item_id > 0 AND item_id <= :last_id",
        f"DELETE {going}",
    ):
        db.send(sql, queue=queue, last_id=last_id)


def _later_id(db: Engine, sql: str, **parameters: object) -> Callable[[], int]:
    rows = db.later(sql, **parameters)
    return lambda: (rows()[0][0] or 0) if rows() else 0
