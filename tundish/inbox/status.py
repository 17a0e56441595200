"""Where each subscriber stands."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.cursors import reader_of
from tundish.records import Status
from tundish.store import acks, cursors, items, leases, subscriptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.delivery.rules import Rules
    from tundish.store.engines.base import Engine


def status(db: Engine) -> list[Status]:
    with db.read():
        rules, now = subscriptions.everything(db), db.now()
        return [
            _status(db, name, rules[name], subscriber, next_at, now)
            for name, subscriber, next_at in subscriptions.bindings(db)
        ]


def _status(db: Engine, name: str, rules: Rules, subscriber: str, next_at: int, now: int) -> Status:
    cursor = cursors.get(db, name, reader_of(rules.share, subscriber))
    states = leases.count_by_state(db, name, now, values.MAX_INTEGER)
    unread = items.count_between(db, rules.queue, cursor.position) + states.get("waiting", 0)
    if rules.share == "one":
        unread -= acks.count_between(db, name, cursor.position, values.MAX_INTEGER)
    return Status(
        subscription=name,
        subscriber=subscriber,
        queue=rules.queue,
        cursor=cursor.position,
        unread=unread,
        next_at=next_at,
        dropped=cursor.dropped,
        errors=cursor.errors,
        parked=states.get("parked", 0),
        last_error=cursor.last_error,
    )
