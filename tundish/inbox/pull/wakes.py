"""Waiting for a reason to wake an agent: an item, or an attempt, that it was not yet woken for."""

from __future__ import annotations

from tundish.delivery.offer import DELIVERED, RETRY
from tundish.delivery.turn import Turn
from tundish.errors import CommitUnknownError, UnreachableError
from tundish.hints import Callable
from tundish.inbox.pull.commit import lock_and_check
from tundish.inbox.pull.plan import Planner
from tundish.inbox.pull.record import changes_anything, record
from tundish.inbox.waiters import PAUSE_SECONDS, wait_on
from tundish.store import leases, subscriptions
from tundish.store.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.pull.plan import Plan
    from tundish.inbox.pull.request import Pull

_MARKS_KEPT = 1000


def wait_for_news(db: Engine, pull: Pull, keep_waiting: Callable[[], bool]) -> bool:
    examined: list[object] = []

    def find_news() -> bool:
        # Nothing is consumed here, so the same items would be planned at every look.
        while (seen := pull.look(db)) and (evidence := [p.evidence for p in seen]) != examined:
            if not keep_waiting():
                break
            plan = Planner(db, pull, seen).plan()
            has_news, is_settled = _save(db, pull, plan)
            if has_news:
                return True
            examined[:] = evidence if is_settled else []
            if not is_settled and not any(turn.has_advanced for _, turn in plan):
                break  # It had no time at all, so let the machine breathe.
        return False

    return bool(wait_on(db, pull, find_news, lambda: PAUSE_SECONDS if keep_waiting() else 0))


def _save(db: Engine, pull: Pull, plan: Plan) -> tuple[bool, bool]:
    """Mark the news and keep the progress. Says whether there is news, and whether that is all."""
    has_items = any(turn.batch.ids for _, turn in plan)
    for pending, turn in plan:
        if not turn.batch.ids:
            turn.output = b""
            turn.passed_over &= not has_items or pending.passed_over  # No room was really used.
    is_settled = has_items or not any(turn.batch.more for _, turn in plan)
    changing = [planned for planned in plan if changes_anything(*planned)]
    news = 0
    if changing:
        try:
            with db.write(lock_wait=pull.lock_wait):
                standing = lock_and_check(db, pull, changing)
                is_settled &= len(standing) == len(changing)
                for pending, turn in standing:
                    if turn.batch.ids:
                        news += _mark(db, turn)
                    else:
                        record(db, pull, pending, turn)
        except CommitUnknownError as error:
            if not news:
                raise UnreachableError(error.verbatim) from None
    return bool(news), is_settled


def _mark(db: Engine, turn: Turn) -> int:
    """Remember the items and attempts of a turn, and return how many of them are new."""
    name, subscriber = turn.offer.subscription, turn.offer.subscriber
    known = subscriptions.woken_for(db, name, subscriber)
    news = []
    for outcome in turn.outcomes:
        if outcome.verdict == DELIVERED:
            item_id = outcome.item_id
            lease = leases.get(db, name, item_id, db.now()) if outcome.source == RETRY else None
            mark = f"{item_id}/{lease.attempts}/{lease.until}" if lease else str(item_id)
            if mark not in known:
                news.append(mark)
    if news:
        subscriptions.set_woken_for(db, name, subscriber, (known + news)[-_MARKS_KEPT:])
    return len(news)
