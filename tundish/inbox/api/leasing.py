from __future__ import annotations

from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tundish.inbox.api.base import Duration
    from tundish.records import Lease


class Leasing(Base):
    def ack(self, item_id: int, subscriber: str, subscription: str | None = None) -> None:
        from tundish.inbox.leasing import ack

        with self.pool.borrow() as db:
            ack(db, item_id, subscriber, subscription)

    def release(self, item_id: int, subscriber: str, subscription: str | None = None) -> None:
        from tundish.inbox.leasing import release

        with self.pool.borrow() as db:
            release(db, item_id, subscriber, subscription)

    def extend(
        self,
        item_id: int,
        subscriber: str,
        subscription: str | None = None,
        duration: Duration | None = None,
    ) -> int:
        """Returns the time until which the lease now lasts."""
        from tundish.inbox.leasing import extend

        with self.pool.borrow() as db:
            return extend(db, item_id, subscriber, subscription, duration)

    def retry(self, name: str, item_ids: Iterable[int] | None = None) -> list[int]:
        """Offer these parked items again, or all of them, and return their ids."""
        from tundish.inbox.leasing import retry

        with self.pool.borrow() as db:
            return retry(db, name, item_ids)

    def leases(self, name: str | None = None) -> list[Lease]:
        from tundish.inbox.leasing import list_leases

        with self.pool.borrow() as db:
            return list_leases(db, name)
