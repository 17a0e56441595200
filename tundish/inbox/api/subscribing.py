from __future__ import annotations

from tundish.config import values
from tundish.errors import UsageError
from tundish.hints import Iterable
from tundish.inbox.part import Base
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Subscribed, Subscription
from tundish.rules import Rules, make_rules


class Subscribing(Base):
    def subscribe(
        self,
        name: str,
        subscriber: str | Subscriber | None = None,
        queue: str | None = None,
        **rules: object,
    ) -> Subscribed:
        """Bind a subscriber. With a queue, first create the subscription or replace its rules.

        Only a subscription with `auto=True` can do without a subscriber.
        """
        from tundish.inbox.bindings import join
        from tundish.inbox.subscriptions import define

        spell = self.spell_rule
        values.check_name("subscription", name)
        who = None if subscriber is None else identify(subscriber)
        given = [rule for rule, value in rules.items() if value is not None]
        if queue is None and given:
            raise UsageError(
                f"{spell(given[0])} is a rule, and rules are set together with {spell('queue')}"
            )
        with self.pool.borrow() as db:
            if queue is not None and (who is not None or rules.get("auto")):
                return define(db, name, who, make_rules(queue, rules, spell))
            if who is None:
                raise UsageError(f"subscribe needs a subscriber, or {spell('auto')}")
            return join(db, name, who)

    def change(self, name: str, *, unset: Iterable[str] = (), **rules: object) -> Rules:
        """Set some rules, put those named in `unset` back to their defaults, and keep the rest."""
        from tundish.inbox.subscriptions import change

        with self.pool.borrow() as db:
            return change(db, name, rules, unset, self.spell_rule)

    def seek(self, name: str, item_id: int, subscriber: str | Subscriber) -> bool:
        """Start the next pull at this id. Returns whether that may pass over items yet to come."""
        from tundish.inbox.bindings import seek

        with self.pool.borrow() as db:
            return seek(db, name, item_id, identify(subscriber).name)

    def unsubscribe(self, name: str, subscriber: str | Subscriber) -> None:
        from tundish.inbox.bindings import unsubscribe

        with self.pool.borrow() as db:
            unsubscribe(db, name, identify(subscriber))

    def unsubscribe_all(self, subscriber: str | Subscriber) -> list[str]:
        """Leave every subscription, and return their names."""
        from tundish.inbox.bindings import unsubscribe_all

        with self.pool.borrow() as db:
            return unsubscribe_all(db, identify(subscriber))

    def delete(self, name: str, *, force: bool = False) -> None:
        from tundish.inbox.subscriptions import delete

        with self.pool.borrow() as db:
            delete(db, name, force)

    def subscriptions(self) -> list[Subscription]:
        from tundish.inbox.subscriptions import list_subscriptions

        with self.pool.borrow() as db:
            return list_subscriptions(db)

    def check(self) -> list[str]:
        """What is wrong with the subscriptions' rules and expressions."""
        from tundish.inbox.subscriptions import check

        with self.pool.borrow() as db:
            return check(db)
