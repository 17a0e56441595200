"""The queries behind `list`."""

from __future__ import annotations

from tundish.store.items import COLUMNS, LARGEST_PAGE, from_row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.records import Item
    from tundish.store.engines.base import Engine


class Selection:
    """The items of a queue that `list` shows: all, or those without an ack."""

    def __init__(self, queue: str, unacked: bool, subscription: str | None) -> None:
        self._queue = queue
        self._subscription = subscription
        self._unacked = unacked

    def _where(self, db: Engine) -> str:
        if not self._unacked:
            return "queue = :queue"
        which = "name = :subscription" if self._subscription else "queue = :queue"
        readers = db.among(f"SELECT name FROM subscriptions WHERE {which}")
        # Not NOT EXISTS, which PostgreSQL may turn into a walk through every ack for each item.
        return f"""queue = :queue AND (
            SELECT 1 FROM acks WHERE subscription {readers} AND item_id = items.id LIMIT 1
        ) IS NULL"""

    def before_newest(self, db: Engine, count: int) -> int:
        """An id after which the newest `count` items lie."""
        last_left_out = db.value(
            f"SELECT id FROM items WHERE {self._where(db)} ORDER BY id DESC LIMIT 1 OFFSET :count",
            queue=self._queue,
            subscription=self._subscription,
            count=count,
        )
        return last_left_out or 0

    def page(self, db: Engine, after: int, through: int) -> list[Item]:
        """The next few items: a page, or as far as the first large one."""
        rows = db.query(
            f"""SELECT {COLUMNS} FROM items
            WHERE {self._where(db)} AND id > :after AND id <= :through ORDER BY id LIMIT :page""",
            queue=self._queue,
            subscription=self._subscription,
            after=after,
            through=through,
            page=LARGEST_PAGE,
        )
        end = next((index + 1 for index, row in enumerate(rows) if row[3] is None), len(rows))
        return [from_row(db, self._queue, row) for row in rows[:end]]
