"""Queries on what a queue's readers are not done with, among the items about to be removed."""

from __future__ import annotations

from tundish.delivery.cursors import SHARED, Cursor
from tundish.hints import Callable, Record, Row
from tundish.store import items, leases
from tundish.store.engine import Engine
from tundish.store.outcomes import IS_REPLACED, UNSETTLED

# These scalar subqueries stand where EXISTS might become a walk through a subscription's rows.
_OF_ITEM = "WHERE subscription = :name AND item_id = items.id"
_UNACKED = f"(SELECT 1 FROM acks {_OF_ITEM}) IS NULL"
_UNLEASED = f"(SELECT 1 FROM leases {_OF_ITEM}) IS NULL"
_UNSETTLED_IDS = f"""SELECT item_id FROM outcomes
    WHERE subscription = :name AND {UNSETTLED} AND item_id <= :last_id"""


class Part(Record):
    """Those of a queue's items past an id that meet a condition."""

    condition: str
    after: int = 0


class Reader:
    """A cursor that is not done with some of the items up to `last_id`."""

    def __init__(self, db: Engine, queue: str, last_id: int, row: Row) -> None:
        name, reader, self.filter, select, repo, branch, has_unsettled, has_leases, *cursor = row
        self.subscription: str = name
        self.name: str = reader
        self.variables = {"subscriber": reader or None, "repo": repo, "branch": branch}
        self.cursor = Cursor(*cursor)
        self.has_leases = bool(has_leases)
        self._db = db
        self._is_per_key = select == "latest_per_key"
        self._parameters = {"queue": queue, "name": name, "reader": reader, "last_id": last_id}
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
        if has_leases:
            self.matched.append(Part(f"id {db.among(leases.OPEN_THROUGH)}"))

    def count(self, part: Part) -> Callable[[], int]:
        rows = self._select("COUNT(*)", part)
        return lambda: int(rows()[0][0])

    def page(self, part: Part, after: int) -> list[Row]:
        """Rows for `items.from_row`."""
        order = f"ORDER BY id LIMIT {items.LARGEST_PAGE}"
        return self._select(items.COLUMNS, Part(part.condition, after), order)()

    def _select(self, columns: str, part: Part, order: str = "") -> Callable[[], list[Row]]:
        current = f"AND ({IS_REPLACED}) IS NOT TRUE" if self._is_per_key else ""
        sql = f"""SELECT {columns} FROM items
            WHERE queue = :queue AND id > :after AND {part.condition} {current} {order}"""
        return self._db.later(sql, **self._parameters, after=part.after)


def readers(db: Engine, queue: str, last_id: int) -> list[Reader]:
    rows = db.query(
        f"""SELECT * FROM (
            SELECT s.name, c.reader, s.filter_jq, s.selection, p.repo, p.branch,
                (SELECT 1 FROM outcomes WHERE subscription = s.name AND {UNSETTLED}
                    AND item_id <= :last_id AND (c.reader = '' OR subscriber = c.reader) LIMIT 1
                ) AS has_unsettled,
                (SELECT 1 FROM leases WHERE subscription = s.name AND item_id <= :last_id LIMIT 1
                ) AS has_leases,
                c.position, c.parked, c.errors, c.dropped, c.last_error
            FROM subscriptions s JOIN cursors c ON c.subscription = s.name
            LEFT JOIN places p ON p.subscriber = c.reader
            WHERE s.queue = :queue
        ) AS readers WHERE position < :last_id OR has_unsettled = 1 OR has_leases = 1""",
        queue=queue,
        last_id=last_id,
    )
    return [Reader(db, queue, last_id, row) for row in rows]
