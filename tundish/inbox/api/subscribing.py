from __future__ import annotations

from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.records import Subscribed


class Subscribing(Base):
    def subscribe(
        self, name: str, subscriber: str, queue: str | None = None, **rules: object
    ) -> Subscribed:
        """Bind a subscriber. With a queue, first create the subscription or replace its rules."""
        from tundish.inbox.subscribing import subscribe

        with self.pool.borrow() as db:
            return subscribe(db, name, subscriber, queue, rules, self.spell_rule)

    def unsubscribe(self, name: str, subscriber: str) -> None:
        from tundish.inbox.subscribing import unsubscribe

        with self.pool.borrow() as db:
            unsubscribe(db, name, subscriber)

    def delete(self, name: str, *, force: bool = False) -> None:
        from tundish.inbox.subscribing import delete

        with self.pool.borrow() as db:
            delete(db, name, force)

    def check(self) -> list[str]:
        """What is wrong with the subscriptions' rules and expressions."""
        from tundish.inbox.subscribing import check

        with self.pool.borrow() as db:
            return check(db)
