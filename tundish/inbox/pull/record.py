"""Writing down a turn."""

from __future__ import annotations

from tundish.delivery.cursors import SHARED, reader_of
from tundish.delivery.moments import START
from tundish.delivery.offer import (
    DELAYED,
    DELIVERED,
    OWED,
    POSTPONED,
    REPEAT,
    RETRY,
    SKIPPED,
    UNSEEN,
    Outcome,
)
from tundish.delivery.turn import Turn
from tundish.inbox.pull.request import Request
from tundish.store import cursors, outcomes, subscriptions
from tundish.store.engine import Engine
from tundish.store.pending import LONGEST_POSTPONEMENT, Pending


def changes_anything(pending: Pending, turn: Turn) -> bool:
    return bool(
        turn.output
        or turn.outcomes
        or turn.passed_over != pending.passed_over
        or turn.cursor() != turn.offer.cursor
        or pending.has_repeats
    )


def record(db: Engine, request: Request, pending: Pending, turn: Turn) -> None:
    """Nothing here waits for an answer, so a server gets it with the commit."""
    name, rules, now = pending.name, pending.rules, db.now()
    reader = reader_of(rules.share, request.reader.subscriber)
    if (cursor := turn.cursor()) != turn.offer.cursor:
        cursors.save(db, name, reader, cursor)
    claimed = [o.item_id for o in turn.outcomes if o.verdict == DELIVERED and o.source != REPEAT]
    if claimed or turn.passed_over != pending.passed_over:
        next_at = now + (rules.every or 0) if claimed else None
        subscriptions.schedule(db, name, request.reader.subscriber, next_at, turn.passed_over)
    if pending.has_repeats and request.reader.takes_over:
        outcomes.owe_repeats(db, name, request.reader)
    if rules.share == "one":
        _record_claims(db, turn, claimed, now)
    elif claimed and rules.consume == "on_ack":
        from tundish.store import acks

        acks.expect(db, name, request.reader.subscriber, claimed)
    _record_outcomes(db, request, pending, turn, reader, now)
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


def _record_outcomes(
    db: Engine, request: Request, pending: Pending, turn: Turn, reader: str, now: int
) -> None:
    name, rules, subscriber = turn.offer.subscription, turn.offer.rules, request.who.name
    delivered, spent = [], []
    passed: list[tuple[Outcome, int | None]] = []
    for outcome in turn.outcomes:
        if outcome.verdict == DELIVERED:
            delivered.append((outcome.item_id, outcome.source == REPEAT))
        elif outcome.source == REPEAT:
            spent += [] if outcome.verdict == OWED else [outcome.item_id]
        elif outcome.source == outcome.verdict == POSTPONED:
            outcomes.postpone_again(db, name, reader, outcome.item_id)
        elif outcome.verdict == DELAYED:  # A longer wait is passed a day at a time.
            passed.append((outcome, min(outcome.due_at or 0, now + LONGEST_POSTPONEMENT)))
        elif outcome.source != RETRY:
            wait = 0 if outcome.message == UNSEEN else outcomes.FIRST_POSTPONEMENT
            passed.append((outcome, now + wait if outcome.verdict == POSTPONED else None))
    if spent:
        outcomes.close(db, name, subscriber, spent)
    outcomes.add_passed(db, name, reader, passed)
    visit, session = request.visit, request.reader.session or None
    at_start = bool(visit and visit.moment == START)
    # An agent that pulls by itself is in a turn, so its session holds the leases as a hook's would.
    at_work = visit.session if visit and visit.host else pending.busy_session
    holder = at_work if rules.takes_leases else None
    outcomes.add_delivered(db, name, subscriber, delivered, session, at_start, holder)
    if rules.select == "latest" and (new := [n for n, again in delivered if not again]):
        is_full = len(new) == rules.limit or any(o.verdict == SKIPPED for o in turn.outcomes)
        spares_quiet = request.reader.is_urgent and not is_full
        outcomes.skip_postponed(db, name, reader, max(new), spares_quiet)


def _record_spans(db: Engine, turn: Turn, reader: str) -> None:
    name, rules = turn.offer.subscription, turn.offer.rules
    through = turn.progress.position if rules.is_per_key else turn.skipped_through
    if through > (after := turn.offer.cursor.position):
        outcomes.add_span_of_items(db, name, reader, rules, after, through)
        if not rules.is_per_key:
            outcomes.delay_unseen(db, name, reader, rules, after, through)
