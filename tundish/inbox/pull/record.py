"""Writing down a turn. Nothing here waits for an answer, so a server gets it with the commit."""

from __future__ import annotations

from tundish.delivery.cursors import SHARED, reader_of
from tundish.delivery.offer import DELIVERED, POSTPONED, REPEAT, REPLACED, RETRY, SKIPPED, UNSEEN
from tundish.delivery.turn import Turn
from tundish.inbox.pull.request import Request
from tundish.store import cursors, outcomes, subscriptions
from tundish.store.engine import Engine
from tundish.store.pending import Pending


def changes_anything(pending: Pending, turn: Turn) -> bool:
    return bool(
        turn.output
        or turn.outcomes
        or turn.passed_over != pending.passed_over
        or turn.cursor() != turn.offer.cursor
        or pending.has_repeats
    )


def record(db: Engine, request: Request, pending: Pending, turn: Turn) -> None:
    name, rules, now = pending.name, pending.rules, db.now()
    reader = reader_of(rules.share, request.reader.subscriber)
    if turn.cursor() != turn.offer.cursor:
        cursors.save(db, name, reader, turn.cursor())
    claimed = [o.item_id for o in turn.outcomes if o.verdict == DELIVERED and o.source != REPEAT]
    if claimed or turn.passed_over != pending.passed_over:
        next_at = now + (rules.every or 0) if claimed else None
        subscriptions.schedule(db, name, request.reader.subscriber, next_at, turn.passed_over)
    if pending.has_repeats and request.reader.again:
        outcomes.owe_repeats(
            db, name, request.reader.subscriber, request.reader.session, request.reader.again
        )
    if rules.share == "one":
        _record_claims(db, turn, claimed, now)
    elif claimed and rules.consume == "on_ack":
        from tundish.store import acks

        acks.expect(db, name, request.reader.subscriber, claimed)
    _record_outcomes(db, request, turn, reader, now)
    _record_spans(db, turn, reader)


def _record_claims(db: Engine, turn: Turn, claimed: list[int], now: int) -> None:
    from tundish.store import acks, leases

    offer, name = turn.offer, turn.offer.subscription
    if turn.output and offer.newly_parked:
        leases.record_reported(db, name, offer.rules.max_attempts)
    retried = [outcome for outcome in turn.outcomes if outcome.source == RETRY]
    if retried:
        outcomes.close(db, name, None, [outcome.item_id for outcome in retried])
    # An item under on-read was leased before the rules changed.
    ended = [o.item_id for o in retried if o.verdict != DELIVERED or not offer.rules.takes_leases]
    if ended:
        leases.remove(db, name, *ended)
    if offer.rules.takes_leases:
        leases.grant(db, name, claimed, offer.subscriber, now, offer.rules.lease)
    elif claimed:
        acks.add(db, name, sorted(claimed), offer.subscriber, now)
    if decided := {o.item_id for o in turn.outcomes if o.source == POSTPONED}.intersection(claimed):
        outcomes.remove(db, name, SHARED, decided)


def _record_outcomes(db: Engine, request: Request, turn: Turn, reader: str, now: int) -> None:
    name = turn.offer.subscription
    delivered, passed, spent = [], [], []
    for outcome in turn.outcomes:
        if outcome.verdict == DELIVERED:
            delivered.append((outcome.item_id, outcome.source == REPEAT))
        elif outcome.source == REPEAT:
            spent.append(outcome.item_id)
        elif outcome.source == outcome.verdict == POSTPONED:
            outcomes.postpone_again(db, name, reader, outcome.item_id)
        elif outcome.source != RETRY:
            wait = 0 if outcome.message == UNSEEN else outcomes.FIRST_POSTPONEMENT
            passed.append((outcome, now + wait if outcome.verdict == POSTPONED else None))
    if spent:
        outcomes.close(db, name, request.reader.subscriber, spent)
    outcomes.add_passed(db, name, reader, passed)
    at_start = request.reader.moment == "start"
    outcomes.add_delivered(
        db,
        name,
        request.reader.subscriber,
        delivered,
        request.reader.session or None,
        at_start,
        now,
    )
    if turn.offer.rules.select == "latest" and (new := [n for n, again in delivered if not again]):
        outcomes.skip_postponed(db, name, reader, before=max(new))


def _record_spans(db: Engine, turn: Turn, reader: str) -> None:
    offer = turn.offer
    is_per_key = offer.rules.select == "latest_per_key"
    through = turn.progress.position if is_per_key else turn.skipped_through
    if through > (after := offer.cursor.position):
        verdict = REPLACED if is_per_key else SKIPPED
        name, queue = offer.subscription, offer.rules.queue
        outcomes.add_span_of_items(db, name, reader, queue, after, through, verdict)
