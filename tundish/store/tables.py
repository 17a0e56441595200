"""Queries on whole tables, for copying an inbox."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tundish.store.engines.base import Engine, Row

_PAGE = 500

# Every table but `items`, with the columns of its key, for copying an inbox in key order.
SMALL_ROW_TABLES = {
    "queues": "name",
    "subscriptions": "name",
    "bindings": "subscription, subscriber",
    "cursors": "subscription, reader",
    "acks": "subscription, item_id",
    "awaited_acks": "subscription, item_id, subscriber",
    "leases": "subscription, item_id",
    "sightings": "fingerprint, queue",
}


def are_empty(db: Engine) -> bool:
    return not any(db.query(f"SELECT 1 FROM {table} LIMIT 1") for table in SMALL_ROW_TABLES)


def pages(db: Engine, table: str) -> Iterator[list[Row]]:
    """A table's rows in the order of its key, whose columns come first in each row."""
    key = SMALL_ROW_TABLES[table]
    names = key.split(", ")
    where = ""
    last: dict[str, object] = {}
    while rows := db.query(f"SELECT * FROM {table} {where} ORDER BY {key} LIMIT {_PAGE}", **last):
        yield rows
        where = f"WHERE ({key}) > (:{', :'.join(names)})"
        last = dict(zip(names, rows[-1]))


def lockable_names(db: Engine) -> tuple[list[str], list[str]]:
    """The queues that are in use, and the subscriptions."""
    queues = db.query("SELECT name FROM queues UNION SELECT queue FROM subscriptions")
    subscriptions = db.query("SELECT name FROM subscriptions")
    return [row[0] for row in queues], [row[0] for row in subscriptions]
