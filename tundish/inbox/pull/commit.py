"""A pull that has work: plan, lock, check that the plan stands, record, emit, and then commit.

A plan that runs no expression is quick, so it is made under the lock, and always stands. That
keeps workers who share a queue from all planning on the same item.
"""

from __future__ import annotations

from tundish.delivery.cursors import SHARED, reader_of
from tundish.delivery.offer import (
    DELIVERED,
    POSTPONED,
    REPEAT,
    REPLACED,
    RETRY,
    SKIPPED,
    UNREAD,
    UNSEEN,
)
from tundish.delivery.turn import Turn
from tundish.errors import CommitUnknownError, UnreachableError
from tundish.hints import Callable
from tundish.inbox.pull.plan import Plan, Planner
from tundish.inbox.pull.request import Emit, Request, Verdicts
from tundish.records import Delivery
from tundish.store import cursors, outcomes, subscriptions
from tundish.store.candidates import Candidates
from tundish.store.engine import Engine
from tundish.store.pending import Pending, survey

# After this many plans were overtaken, a pull makes do with the turns that still stand.
_FRESH_STARTS = 2


def deliver(
    db: Engine,
    request: Request,
    seen: list[Pending],
    emit: Emit | None,
    verdicts: Verdicts,
    conflicts: int,
) -> tuple[Delivery, bool] | None:
    """The delivery, and whether it stopped short of something more after getting somewhere.

    None means that another process got in between, and the caller should look again.
    """
    plan = None
    if request.peek or any(request.evaluates(pending) for pending in seen):
        plan = _hush(request, Planner(db, request, seen, verdicts).plan())
        if request.peek or not any(changes_anything(*planned) for planned in plan):
            return _hand_over(request, plan, emit), not request.peek and _has_advanced(plan)
    delivery = None
    try:
        with db.write(request.deadline, lock_wait=request.lock_wait):
            if plan is None:
                standing, is_whole = _plan_under_the_lock(db, request, seen)
            else:
                standing = lock_and_check(db, request, plan)
                is_whole = len(standing) == sum(changes_anything(*planned) for planned in plan)
            has_time = request.deadline.left_to_evaluate() > 0
            if not is_whole and has_time and conflicts < _FRESH_STARTS:
                return None
            for pending, turn in _hush(request, standing):
                record(db, request, pending, turn)
            delivery = _hand_over(request, standing, emit)
    except CommitUnknownError as error:
        if delivery:
            raise
        raise UnreachableError(error.verbatim) from None  # Either way, nothing was consumed.
    return (delivery, _has_advanced(standing)) if delivery or is_whole or not has_time else None


def _has_advanced(plan: Plan) -> bool:
    return any(turn.has_advanced for _, turn in plan)


def lock_and_check(db: Engine, request: Request, plan: Plan) -> Plan:
    """Lock the subscriptions whose turns change anything, and return the turns that still stand."""
    plan = [planned for planned in plan if changes_anything(*planned)]
    db.lock_subscriptions([pending.name for pending, _ in plan])
    held = survey(db, request.reader, request.name)
    checks = [_check_items(db, request, *planned) for planned in plan]
    bases = {pending.name: pending.basis for pending in held()}
    return [
        (pending, turn)
        for (pending, turn), items_stand in zip(plan, checks)
        if bases.get(pending.name) == pending.basis and items_stand()
    ]


def _check_items(db: Engine, request: Request, pending: Pending, turn: Turn) -> Callable[[], bool]:
    """Whether each item is still on offer, and those to be delivered have not been acked since."""
    by_source: dict[str, dict[int, str]] = {}
    for outcome in turn.outcomes:
        if outcome.source != UNREAD or pending.rules.share == "one":
            by_source.setdefault(outcome.source, {})[outcome.item_id] = outcome.verdict
    candidates = Candidates(db, pending, request.reader)
    asked = [(ids, candidates.recheck(source, list(ids))) for source, ids in by_source.items()]
    return lambda: all(
        len(rows()) == len(ids) and not any(passed and ids[n] == DELIVERED for n, passed in rows())
        for ids, rows in asked
    )


def _plan_under_the_lock(db: Engine, request: Request, seen: list[Pending]) -> tuple[Plan, bool]:
    """Also returns whether that is all: a subscription whose rules have changed is left out."""
    db.lock_subscriptions([pending.name for pending in seen])
    held = survey(db, request.reader, request.name)
    planner = Planner(db, request, seen, {})
    planner.ask_ahead(from_the_cursor=True)
    rules = {pending.name: pending.rules for pending in seen}
    locked = [pending for pending in held() if pending.name in rules]
    same = [p for p in locked if p.rules == rules[p.name] and not request.evaluates(p)]
    return planner.plan([p for p in same if request.has_work(p)]), len(same) == len(seen)


def _hush(request: Request, plan: Plan) -> Plan:
    """Take back an output that is not worth its reader's attention. Its counts stay owed."""
    printed = [turn for _, turn in plan if turn.output]
    has_items = any(turn.batch.ids for turn in printed)
    has_counts = any(turn.has_counts for turn in printed)
    if not has_items and (request.only_items or (request.thorough and not has_counts)):
        for turn in printed:
            turn.output = b""
    return plan


def _hand_over(request: Request, plan: Plan, emit: Emit | None) -> Delivery:
    printed = [turn for _, turn in plan if turn.output]
    output = b"".join([turn.output for turn in printed])
    items = [item for turn in printed for item in turn.whole_items]
    delivery = Delivery(output, [turn.batch for turn in printed], request.is_json, items)
    request.deadline.check()
    if delivery and emit is not None:
        emit(delivery)
        request.deadline.check()
    return delivery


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
