"""A pull that has work: lock, plan each turn, record it, emit, and only then commit."""

from __future__ import annotations

import time

from tundish.config.values import MAX_INTEGER
from tundish.delivery import turn as turns
from tundish.delivery.cursors import reader_of
from tundish.errors import EvaluatorError
from tundish.inbox.expressions import ExpressionRunner
from tundish.inbox.lookup import rules_of
from tundish.records import Delivery
from tundish.store import cursors, items, subscriptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tundish.delivery.turn import Offer, Turn
    from tundish.inbox.pulling import Pull
    from tundish.store.engines.base import Engine
    from tundish.store.pending import Prospect

EVALUATION_SECONDS = 2


def deliver(
    db: Engine,
    pull: Pull,
    seen: list[Prospect],
    emit: Callable[[Delivery], object] | None,
    peek: bool,
    only_items: bool,
) -> Delivery | None:
    """None means that it got past items that do not match, and the caller should look again."""
    with db.read(pull.deadline) if peek else db.write(pull.deadline):
        prospects = pull.prospects(db, db.now()) if peek else lock(db, pull, seen)
        now = db.now()
        planned = plan(db, pull, prospects, now)
        if only_items and not any(turn.batch.ids for turn in planned):
            has_time = time.monotonic() < pull.deadline.evaluate_by - 0.1
            return (
                None if not peek and skip_ahead(db, planned, now) and has_time else pull.nothing()
            )
        if not peek:
            for turn in planned:
                _record(db, turn, now)
        printed = [turn for turn in planned if turn.output]
        output = b"".join([turn.output for turn in printed])
        delivery = Delivery(output, [turn.batch for turn in printed], pull.is_json)
        pull.deadline.check()
        if delivery and emit is not None:
            emit(delivery)
            pull.deadline.check()
        return delivery


def lock(db: Engine, pull: Pull, seen: list[Prospect]) -> list[Prospect]:
    """Lock what a look found, and return as much of it as still has work."""
    names = [prospect.name for prospect in seen]
    db.lock_subscriptions(names)
    return [prospect for prospect in pull.prospects(db, db.now()) if prospect.name in names]


def plan(db: Engine, pull: Pull, prospects: list[Prospect], now: int) -> list[Turn]:
    budget = turns.Budget(None if pull.is_json else pull.max_bytes)
    until = min(time.monotonic() + EVALUATION_SECONDS, pull.deadline.evaluate_by)
    planned = []
    with ExpressionRunner(until) as runner:
        for prospect in prospects:
            offer = _offer(db, prospect, pull.subscriber, now)
            try:
                turn = turns.plan(offer, runner.for_turn(offer.rules), budget)
            except EvaluatorError as fault:
                if pull.name is not None:
                    raise
                turn = turns.plan_fault(offer, str(fault), budget)
            budget.spend(turn.output)
            planned.append(turn)
    return planned


def skip_ahead(db: Engine, planned: list[Turn], now: int) -> bool:
    """Record, unreported, the turns without items that stopped short of something more."""
    moving = [
        turn
        for turn in planned
        if turn.batch.more
        and (turn.passed_over or turn.progress.position != turn.offer.cursor.position)
    ]
    for turn in moving:
        turn.output = b""
        _record(db, turn, now)
    return bool(moving)


def _offer(db: Engine, prospect: Prospect, subscriber: str, now: int) -> Offer:
    name = prospect.name
    rules = rules_of(db, name)
    cursor = cursors.get(db, name, reader_of(rules.share, subscriber))
    offer = turns.Offer(name, subscriber, rules, cursor)
    offer.count_unread = lambda: items.count_between(db, rules.queue, cursor.position)
    offer.unread = items.scan(
        db,
        rules.queue,
        cursor.position,
        acked_in=name if rules.share == "one" else None,
        newest_first=rules.select == "latest",
    )
    if rules.share == "one":
        from tundish.store import leases

        waiting = leases.waiting_ids(db, name, now) if prospect.has_retries else ()
        offer.retries = filter(None, (items.get(db, item_id) for item_id in waiting))
        offer.newly_parked = leases.count_unreported(db, name, now, MAX_INTEGER)
        if rules.max_held is not None:
            offer.held = leases.count_held(db, name, subscriber, now)
    elif rules.consume == "on_ack":
        from tundish.store import acks

        offer.unacked = acks.awaited_from(db, name, subscriber)
    return offer


def _record(db: Engine, turn: Turn, now: int) -> None:
    offer, ids = turn.offer, turn.batch.ids
    name, subscriber, rules = offer.subscription, offer.subscriber, offer.rules
    if turn.cursor() != offer.cursor:
        cursors.save(db, name, reader_of(rules.share, subscriber), turn.cursor())
    next_at = now + (rules.every or 0) if ids else None
    subscriptions.schedule(db, name, subscriber, next_at, turn.passed_over)
    if rules.share == "one":
        _record_claims(db, turn, now)
    elif ids and rules.consume == "on_ack":
        from tundish.store import acks

        acks.expect(db, name, subscriber, ids)


def _record_claims(db: Engine, turn: Turn, now: int) -> None:
    from tundish.store import acks, leases

    offer, ids = turn.offer, turn.batch.ids
    name = offer.subscription
    if turn.output and offer.newly_parked:
        leases.record_reported(db, name, now)
    if offer.rules.takes_leases:
        leases.grant(db, name, ids, offer.subscriber, now + offer.rules.lease)
    elif ids:
        acks.add(db, name, ids, offer.subscriber, now)
        # These were leased before the rules changed to on-read.
        for item_id in ids:
            if item_id <= offer.cursor.position:
                leases.remove(db, name, item_id)
