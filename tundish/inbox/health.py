"""The ways in which an inbox goes quiet or grows with no error. Each finding has its remedy."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import EvaluatorError
from tundish.hints import Iterator
from tundish.inbox.items import Items
from tundish.inbox.part import Part
from tundish.inbox.status import Statuses
from tundish.store import health, source_states, subscriptions
from tundish.text import quoted

_FAR_OVER = 2  # times a queue's max_items
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def stopped_publishers(inbox: Part, deadline: Deadline | None = None) -> list[str]:
    with inbox.pool.borrow() as db, db.read(deadline):
        broken = health.broken_promises(db)
    return [
        f"the publisher of {quoted(queue)} has stopped: it last ran {_span(silent)} ago, "
        f"and promised a run every {_span(every)}; start it again"
        for queue, every, silent in broken
    ]


def missing_jq(inbox: Part, subscriber: str, deadline: Deadline) -> list[str]:
    """A pull says so once, to the agent, and after that its subscriptions just deliver nothing."""
    with inbox.pool.borrow() as db, db.read(deadline):
        held = subscriptions.held_by(db, subscriber).values()
    if any(rules.filter or rules.template for rules in held):
        from tundish.evaluator.guard import Evaluator

        try:
            with Evaluator() as evaluator:
                evaluator.start()
        except EvaluatorError as fault:
            return [str(fault)]
    return []


def hears_github(inbox: Part, subscriber: str, deadline: Deadline) -> bool:
    with inbox.pool.borrow() as db, db.read(deadline):
        return source_states.feeds(db, subscriber)


def stuck_items(inbox: Part) -> Iterator[str]:
    parked = {row.subscription: row.parked for row in inbox.part(Statuses).status() if row.parked}
    for name, count in parked.items():
        yield (
            f"{name} has {_items(count, 'parked')}: "
            f"see tundish leases {name}, then tundish retry {name} or ack"
        )
    with inbox.pool.borrow() as db, db.read():
        postponed = health.postponed(db)
    for name, count, first in postponed:
        yield (
            f"{name} has {_items(count, 'postponed')}, for which its expressions ran short of "
            f"time: see tundish why {first}, and make them cheaper"
        )


def overgrown_queues(inbox: Part) -> Iterator[str]:
    readers = sorted(inbox.part(Statuses).status(), key=lambda row: row.cursor)
    for queue, count in inbox.part(Items).queues().items():
        limit = inbox.config.retention(queue).max_items
        if limit is None or count <= limit * _FAR_OVER:
            continue
        keeps = f"keeps {quoted(queue)} at {count} items, far over its max_items of {limit}"
        with inbox.pool.borrow() as db, db.read():
            holds = health.holds(db, queue, limit)
        for row in (row for row in readers if row.queue == queue):
            leave = f"tundish unsubscribe {row.subscription} --as {row.subscriber}"
            if row.unread > limit:
                cause = f"{row.unread} unread: have it pull, or run {leave}"
            elif item := holds.get((row.subscription, row.subscriber)):
                cause = f"item {item} unfinished: see tundish why {item}, or run {leave}"
            else:
                continue
            yield f"{row.subscriber} {keeps}, with {cause}"


def placeless_readers(inbox: Part) -> Iterator[str]:
    with inbox.pool.borrow() as db, db.read():
        readers = health.placeless_readers(db)
    for name, subscriber in readers:
        yield (
            f"the filter of {name} uses $repo or $branch, which are null for {subscriber}: "
            "only a subscriber that @here names has them"
        )


def patterns(inbox: Part) -> Iterator[str]:
    """Queue names that were probably meant to match others."""
    with inbox.pool.borrow() as db, db.read():
        named = dict.fromkeys([*inbox.config.queues, *health.queues_read(db)])
    existing = inbox.part(Items).queues()
    for queue in named:
        if queue not in existing and any(mark in queue for mark in "*?["):
            yield f"queue names are literal, so {quoted(queue)} matches no other; name each queue"


def _items(count: int, kind: str) -> str:
    return f"{count} {kind} item{'s' * (count > 1)}"


def _span(seconds: int) -> str:
    """In its two largest units, such as 1h30m."""
    parts: list[str] = []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2])
