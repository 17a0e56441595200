"""Queries on `items`, and on `queues`, which counts them so that no publish has to."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.records import Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from tundish.store.engines.base import Engine, Row

# Pages start small because most pulls want few items. A large payload is fetched on its own
# when its turn comes, so a page stays within a few megabytes.
_FIRST_PAGE = 16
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


def remove_through(db: Engine, queue: str, last_id: int) -> int:
    db.send(
        "DELETE FROM latest_items WHERE queue = :queue AND item_id <= :last_id",
        queue=queue,
        last_id=last_id,
    )
    removed = db.execute(
        "DELETE FROM items WHERE queue = :queue AND id <= :last_id", queue=queue, last_id=last_id
    )
    if not db.execute(
        """UPDATE queues SET item_count = item_count - :removed
        WHERE name = :queue AND item_count > :removed""",
        queue=queue,
        removed=removed,
    ):
        db.execute("DELETE FROM queues WHERE name = :queue", queue=queue)
    return removed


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


def count(db: Engine, queue: str) -> int:
    return db.value("SELECT item_count FROM queues WHERE name = :queue", queue=queue) or 0


def count_between(db: Engine, queue: str, after: int, through: int = MAX_INTEGER) -> int:
    return int(
        db.value(
            "SELECT COUNT(*) FROM items WHERE queue = :queue AND id > :after AND id <= :through",
            queue=queue,
            after=after,
            through=through,
        )
    )


def newest_id(db: Engine, queue: str) -> int:
    return db.value("SELECT MAX(id) FROM items WHERE queue = :queue", queue=queue) or 0


def end_of_oldest(db: Engine, queue: str, most: int, through: int) -> int:
    """The last id among the `most` oldest items that are no later than `through`, or 0."""
    last_id = db.value(
        """SELECT MAX(id) FROM (
            SELECT id FROM items WHERE queue = :queue AND id <= :through ORDER BY id LIMIT :most
        ) AS oldest""",
        queue=queue,
        most=most,
        through=through,
    )
    return last_id or 0


def end_of_expired(db: Engine, queue: str, after: int, cutoff: int) -> int:
    """The last id before the first item past `after` that is as young as `cutoff`, or 0."""
    last_id = db.value(
        """SELECT MAX(id) FROM items WHERE queue = :queue AND id < COALESCE((
            SELECT id FROM items WHERE queue = :queue AND id > :after AND created_at >= :cutoff
            ORDER BY id LIMIT 1
        ), :none)""",
        queue=queue,
        after=after,
        cutoff=cutoff,
        none=MAX_INTEGER,
    )
    return last_id or 0


def scan(
    db: Engine,
    queue: str,
    after: int,
    through: int = MAX_INTEGER,
    acked_in: str | None = None,
    newest_first: bool = False,
) -> Iterator[tuple[Item, bool]]:
    """Items, each with whether the subscription `acked_in` has acked it."""
    acked = "EXISTS (SELECT 1 FROM acks WHERE subscription = :acked_in AND item_id = items.id)"
    sql = f"""SELECT {acked if acked_in else "0"}, {COLUMNS} FROM items
        WHERE queue = :queue AND id > :after AND id <= :through
        ORDER BY id {"DESC" if newest_first else ""} LIMIT :page"""
    page = _FIRST_PAGE
    while True:
        rows = db.query(
            sql, queue=queue, after=after, through=through, page=page, acked_in=acked_in
        )
        for row in rows:
            yield from_row(db, queue, row[1:]), bool(row[0])
        if len(rows) < page:
            return
        if newest_first:
            through = rows[-1][1] - 1
        else:
            after = rows[-1][1]
        page = min(page * 4, LARGEST_PAGE)


def from_row(db: Engine, queue: str, row: Row) -> Item:
    item_id, key, created_at, payload = row
    if payload is None:
        payload = db.value("SELECT payload FROM items WHERE id = :id", id=item_id)
    return Item(item_id, queue, key, payload, created_at)
