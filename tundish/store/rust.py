"""Queries on the database of the Rust program of the same name, which show it as schema 1."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import SHARED, Cursor
from tundish.records import Item
from tundish.rules import RULES, Rules
from tundish.store import tables
from tundish.store.engine import Engine
from tundish.store.sqlite.faults import damaged
from tundish.store.tables import Table

AS_VERSION = 1

_OF_SUBSCRIPTIONS = "subscription IN (SELECT name FROM subscriptions)"
_ON_ITEMS = f"{_OF_SUBSCRIPTIONS} AND EXISTS (SELECT 1 FROM items WHERE id = item)"


def _table(name: str, key: str, source: str, /, *same: str, **others: str) -> Table:
    columns = {**{column: column for column in same}, **others}
    listed = ", ".join(f"{value} AS {column}" for column, value in columns.items())
    return Table(name, list(columns), key.split(), f"SELECT {listed} FROM {source}")


# fmt: off
TABLES = (
    _table("items", "id", "items", "id", "queue", "key", "created_at", "payload",
           size="length(payload)"),
    _table("queues", "name", "items GROUP BY queue", name="queue", item_count="COUNT(*)"),
    _table("bindings", "subscription subscriber", f"subscribers WHERE {_OF_SUBSCRIPTIONS}",
           "subscription", "subscriber", "next_at"),
    _table("acks", "subscription item_id", f"acks WHERE {_ON_ITEMS}",
           "subscription", "owner", "acked_at", item_id="item"),
    # Parking that no pull has reported is in the subscription's count, which the cursor takes.
    _table("leases", "subscription item_id", f"leases WHERE {_ON_ITEMS}",
           "subscription", "owner", "attempts", "expires_at", item_id="item",
           state="CASE WHEN parked THEN 'reported' ELSE 'open' END"),
)
# fmt: on


def subscriptions(db: Engine) -> dict[str, Rules]:
    found = {}
    for name, queue, text in db.query("SELECT name, queue, rules FROM subscriptions ORDER BY name"):
        try:
            given = {**json.loads(text), "queue": queue}
        except (TypeError, ValueError):
            raise damaged(db.name, f"the rules of {name} are not a JSON object") from None
        known: dict[str, Any] = {
            rule.name: min(value, MAX_INTEGER) if isinstance(value, int) else value
            for rule in RULES
            if (value := given.get(rule.name)) is not None
        }
        found[name] = Rules(**known)
    return found


def cursors(db: Engine, name: str, rules: Rules) -> dict[str, Cursor]:
    """Each of the subscription's readers, with its position and the counts owed to it."""
    if rules.share == "one":
        sql = """SELECT :shared, scan, parked, errors, dropped, last_error
            FROM subscriptions WHERE name = :name"""
    else:
        sql = """SELECT subscriber, cursor, 0, errors, dropped, last_error
            FROM subscribers WHERE subscription = :name"""
    return {reader: Cursor(*row) for reader, *row in db.query(sql, name=name, shared=SHARED)}


def ranges_read(db: Engine, name: str) -> list[tuple[str, int, int]]:
    """Each subscriber, with the ids after which and through which it has read."""
    sql = "SELECT subscriber, origin, cursor FROM subscribers WHERE subscription = :name"
    return db.query(sql, name=name)


def unacked(db: Engine, name: str, after: int, through: int) -> Iterator[list[Item]]:
    """Pages of the items in a range of the subscription's queue that it has not acked."""
    source = f"""items WHERE id > {after:d} AND id <= {through:d}
        AND queue = (SELECT queue FROM subscriptions WHERE name = :subscription)
        AND NOT EXISTS (SELECT 1 FROM acks WHERE subscription = :subscription AND item = id)"""
    table = _table("items", "id", source, "id", "queue", "key", "payload", "created_at")
    for rows in tables.pages(db, table, subscription=name):
        yield [Item(*row) for row in rows]
