"""Subscribers joining subscriptions, moving about in them, and leaving."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.expiry import retire_at
from tundish.inbox import positions
from tundish.inbox.lookup import bound_rules, rules_of
from tundish.inbox.subscribers import Subscriber
from tundish.records import Subscribed
from tundish.rules import Rules
from tundish.store import departures, items, pending, places, subscriptions
from tundish.store.engine import Engine


def join(db: Engine, name: str, who: Subscriber) -> Subscribed:
    # This is also how the rules are read, and reading waits for no writer.
    with db.read():
        rules = rules_of(db, name)
        if subscriptions.is_enrolled(db, name, who.name, with_place=who.is_here):
            return Subscribed(None, None, False, rules)
    with db.write():
        db.lock_subscriptions([name])
        rules = rules_of(db, name)
        return Subscribed(None, None, enrol(db, name, who, rules), rules)


def enrol(db: Engine, name: str, who: Subscriber, rules: Rules) -> bool:
    """Bind at a user's word, which also takes back an earlier `unsubscribe`. True if new."""
    _record_place(db, who)
    departures.remove(db, name, who.name)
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


def unsubscribe(db: Engine, name: str, who: Subscriber) -> None:
    values.check_name("subscription", name)
    with db.write():
        db.lock_subscriptions([name])
        if name not in _yet_to_leave(db, who):
            bound_rules(db, name, who.name)
        _leave(db, name, who)


def unsubscribe_all(db: Engine, who: Subscriber) -> list[str]:
    with db.write():
        names = _yet_to_leave(db, who)
        db.lock_subscriptions(sorted(names))
        left = sorted(names & _yet_to_leave(db, who))
        for name in left:
            _leave(db, name, who)
        return left


def seek(db: Engine, name: str, item_id: int, subscriber: str) -> bool:
    values.check_name("subscription", name)
    values.check_number("an id", item_id, least=0)
    with db.write():
        db.lock_subscriptions([name])
        rules = bound_rules(db, name, subscriber)
        positions.seek(db, name, rules.share, subscriber, max(item_id - 1, 0))
        db.announce(rules.queue)
        return item_id - 1 > items.newest_id(db, rules.queue)


def _yet_to_leave(db: Engine, who: Subscriber) -> set[str]:
    """Its subscriptions, with those that its next pull would join."""
    joinable = departures.open_to(db, who.name, who.is_here)
    return {*subscriptions.held_by(db, who.name), *joinable}


def _leave(db: Engine, name: str, who: Subscriber) -> None:
    rules = rules_of(db, name)
    unbind(db, name, who.name, rules)
    if rules.auto:
        _record_place(db, who)
        departures.add(db, name, who.name)
    db.announce(rules.queue)


def _record_place(db: Engine, who: Subscriber) -> None:
    if who.is_here:
        places.record(db, who.name, who.host, who.repo, who.branch, db.now())
