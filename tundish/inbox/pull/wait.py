"""Waiting for an item: to pull it, or for a reason to wake an agent."""

from __future__ import annotations

import time

from tundish.delivery.offer import DELAYED, DELIVERED, RETRY, UNREAD, Candidate
from tundish.delivery.turn import Turn
from tundish.errors import CommitUnknownError, UnreachableError
from tundish.hints import Callable, Sequence
from tundish.inbox import waiters
from tundish.inbox.pull import pages
from tundish.inbox.pull.attempt import attempt, look
from tundish.inbox.pull.commit import lock_and_check
from tundish.inbox.pull.plan import Plan, Planner
from tundish.inbox.pull.record import changes_anything, record
from tundish.inbox.pull.request import Emit, Memory, Request
from tundish.inbox.sessions import Session
from tundish.inbox.waiters import Miss
from tundish.records import Delivery
from tundish.store import leases, subscriptions
from tundish.store.engine import Engine
from tundish.store.pending import Pending

_MARKS_KEPT = 1000


def wait_to_pull(db: Engine, request: Request, emit: Emit | None, seconds: int) -> Delivery:
    until = time.monotonic() + min(seconds, request.deadline.left_to_evaluate())
    memory = Memory()

    def pull() -> Delivery | Miss:
        is_first = not memory.has_looked
        done = attempt(db, request, emit, memory)
        if is_first and not done.delivery:
            pages.prepare(db, request, done.held)
        return done.delivery or _miss(done.held, done.has_advanced)

    delivery = waiters.wait(db, pull, lambda: until - time.monotonic(), request.deadline)
    return delivery or Delivery(b"", [], request.is_json)


def wait_for_news(
    db: Engine, request: Request, keep_waiting: Callable[[], bool], session: Session | None
) -> bool:
    """News is an item, or an attempt, that the agent was not yet woken for."""
    examined: list[object] = []
    memory = Memory()

    def find_news() -> bool | Miss:
        while True:
            held = look(db, request, memory)
            seen = [pending for pending in held if request.has_work(pending)]
            # Nothing is consumed here, so the same items would be planned at every look.
            evidence = [pending.evidence for pending in seen]
            if not seen or evidence == examined or not keep_waiting():
                return _miss(held)
            if session and session.is_at_work(db, request.who.name):
                return _miss(held)
            marks = _Marks(db, request, seen)
            # Each has a budget of its own, so that none is hidden by another's old items.
            plan = [
                planned
                for pending in seen
                for planned in Planner(db, request, [pending], memory, sift=marks.sift).plan()
            ]
            has_news, is_settled = _save(db, request, plan)
            if has_news:
                return True
            examined[:] = evidence if is_settled else []
            if not is_settled and not any(turn.has_advanced for _, turn in plan):
                return _miss(held)  # It had no time at all, so let the machine breathe.

    def seconds_left() -> float:
        return waiters.PAUSE_SECONDS if keep_waiting() else 0

    return bool(waiters.wait(db, find_news, seconds_left, request.deadline))


def _miss(held: list[Pending], has_advanced: bool = False) -> Miss:
    soonest = min((each.changes_in for each in held if each.changes_in), default=None)
    # The inbox's clock counts whole seconds, so the last one may be nearly over.
    look_within = 0 if has_advanced else soonest and max(soonest - 1, 0.25)
    return Miss(sorted({each.rules.queue for each in held}), look_within)


def _save(db: Engine, request: Request, plan: Plan) -> tuple[bool, bool]:
    """Mark the news and keep the progress. Says whether there is news, and whether that is all."""
    for _, turn in plan:
        if not turn.batch.ids:
            turn.output = b""
    is_settled = not any(turn.batch.more and not turn.batch.ids for _, turn in plan)
    changing = [planned for planned in plan if changes_anything(*planned)]
    news = 0
    if changing:
        try:
            with db.write(lock_wait=request.lock_wait):
                standing = lock_and_check(db, request, changing)
                is_settled &= len(standing) == len(changing)
                for pending, turn in standing:
                    if turn.batch.ids:
                        news += _mark(db, turn)
                    else:
                        record(db, request, pending, turn)
        except CommitUnknownError as error:
            if not news:
                raise UnreachableError(error.verbatim) from None
    return bool(news), is_settled


class _Marks:
    """What the agent was woken for, and has yet to take. That must not hide newer items."""

    def __init__(self, db: Engine, request: Request, seen: list[Pending]) -> None:
        self._db = db
        with db.read():
            self._known = {
                p.name: {*subscriptions.woken_for(db, p.name, request.who.name)} for p in seen
            }

    def sift(self, pending: Pending, page: Sequence[Candidate]) -> Sequence[Candidate]:
        if not (known := self._known[pending.name]) or not page:
            return page
        if pending.rules.select == "latest" and page[0].source == UNREAD:
            return page  # Its new items come first.
        with self._db.read():
            old = {
                each.id
                for each in page
                if _mark_of(self._db, pending.name, each.id, each.source) in known
            }
        for item in page:
            if item.id in old and item.source == UNREAD:
                item.passed_as = (
                    item.passed_as or DELAYED
                )  # The position may pass it, but not lose it.
        return [item for item in page if item.id not in old or item.passed_as]


def _mark(db: Engine, turn: Turn) -> int:
    """Remember the items and attempts of a turn, and return how many of them are new."""
    name, subscriber = turn.offer.subscription, turn.offer.subscriber
    known = subscriptions.woken_for(db, name, subscriber)
    marks = [
        _mark_of(db, name, o.item_id, o.source) for o in turn.outcomes if o.verdict == DELIVERED
    ]
    if news := [mark for mark in marks if mark not in known]:
        subscriptions.set_woken_for(db, name, subscriber, (known + news)[-_MARKS_KEPT:])
    return len(news)


def _mark_of(db: Engine, name: str, item_id: int, source: str) -> str:
    lease = leases.get(db, name, item_id, db.now()) if source == RETRY else None
    return f"{item_id}/{lease.attempts}/{lease.until}" if lease else str(item_id)
