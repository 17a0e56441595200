"""A pull that has work: plan, lock, check that the plan stands, record, emit, and then commit.

A plan that runs no expression is quick, so it is made under the lock, and always stands. That
keeps workers who share a queue from all planning on the same item.
"""

from __future__ import annotations

from tundish.delivery.offer import (
    DELAYED,
    DELIVERED,
    UNREAD,
)
from tundish.delivery.turn import Turn
from tundish.errors import CommitUnknownError, UnreachableError
from tundish.hints import Callable, Sequence
from tundish.inbox.pull.plan import Plan, Planner
from tundish.inbox.pull.record import changes_anything, record
from tundish.inbox.pull.request import Emit, Memory, Request
from tundish.records import Delivery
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
    memory: Memory,
    conflicts: int,
) -> tuple[Delivery, bool] | None:
    """The delivery, and whether it stopped short of something more after getting somewhere.

    None means that another process got in between, and the caller should look again.
    """
    visit, plan, kept, also_locked = request.visit, None, 0, []
    if visit:
        from tundish.inbox.pull import notes

        kept, also_locked = notes.room_for(request, memory), notes.locks(request, memory)
        if memory.owes_greeting and visit.greet:
            visit.greet()
    planner = Planner(db, request, seen, memory, kept)
    if request.peek or any(request.evaluates(pending) for pending in seen):
        plan = _hush(request, planner.plan())
        if request.peek or not (memory.notes or any(changes_anything(*each) for each in plan)):
            return _hand_over(request, plan, emit), not request.peek and _has_advanced(plan)
    delivery = None
    try:
        with db.write(request.deadline, lock_wait=request.lock_wait):
            if plan is None:
                db.lock_subscriptions([*also_locked, *(pending.name for pending in seen)])
                standing, is_whole = _plan_under_the_lock(db, request, seen, planner)
            else:
                standing = lock_and_check(db, request, plan, also_locked)
                is_whole = len(standing) == sum(changes_anything(*planned) for planned in plan)
            has_time = request.deadline.left_to_evaluate() > 0
            if not is_whole and has_time and conflicts < _FRESH_STARTS:
                return None
            for pending, turn in _hush(request, standing):
                record(db, request, pending, turn)
            lines = notes.record(db, request, visit, memory, standing) if visit else b""
            if visit and visit.host:  # Or a full disk would give the same item at every event.
                db.write_ahead()
            delivery = _hand_over(request, standing, emit, lines)
    except CommitUnknownError as error:
        if delivery:
            raise
        raise UnreachableError(error.verbatim) from None  # Either way, nothing was consumed.
    return (delivery, _has_advanced(standing)) if delivery or is_whole or not has_time else None


def _has_advanced(plan: Plan) -> bool:
    return any(turn.has_advanced for _, turn in plan)


def lock_and_check(db: Engine, request: Request, plan: Plan, also: Sequence[str] = ()) -> Plan:
    """Lock the subscriptions whose turns change anything, and return the turns that still stand."""
    plan = [planned for planned in plan if changes_anything(*planned)]
    db.lock_subscriptions([*also, *(pending.name for pending, _ in plan)])
    held = survey(db, request.reader, request.name)
    checks = [_check_items(db, request, *planned) for planned in plan]
    bases = {pending.name: pending.basis for pending in held()}
    return [
        (pending, turn)
        for (pending, turn), items_stand in zip(plan, checks)
        if bases.get(pending.name) == pending.basis and items_stand()
    ]


def _check_items(db: Engine, request: Request, pending: Pending, turn: Turn) -> Callable[[], bool]:
    """Whether each item is still on offer, and none to be given, now or later, is acked since."""
    by_source: dict[str, dict[int, str]] = {}
    for outcome in turn.outcomes:
        if outcome.source != UNREAD or pending.rules.share == "one":
            by_source.setdefault(outcome.source, {})[outcome.item_id] = outcome.verdict
    candidates = Candidates(db, pending, request.reader)
    asked = [(ids, candidates.recheck(source, list(ids))) for source, ids in by_source.items()]
    return lambda: all(
        len(rows()) == len(ids)
        and all(passed in (None, ids[n]) for n, passed in rows() if ids[n] in (DELIVERED, DELAYED))
        for ids, rows in asked
    )


def _plan_under_the_lock(
    db: Engine, request: Request, seen: list[Pending], planner: Planner
) -> tuple[Plan, bool]:
    """Also returns whether that is all: a subscription whose rules have changed is left out."""
    held = survey(db, request.reader, request.name)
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


def _hand_over(request: Request, plan: Plan, emit: Emit | None, lines: bytes = b"") -> Delivery:
    printed = [turn for _, turn in plan if turn.output]
    output = b"".join([turn.output for turn in printed]) + lines
    items = [item for turn in printed for item in turn.whole_items]
    delivery = Delivery(output, [turn.batch for turn in printed], request.is_json, items)
    request.deadline.check()
    if delivery and emit is not None:
        emit(delivery)
        request.deadline.check()
    return delivery
