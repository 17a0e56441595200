"""Queries on what a queue's readers are not done with, among the items about to be removed."""

from __future__ import annotations

from tundish.config.values import GIT_SUBSCRIPTION, MAIL_SUBSCRIPTION
from tundish.delivery.cursors import SHARED, Cursor
from tundish.hints import Any, Callable, Record, Row
from tundish.store import items, leases
from tundish.store.engine import Engine
from tundish.store.items import IS_REPLACED, UNSETTLED, WITHDRAWS
from tundish.store.retention import ACTIVE, HEARS_ALL

# These scalar subqueries stand where EXISTS might become a walk through a subscription's rows.
_OF_ITEM = "WHERE subscription = :name AND item_id = items.id"
_UNACKED = f"(SELECT 1 FROM acks {_OF_ITEM}) IS NULL"
_UNLEASED = f"(SELECT 1 FROM leases {_OF_ITEM}) IS NULL"
_UNSETTLED_IDS = f"""SELECT item_id FROM outcomes
    WHERE subscription = :name AND {UNSETTLED} AND item_id <= :last_id"""
_VARIABLES = ("subscriber", "repo", "branch")
_POSITION = "(SELECT position FROM cursors WHERE subscription = s.name AND reader = {})".format
_GOING = "FROM items WHERE queue = :queue AND id <= :last_id"
# The last of the items that go which is for every reader of a subscription.
_LAST_FOR_ALL = f"""CASE WHEN {HEARS_ALL} THEN :last_id
    ELSE (SELECT COALESCE(MAX(id), 0) {_GOING} AND addressee || '' = '') END"""


class Part(Record):
    """Those of a queue's items past an id that meet a condition."""

    condition: str
    after: int = 0


class Reader:
    """A cursor that is not done with some of the items up to `last_id`."""

    def __init__(self, db: Engine, queue: str, last_id: int, row: dict[str, Any]) -> None:
        name, reader, has_unsettled = row["name"], row["reader"], row["has_unsettled"]
        self.subscription: str = name
        self.name: str = reader
        self.filter: str | None = row["filter_jq"]
        self.is_personal = any(f"${word}" in (self.filter or "") for word in _VARIABLES)
        self.variables = {
            "subscriber": reader or None,
            "repo": row["repo"],
            "branch": row["branch"],
        }
        self.cursor = Cursor(*[row[field] for field in Cursor.__annotations__])
        self.has_leases = bool(row["has_leases"])
        if self.cursor.position < row["trimmed_through"]:
            self.cursor.dropped += 1  # as `subscriptions.catch_up` would have it
            self.cursor.position = row["trimmed_through"]
        self._db = db
        self._parameters = {"queue": queue, "name": name, "reader": reader, "last_id": last_id}
        self._is_news = "" if row["hears_all"] else "AND addressee IN ('', :reader)"
        if row["selection"] == "latest_per_key":
            self._is_news += f" AND {IS_REPLACED} IS NOT TRUE"
        if name in (GIT_SUBSCRIPTION, MAIL_SUBSCRIPTION):
            self._is_news += f" AND NOT {WITHDRAWS} AND {_UNACKED}"
        # The items that wait for the filter, and those known to have matched.
        self.undecided: list[Part] = []
        self.matched: list[Part] = []
        if self.cursor.position < last_id:
            unclaimed = f"AND {_UNACKED} AND {_UNLEASED}" if reader == SHARED else ""
            self.undecided.append(Part(f"id <= :last_id {unclaimed}", self.cursor.position))
        if has_unsettled:
            postponed = f"{_UNSETTLED_IDS} AND retry_at IS NOT NULL AND subscriber = :reader"
            whose = "" if reader == SHARED else "AND subscriber = :reader"
            unconfirmed = f"{_UNSETTLED_IDS} AND session IS NOT NULL {whose}"
            self.undecided.append(Part(f"id {db.among(postponed)}"))
            self.matched.append(Part(f"id {db.among(unconfirmed)} AND {_UNLEASED}"))
        if self.has_leases:
            self.matched.append(Part(f"id {db.among(leases.OPEN_THROUGH)}"))

    def count(self, part: Part) -> Callable[[], int]:
        rows = self._select("COUNT(*)", part)
        return lambda: int(rows()[0][0])

    def page(self, part: Part, after: int) -> list[Row]:
        """Rows for `items.from_row`."""
        order = f"ORDER BY id LIMIT {items.LARGEST_PAGE}"
        return self._select(items.COLUMNS, Part(part.condition, after), order)()

    def _select(self, columns: str, part: Part, order: str = "") -> Callable[[], list[Row]]:
        sql = f"""SELECT {columns} FROM items
            WHERE queue = :queue AND id > :after AND {part.condition} {self._is_news} {order}"""
        return self._db.later(sql, **self._parameters, after=part.after)


def readers(db: Engine, queue: str, last_id: int) -> list[Reader]:
    """One that is retired, or has none of these items, costs nothing and stays where it is."""
    of_queue = "s.queue = :queue"
    active = ACTIVE.replace("FROM bindings b WHERE", "FROM subscriptions s, bindings b WHERE")
    rows = db.named(
        f"""SELECT s.name, c.reader, s.filter_jq, s.selection, s.trimmed_through, p.repo, p.branch,
            {HEARS_ALL} AS hears_all, MAX(concerned.is_unsettled) AS has_unsettled,
            (SELECT 1 FROM leases WHERE subscription = s.name AND item_id <= :last_id LIMIT 1
            ) AS has_leases,
            c.position, c.parked, c.errors, c.dropped, c.last_error
        FROM (
            SELECT s.name, b.subscriber AS reader, 0 AS is_unsettled {active} AND {of_queue}
                AND s.share = 'all' AND {_LAST_FOR_ALL} > 0
                AND {_LAST_FOR_ALL} > {_POSITION("b.subscriber")}
            UNION SELECT s.name, '', 0 FROM subscriptions s WHERE {of_queue} AND s.share = 'one'
            UNION SELECT s.name, going.addressee, 0 FROM subscriptions s,
                (SELECT addressee || '' AS addressee, MAX(id) AS id {_GOING} GROUP BY 1) AS going
                WHERE {of_queue} AND addressee <> '' AND going.id > {_POSITION("addressee")}
            UNION SELECT s.name, CASE s.share WHEN 'one' THEN '' ELSE subscriber END, 1
                FROM subscriptions s CROSS JOIN outcomes WHERE {of_queue} AND subscription = s.name
                AND {UNSETTLED} AND item_id <= :last_id
        ) AS concerned CROSS JOIN subscriptions s CROSS JOIN cursors c
        LEFT JOIN places p ON p.subscriber = c.reader
        WHERE s.name = concerned.name AND c.subscription = s.name AND c.reader = concerned.reader
        GROUP BY s.name, c.subscription, c.reader, p.subscriber""",
        queue=queue,
        last_id=last_id,
    )
    return [Reader(db, queue, last_id, row) for row in rows()]


def mark_for_the_retired(db: Engine, queue: str, last_id: int) -> None:
    sql = f"""UPDATE subscriptions AS s SET trimmed_through = {_LAST_FOR_ALL}
        WHERE queue = :queue AND expire_seconds IS NOT NULL AND trimmed_through < {_LAST_FOR_ALL}"""
    db.send(sql, queue=queue, last_id=last_id)
