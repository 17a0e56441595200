from __future__ import annotations

from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tundish.records import Item

DEFAULT_LIST_LIMIT = 50


class Reading(Base):
    def show(self, item_id: int) -> Item:
        from tundish.inbox.reading import show

        with self.pool.borrow() as db:
            return show(db, item_id)

    def queues(self) -> dict[str, int]:
        """How many items each queue holds."""
        from tundish.inbox.reading import count_queues

        with self.pool.borrow() as db:
            return count_queues(db)

    def items(
        self,
        queue: str,
        *,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Iterator[Item]:
        """The newest `limit` items, oldest first; -1 gives all. They are read as they are taken."""
        from tundish.inbox.reading import list_items

        return list_items(self.pool, queue, unacked, subscription, limit)
