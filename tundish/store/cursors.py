"""Queries on `cursors`."""

from __future__ import annotations

from tundish.delivery.cursors import Cursor
from tundish.store.engine import Engine

# In the order of Cursor's attributes.
_FIELDS = "position, parked, errors, dropped, last_error"


def get(db: Engine, subscription: str, reader: str) -> Cursor:
    sql = f"SELECT {_FIELDS} FROM cursors WHERE subscription = :subscription AND reader = :reader"
    return Cursor(*db.query(sql, subscription=subscription, reader=reader)[0])


def save(db: Engine, subscription: str, reader: str, cursor: Cursor) -> None:
    db.insert(
        f"cursors (subscription, reader, {_FIELDS})",
        [(subscription, reader, *vars(cursor).values())],
        """ON CONFLICT (subscription, reader) DO UPDATE SET position = excluded.position,
        parked = excluded.parked, errors = excluded.errors, dropped = excluded.dropped,
        last_error = excluded.last_error""",
    )


def remove(db: Engine, subscription: str, reader: str) -> None:
    sql = "DELETE FROM cursors WHERE subscription = :subscription AND reader = :reader"
    db.send(sql, subscription=subscription, reader=reader)


def remove_all(db: Engine, subscription: str) -> None:
    db.send("DELETE FROM cursors WHERE subscription = :subscription", subscription=subscription)
