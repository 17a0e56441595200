"""Placing and moving read positions, with the history that explains them.

The functions' caller holds the subscription's lock.
"""

from __future__ import annotations

from tundish.config import values
from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import SHARED, Cursor, merge, reader_of
from tundish.inbox.lookup import bound_rules
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber, identify
from tundish.rules import Rules
from tundish.store import acks, cursors, history, items, leases, outcomes, subscriptions
from tundish.store.engine import Engine


class Positions(Part):
    def seek(self, name: str, item_id: int, subscriber: str | Subscriber) -> bool:
        """Start the next pull at this id. Returns whether it is past the end, where it stops."""
        subscriber = identify(subscriber).name
        values.check_name("subscription", name)
        values.check_number("an id", item_id, least=0)
        with self.pool.borrow() as db, db.write():
            db.lock_subscriptions([name])
            rules = bound_rules(db, name, subscriber)
            end = items.newest_id(db, rules.queue)
            _seek(db, name, rules.share, subscriber, max(item_id - 1, 0), end)
            db.announce(rules.queue)
            return item_id - 1 > end


def start(db: Engine, name: str, rules: Rules, subscribers: list[str]) -> None:
    """Give each reader its first position, under `--start`."""
    start_at(db, name, rules, subscribers, items.newest_id(db, rules.queue))


def start_at(db: Engine, name: str, rules: Rules, subscribers: list[str], newest_id: int) -> None:
    for reader in [SHARED] if rules.share == "one" else subscribers:
        start_after(db, name, reader, newest_id if rules.start == "new" else 0)


def start_after(db: Engine, name: str, reader: str, position: int) -> None:
    cursors.save(db, name, reader, Cursor(position))
    subscriptions.catch_up(db, name, reader, tells=False)
    outcomes.add_span(db, name, reader, 0, position, "skipped")


def _seek(db: Engine, name: str, share: str, subscriber: str, position: int, end: int) -> None:
    reader = reader_of(share, subscriber)
    whose = subscriber if share == "all" else None
    subscriptions.catch_up(db, name, reader)
    cursor = cursors.get(db, name, reader)
    position = min(position, max(end, cursor.position))
    if position < cursor.position:
        history.forget_after(db, name, whose, position)
        subscriptions.forget_wakes(db, name, whose)
    elif position > cursor.position:
        history.settle_through(db, name, whose, position)
        outcomes.add_span(db, name, reader, cursor.position, position, "skipped")
    cursor.position = position
    cursors.save(db, name, reader, cursor)
    subscriptions.catch_up(db, name, reader, tells=False)


def separate(db: Engine, name: str, subscribers: list[str]) -> None:
    """From `share one` to `all`: each subscriber takes the position, and the leases go."""
    cursor = cursors.get(db, name, SHARED)
    cursor.parked += leases.count_unreported(db, name, db.now(), MAX_INTEGER)
    leases.remove_all(db, name)
    cursors.remove_all(db, name)
    history.hand_over_postponed(db, name, subscribers)
    for subscriber in subscribers:
        cursors.save(db, name, subscriber, cursor)
        own_until = history.end_of_spans(db, name, subscriber)
        outcomes.add_span(db, name, subscriber, own_until, cursor.position, "shared")


def unite(db: Engine, name: str, rules: Rules, subscribers: list[str]) -> None:
    """From `share all` to `one`: the lowest position, past which all is unread again."""
    if not subscribers:
        history.forget_after(db, name, None, 0)
        start(db, name, rules, [])
        return
    cursor = merge([cursors.get(db, name, subscriber) for subscriber in subscribers])
    cursors.remove_all(db, name)
    cursors.save(db, name, SHARED, cursor)
    history.forget_after(db, name, None, cursor.position)
    history.hand_over_postponed(db, name, [SHARED])


def forget(db: Engine, name: str, share: str, subscriber: str) -> None:
    acks.forget_subscriber(db, name, subscriber)
    history.forget_subscriber(db, name, subscriber, share)
    cursors.remove(db, name, subscriber)


def forget_all(db: Engine, name: str) -> None:
    subscriptions.forget_trims(db, name)
    cursors.remove_all(db, name)
    acks.remove_all(db, name)
    leases.remove_all(db, name)
    history.remove_all(db, name)
    subscriptions.forget_wakes(db, name, None)
