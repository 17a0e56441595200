"""The queries behind `list` and `recall`."""

from __future__ import annotations

from itertools import groupby

from tundish.hints import Callable, Row, Sequence
from tundish.records import Ack, Item
from tundish.rules import Rules
from tundish.store.engine import Engine
from tundish.store.items import (
    COLUMNS,
    IS_REPLACED,
    KEYED,
    KEYLESS,
    LARGEST_PAGE,
    from_row,
    is_whole,
    listed,
)

_READERS = "SELECT name FROM subscriptions WHERE queue = :queue"


class Selection:
    """The items of a queue that `list` looks at: all, or those with a key or without an ack."""

    def __init__(
        self, queue: str, key: str | None, unacked: bool, subscription: str | None
    ) -> None:
        self.queue = queue
        self._key = key
        self._unacked = unacked
        self._subscription = subscription

    def before_newest(self, db: Engine, count: int) -> int:
        """An id after which the newest `count` items lie."""
        rows = self._select(db, "id", "ORDER BY id DESC LIMIT 1 OFFSET :count", count=count)
        return rows[0][0] if rows else 0

    def page(
        self, db: Engine, after: int, through: int, size: int, newest_first: bool = False
    ) -> list[Item]:
        """The next `size` items, or as far as the first large one."""
        order = f"ORDER BY id {'DESC' if newest_first else ''} LIMIT {size:d}"
        # Given two comparisons instead, a recent SQLite passes over the index of keys.
        rest = f"AND id BETWEEN :first AND :last {order}"
        return _load(db, self._select(db, COLUMNS, rest, first=after + 1, last=through))

    def _select(self, db: Engine, columns: str, rest: str, **limits: int) -> list[Row]:
        where = "queue = :queue"
        if self._key is not None:
            where += f" AND key = :key AND {KEYED}" if self._key else f" AND {KEYLESS}"
        if self._unacked:
            readers = "= :subscription" if self._subscription else db.among(_READERS)
            # Not NOT EXISTS, which PostgreSQL may turn into a walk through every ack for each item.
            where += f""" AND (
                SELECT 1 FROM acks WHERE subscription {readers} AND item_id = items.id LIMIT 1
            ) IS NULL"""
        return db.query(
            f"SELECT {columns} FROM items WHERE {where} {rest}",
            queue=self.queue,
            key=self._key,
            subscription=self._subscription,
            **limits,
        )


def with_ids(db: Engine, queue: str, item_ids: Sequence[int]) -> tuple[list[Item], int]:
    """The first few of these that are still there, in order, and how many ids that settles."""
    places = {item_id: place for place, item_id in enumerate(item_ids[:LARGEST_PAGE])}
    sql = f"SELECT {COLUMNS} FROM items WHERE queue = :queue AND id IN ({listed(places)})"
    rows = db.query(sql, queue=queue)
    page = _load(db, sorted(rows, key=lambda row: places[row[0]]))
    return page, len(places) if len(page) == len(rows) else places[page[-1].id] + 1


def _load(db: Engine, rows: list[Row]) -> list[Item]:
    end = next((index + 1 for index, row in enumerate(rows) if not is_whole(row)), len(rows))
    return [from_row(db, row) for row in rows[:end]]


def acks_on(db: Engine, queue: str, item_ids: Sequence[int]) -> dict[int, list[Ack]]:
    """Every subscription's acks of these items, and perhaps of their neighbours."""
    # Short ranges, since PostgreSQL may test a list of ids against each ack of a subscription.
    sql = f"""SELECT item_id, subscription, owner, acked_at, result FROM acks
        WHERE subscription {db.among(_READERS)} AND item_id BETWEEN :first AND :last
        ORDER BY subscription"""
    runs = [list(run) for _, run in groupby(item_ids, lambda item_id: item_id // LARGEST_PAGE)]
    found: dict[int, list[Ack]] = {}
    for rows in [db.later(sql, queue=queue, first=min(run), last=max(run)) for run in runs]:
        for item_id, *ack in rows():
            found.setdefault(item_id, []).append(Ack(*ack))
    return found


def newest_given(
    db: Engine,
    held: dict[str, Rules],
    subscriber: str,
    count: int,
    unacked: bool,
    current: bool = False,
) -> list[tuple[int, str]]:
    """Items' ids, newest first, each with the subscription that gave it.

    `current` leaves out those that a later item has replaced, where that counts.
    """
    asked = {
        name: _given(db, name, rules, subscriber, count, unacked, current)
        for name, rules in held.items()
    }
    return sorted(((row[0], name) for name, rows in asked.items() for row in rows()), reverse=True)


def _given(
    db: Engine, name: str, rules: Rules, subscriber: str, count: int, unacked: bool, current: bool
) -> Callable[[], list[Row]]:
    """The ids of the newest items that the subscriber was given, or of those that await its ack.

    Leases and awaited acks are older than the record of outcomes, so they may know of more.
    """
    whose = "subscriber = :subscriber AND subscription = :name"
    sources = [] if unacked else [f"outcomes WHERE {whose} AND times > 0"]
    if rules.takes_leases:
        # The sum keeps a planner from walking everybody's leases for the sake of their order.
        sources.append(
            """(SELECT item_id + 0 AS item_id FROM leases WHERE owner = :subscriber
            AND subscription = :name AND state = 'open' AND expires_at > :now) AS held
            WHERE TRUE"""
        )
    elif rules.consume == "on_ack":
        sources.append(f"awaited_acks WHERE {whose}")
    if not sources:
        return list
    if current and rules.is_per_key:
        stands = f"(SELECT 1 FROM items WHERE id = item_id AND NOT {IS_REPLACED}) = 1"
        sources = [f"{source} AND {stands}" for source in sources]
    newest = "SELECT * FROM (SELECT item_id FROM {} ORDER BY item_id DESC LIMIT :count) AS newest"
    sql = " UNION ".join(map(newest.format, sources))
    return db.later(sql, name=name, subscriber=subscriber, count=count)


def was_given(db: Engine, subscriber: str, item_id: int, queue: str) -> bool:
    its = f"subscription {db.among(_READERS)} AND item_id = :item_id"
    sql = f"""SELECT 1 FROM outcomes WHERE {its} AND subscriber = :subscriber AND times > 0
        UNION ALL SELECT 1 FROM awaited_acks WHERE {its} AND subscriber || '' = :subscriber
        UNION ALL SELECT 1 FROM leases WHERE {its} AND owner || '' = :subscriber"""
    return bool(db.query(sql, subscriber=subscriber, item_id=item_id, queue=queue))
