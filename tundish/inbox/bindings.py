"""Binding subscribers to subscriptions, and unbinding them. The caller holds the lock."""

from __future__ import annotations

from tundish.delivery.expiry import retire_at
from tundish.hints import Collection
from tundish.inbox import positions
from tundish.inbox.lookup import rules_of
from tundish.inbox.subscribers import Subscriber
from tundish.rules import Rules
from tundish.store import items, pending, places, retention, subscriptions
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


def join_by_itself(db: Engine, locked: Collection[str], subscriber: str) -> None:
    """Bind to those `--auto` subscriptions that are still open to it, with one read for all."""
    for name, (rules, newest_id) in pending.joinable(db, subscriber)().items():
        if name in locked:
            _bind_by_itself(db, name, rules, subscriber, db.now(), newest_id)


def join_the_known(db: Engine, name: str, rules: Rules) -> None:
    """For a subscription that becomes `--auto`, or `--start new` would skip their first items."""
    newest_id = items.newest_id(db, rules.queue)
    for subscriber, seen_at in places.yet_to_join(db, name, rules.expire or 0):
        _bind_by_itself(db, name, rules, subscriber, min(seen_at, db.now()), newest_id)


def prepare_addressees(db: Engine, queue: str, agents: list[Subscriber]) -> list[str]:
    """In a publish, have branches join first. Returns those that will not get their items."""
    asked = [
        (who, pending.joinable(db, who.name), subscriptions.reading(db, who.name, queue))
        for who in sorted(agents, key=lambda who: who.name)  # Their places are locked in order.
    ]
    unheard = []
    for who, joinable, reading in asked:
        names = [name for name, (rules, _) in joinable().items() if rules.queue == queue]
        if names and who.is_here:
            retention.lock_readers(db, queue)  # All, since a trim may want them next.
            places.expect(db, who.name, who.repo, who.branch)
            join_by_itself(db, names, who.name)
        elif not reading():
            unheard.append(who.name)
            if who.is_here:  # So that it joins the subscription that is made for it.
                places.expect(db, who.name, who.repo, who.branch)
    return unheard


def _bind_by_itself(
    db: Engine, name: str, rules: Rules, subscriber: str, seen_at: int, newest_id: int
) -> None:
    subscriptions.bind(db, name, subscriber, True, retire_at(seen_at, rules.expire))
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
