"""The ways in which an inbox goes quiet or grows with no error. Each finding has its remedy."""

from __future__ import annotations

from tundish.config.values import spell_duration
from tundish.deadline import Deadline
from tundish.errors import EvaluatorError
from tundish.hints import Iterator
from tundish.inbox.items import Items
from tundish.inbox.lookup import no_reader
from tundish.inbox.part import Part
from tundish.inbox.status import Statuses
from tundish.store import health, retention, sources, subscriptions
from tundish.system import home
from tundish.text import quoted

_FAR_OVER = 2  # times a queue's max_items


def stopped_publishers(inbox: Part, deadline: Deadline | None = None) -> list[str]:
    with inbox.pool.borrow() as db, db.read(deadline):
        broken = health.broken_promises(db)
    return [
        f"the publisher of {quoted(queue)} has stopped: it last ran "
        f"{spell_duration(silent, 2)} ago, and promised a run every {spell_duration(every, 2)}; "
        "start it again"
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
    with inbox.pool.borrow() as db, db.read():
        stated = {
            **(retention.all_stated_limits(db) if db.needs_locks else {}),
            **inbox.config.queues,
        }
    for queue, count in inbox.part(Items).queues().items():
        limit = (stated.get(queue) or inbox.config.retention(queue)).max_items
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


def unheard_items(inbox: Part) -> Iterator[str]:
    with inbox.pool.borrow() as db, db.read():
        found = health.unheard(db)
    return (no_reader(queue, subscriber) for queue, subscriber in found)


def source_problems(inbox: Part, are_faults: bool = True) -> list[str]:
    with inbox.pool.borrow() as db, db.read():
        found = sources.problems(db, home.machine())
    return [
        message if machine == home.machine() else f"on {machine.partition('/')[0]}: {message}"
        for machine, message in dict.fromkeys(
            (machine, message)
            for machine, _, message, weight in found
            if (weight == sources.FAULT) == are_faults
        )
    ]


def remembered_limits(inbox: Part) -> Iterator[str]:
    with inbox.pool.borrow() as db, db.read():
        stated = retention.all_stated_limits(db) if db.needs_locks else {}
    for queue, limits in stated.items():
        age = limits.max_age and spell_duration(limits.max_age, 4)
        yield (
            f"for publishers that state no limits, the server remembers of {quoted(queue)}: "
            f"max_items {limits.max_items or 'none'}, max_age {age or 'none'}"
        )
