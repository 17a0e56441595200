from __future__ import annotations

from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.api.base import Duration
    from tundish.records import Status


class Upkeep(Base):
    def status(self) -> list[Status]:
        from tundish.inbox.status import status

        with self.pool.borrow() as db:
            return status(db)

    def purge(self, queue: str, older_than: Duration | None = None) -> int:
        """Remove a queue's items, and return how many there were."""
        from tundish.inbox.retention import purge

        with self.pool.borrow() as db:
            return purge(db, queue, older_than)
