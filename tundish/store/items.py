"""Queries on `items`, and on `queues`, which counts them so that no publish has to."""

from __future__ import annotations

from tundish.hints import Callable, Iterable, Row, Sequence
from tundish.records import Item
from tundish.store.engine import Engine

Entry = tuple["str | None", str]  # a checked key, and a payload as compact JSON

# A large payload is fetched on its own when its turn comes, so a page stays within megabytes.
LARGEST_PAGE = 256
COLUMNS = "id, key, created_at, CASE WHEN size <= 8192 THEN payload END"


def add(
    db: Engine,
    queue: str,
    ids: Sequence[int],
    keys: Sequence[str | None],
    times: Sequence[int],
    payloads: Sequence[str],
) -> None:
    columns: dict[str, Iterable[object]] = {
        "id": ids,
        "queue": [queue] * len(ids),
        "created_at": times,
        "size": map(len, payloads),
        "payload": payloads,
    }
    # `sqlite3` takes nearly as long to bind a None as all the rest of a row.
    if keys.count(None) < len(keys):
        columns["key"] = keys
    db.insert(f"items ({', '.join(columns)})", list(zip(*columns.values())))
    latest = {key: item_id for key, item_id in zip(keys, ids) if key}
    db.insert(
        "latest_items (key, queue, item_id)",
        [(key, queue, item_id) for key, item_id in latest.items()],
        "ON CONFLICT (key, queue) DO UPDATE SET item_id = excluded.item_id",
    )
    db.insert(
        "queues (name, item_count)",
        [(queue, len(ids))],
        "ON CONFLICT (name) DO UPDATE SET item_count = queues.item_count + excluded.item_count",
    )


def get(db: Engine, item_id: int) -> Item | None:
    rows = db.query(
        "SELECT id, queue, key, payload, created_at FROM items WHERE id = :id", id=item_id
    )
    return Item(*rows[0]) if rows else None


def queue_of(db: Engine, item_id: int) -> str | None:
    queue: str | None = db.value("SELECT queue FROM items WHERE id = :id", id=item_id)
    return queue


def counts(db: Engine) -> dict[str, int]:
    return dict(db.query("SELECT name, item_count FROM queues ORDER BY name"))


def count_between(db: Engine, queue: str, after: int, through: int) -> Callable[[], int]:
    sql = "SELECT COUNT(*) FROM items WHERE queue = :queue AND id > :after AND id <= :through"
    rows = db.later(sql, queue=queue, after=after, through=through)
    return lambda: int(rows()[0][0])


def extent(db: Engine, queue: str) -> Callable[[], Row]:
    """The queue's count, and its oldest and newest ids. All are 0 if it is empty."""
    rows = db.later(
        """SELECT (SELECT item_count FROM queues WHERE name = :queue),
        (SELECT MIN(id) FROM items WHERE queue = :queue),
        (SELECT MAX(id) FROM items WHERE queue = :queue)""",
        queue=queue,
    )
    return lambda: tuple(value or 0 for value in rows()[0])


def newest_id(db: Engine, queue: str) -> int:
    return db.value("SELECT MAX(id) FROM items WHERE queue = :queue", queue=queue) or 0


def from_row(db: Engine, queue: str, row: Row) -> Item:
    item_id, key, created_at, payload = row
    if payload is None:
        payload = db.value("SELECT payload FROM items WHERE id = :id", id=item_id)
    return Item(item_id, queue, key, payload, created_at)
