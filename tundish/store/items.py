"""Queries on `items`, and on `queues`, which counts them so that no publish has to."""

from __future__ import annotations

from tundish.config.values import LONGEST_DELAY
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Callable, Iterable, Record, Row, Sequence
from tundish.records import Item
from tundish.store.engine import Engine

# A checked key, a payload as compact JSON, and the addressee or else "".
Entry = tuple["str | None", str, str]

# A large payload is fetched on its own when its turn comes, so a page stays within megabytes.
LARGEST_PAGE = 256
SMALL_PAYLOAD = "CASE WHEN size <= 8192 THEN payload END"
COLUMNS_WITH = "id, queue, key, {}, created_at, addressee, due_at, wakes, sender".format  # Item's
COLUMNS = COLUMNS_WITH(SMALL_PAYLOAD)
KEYLESS, KEYED = "COALESCE(key, '') = ''", "key <> ''"
IS_REPLACED = """(items.key <> '' AND id <> COALESCE((SELECT item_id FROM latest_keys k
    WHERE k.key = items.key AND k.queue = items.queue AND k.addressee = items.addressee), 0))"""
# A later time than any delay allows comes from a wrong clock.
IS_DELAYED = f"due_at BETWEEN :now + 1 AND :now + {LONGEST_DELAY + FUTURE_SECONDS}"
UNSETTLED = "COALESCE(retry_at, length(session)) IS NOT NULL"  # of its outcome, as the index has it
# What ends a fact of `@git` only replaces it. A string's own quotes would be escaped.
WITHDRAWS = """payload LIKE '%"open":false%'"""


class Envelope(Record):
    """What all the items of one publish share."""

    after: int | None = None
    wake: bool = True
    sender: str | None = None


def listed(item_ids: Iterable[int]) -> str:
    return ", ".join(f"{item_id:d}" for item_id in item_ids)


def lanes(
    reader: str | None, per_key: bool = False, queue: str = ":queue"
) -> list[tuple[str, str]]:
    """Walks that together meet a reader's items, or with None everyone's, and no others.

    Each is the column of its ids and where they are, and has an index of its own. So a reader's
    cost grows neither with the items of others nor, `per_key`, with those that were replaced.
    """
    items, latest = f"items WHERE queue = {queue}", f"latest_keys WHERE queue = {queue}"
    if reader is None and not per_key:
        return [("id", items)]
    if reader is None:
        keyless = [("id", f"{items} AND addressee {to} '' AND {KEYLESS}") for to in ("=", "<>")]
        return [*keyless, ("item_id", f"{latest} AND item_id > 0")]
    column, keyed = ("item_id", latest) if per_key else ("id", items)
    return [
        lane
        for to in ("''", reader)
        for lane in (
            ("id", f"{items} AND addressee = {to} AND {KEYLESS}"),
            (column, f"{keyed} AND addressee = {to} AND {KEYED}"),
        )
    ]


def walk(db: Engine, of_lanes: list[tuple[str, str]], between: str, order: str = "") -> str:
    """A query for the first `:count` ids of these lanes. In `between`, `{0}` is the id."""
    parts = [f"SELECT {n} FROM {rows} AND {between.format(n)}" for n, rows in of_lanes]
    return db.merged(parts, f"ORDER BY 1 {order} LIMIT :count")


def add(
    db: Engine, queue: str, ids: Sequence[int], entries: Sequence[Entry], envelope: Envelope
) -> bool:
    """Returns whether any has a key."""
    keys, payloads, addressees = zip(*entries)
    count, now = len(ids), db.now()
    columns: dict[str, Iterable[object]] = {
        "id": ids,
        "queue": [queue] * count,
        "created_at": [now] * count,
        "size": map(len, payloads),
        "payload": payloads,
    }
    # The others keep their defaults where they can, as binding a None takes as long as a row.
    if has_keys := keys.count(None) < count:
        columns["key"] = keys
    if any(addressees):
        columns["addressee"] = addressees
    if envelope.after or envelope.sender or not envelope.wake:
        columns["due_at"] = [envelope.after and now + envelope.after] * count
        columns["wakes"], columns["sender"] = (
            [int(envelope.wake)] * count,
            [envelope.sender] * count,
        )
    db.insert(f"items ({', '.join(columns)})", list(zip(*columns.values())))
    if has_keys:
        latest = dict(zip(zip(keys, addressees), ids))
        db.insert(
            "latest_keys (key, addressee, queue, item_id)",
            [(key, to, queue, item_id) for (key, to), item_id in latest.items() if key],
            "ON CONFLICT (key, queue, addressee) DO UPDATE SET item_id = excluded.item_id",
        )
    db.insert(
        "queues (name, item_count)",
        [(queue, count)],
        "ON CONFLICT (name) DO UPDATE SET item_count = queues.item_count + excluded.item_count",
    )
    return has_keys


def get(db: Engine, item_id: int) -> Item | None:
    rows = db.query(f"SELECT {COLUMNS_WITH('payload')} FROM items WHERE id = :id", id=item_id)
    return Item(*rows[0]) if rows else None


def envelope_of(db: Engine, item_id: int) -> Item | None:
    """The item, with null for its payload."""
    sql = f"""SELECT {COLUMNS_WITH("'null'")} FROM items WHERE id = :id"""
    return next((Item(*row) for row in db.query(sql, id=item_id)), None)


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


def with_addressed(db: Engine, queues: Iterable[str]) -> set[str]:
    """Those that hold an addressed item."""
    firsts = (
        f"(SELECT MAX(addressee) FROM items WHERE queue = :queue AND {kind})"
        for kind in (KEYLESS, KEYED)
    )
    sql = f"SELECT {', '.join(firsts)}"
    asked = {queue: db.later(sql, queue=queue) for queue in queues}
    return {queue for queue, rows in asked.items() if any(rows()[0])}


def newest_id(db: Engine, queue: str) -> int:
    return db.value("SELECT MAX(id) FROM items WHERE queue = :queue", queue=queue) or 0


def is_whole(row: Row) -> bool:
    """Whether a row of COLUMNS has its payload."""
    return row[3] is not None


def from_row(db: Engine, row: Row) -> Item:
    item = Item(*row)
    if not is_whole(row):
        item.payload_json = db.value("SELECT payload FROM items WHERE id = :id", id=item.id)
    return item


def replaced_among(db: Engine, item_ids: Iterable[int]) -> set[int]:
    ids = listed([0, *item_ids])
    return {
        row[0] for row in db.query(f"SELECT id FROM items WHERE id IN ({ids}) AND {IS_REPLACED}")
    }
