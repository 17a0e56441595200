from __future__ import annotations

from tundish.errors import ConflictError
from tundish.hints import Duration, Iterable
from tundish.inbox.part import Base
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Lease


class Leasing(Base):
    def ack(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        result: object = None,
        result_json: str | None = None,
    ) -> None:
        """`result` is kept with the ack. `result_json` gives it as JSON, which may be `null`."""
        conflicts = self.ack_many(
            [item_id], subscriber, subscription, result=result, result_json=result_json
        )
        if conflicts:
            raise conflicts[item_id]

    def ack_many(
        self,
        item_ids: Iterable[int],
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        result: object = None,
        result_json: str | None = None,
    ) -> dict[int, ConflictError]:
        """Ack in one transaction. Returns the ids that were another's, each with its conflict."""
        from tundish.inbox.leases import ack, stored_result

        ids, name = list(item_ids), identify(subscriber).name
        stored = stored_result(result, result_json)
        with self.pool.borrow() as db:
            return ack(db, ids, name, subscription, stored)

    def release(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        reason: str | None = None,
    ) -> None:
        from tundish.inbox.leases import release

        with self.pool.borrow() as db:
            release(db, item_id, identify(subscriber).name, subscription, reason)

    def extend(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        duration: Duration | None = None,
    ) -> int:
        """Returns the time until which the lease now lasts."""
        from tundish.inbox.leases import extend

        with self.pool.borrow() as db:
            return extend(db, item_id, identify(subscriber).name, subscription, duration)

    def retry(self, name: str, item_ids: Iterable[int] | None = None) -> list[int]:
        """Offer these parked items again, or all of them, and return their ids."""
        from tundish.inbox.leases import retry

        with self.pool.borrow() as db:
            return retry(db, name, item_ids)

    def leases(self, name: str | None = None) -> list[Lease]:
        from tundish.inbox.leases import list_leases

        with self.pool.borrow() as db:
            return list_leases(db, name)
