"""Binding subscribers to subscriptions, and unbinding them. The caller holds the lock."""

from __future__ import annotations

from tundish.delivery.expiry import retire_at
from tundish.inbox import positions
from tundish.inbox.lookup import rules_of
from tundish.inbox.subscribers import Subscriber
from tundish.rules import Rules
from tundish.store import pending, places, subscriptions
from tundish.store.engine import Engine


def enrol(db: Engine, name: str, who: Subscriber, rules: Rules) -> bool:
    """Bind at a user's word, which also takes back an earlier `unsubscribe`. True if new."""
    _record_place(db, who)
    places.remove_departure(db, name, who.name)
    is_new = not subscriptions.is_bound(db, name, who.name)
    subscriptions.bind(db, name, who.name, False, retire_at(db.now(), rules.expire))
    if is_new and rules.share == "all":
        positions.start(db, name, rules, [who.name])
    db.announce(None)
    return is_new


def join_by_itself(db: Engine, locked: list[str], subscriber: str) -> None:
    """Bind to those `--auto` subscriptions that are still open to it, with one read for all."""
    for name, (rules, newest_id) in pending.joinable(db, subscriber).items():
        if name in locked:
            subscriptions.bind(db, name, subscriber, True, retire_at(db.now(), rules.expire))
            positions.start_at(db, name, rules, [subscriber], newest_id)
            db.announce(None)


def unbind(db: Engine, name: str, subscriber: str, rules: Rules) -> None:
    positions.forget(db, name, rules.share, subscriber)
    subscriptions.unbind(db, name, subscriber)


def yet_to_leave(db: Engine, who: Subscriber) -> set[str]:
    """Its subscriptions, with those that its next pull would join."""
    joinable = places.open_to(db, who.name, who.is_here)
    return {*subscriptions.held_by(db, who.name), *joinable}


def leave(db: Engine, name: str, who: Subscriber) -> None:
    rules = rules_of(db, name)
    unbind(db, name, who.name, rules)
    if rules.auto:
        _record_place(db, who)
        places.add_departure(db, name, who.name)
    db.announce(rules.queue)


def _record_place(db: Engine, who: Subscriber) -> None:
    if who.is_here:
        places.record(db, who.name, who.host, who.repo, who.branch, db.now())
