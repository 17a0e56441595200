from __future__ import annotations

from tundish.hints import Duration
from tundish.inbox.part import Base
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Fate, Status


class Upkeep(Base):
    def status(self, subscriber: str | Subscriber | None = None) -> list[Status]:
        from tundish.inbox.status import status

        with self.pool.borrow() as db:
            return status(db, None if subscriber is None else identify(subscriber).name)

    def why(self, item_id: int, subscriber: str | Subscriber | None = None) -> list[Fate]:
        """What became of an item, for each subscriber of its queue or for one."""
        from tundish.inbox.why import why

        with self.pool.borrow() as db:
            return why(db, item_id, None if subscriber is None else identify(subscriber).name)

    def purge(self, queue: str, older_than: Duration | None = None) -> int:
        """Remove a queue's items, and return how many there were."""
        from tundish.inbox.purge import purge

        with self.pool.borrow() as db:
            return purge(db, queue, older_than)
