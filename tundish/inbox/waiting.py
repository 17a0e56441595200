"""Waiting, with no lock held, for a pull to have something."""

from __future__ import annotations

import time

from tundish.errors import UnreachableError
from tundish.inbox import delivering
from tundish.store import leases, subscriptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from tundish.delivery.turn import Turn
    from tundish.inbox.pulling import Pull
    from tundish.records import Delivery
    from tundish.store.engines.base import Engine

    T = TypeVar("T")

# No commit announces that a lease has run out or an interval has come due.
_LOOK_EVERY_SECONDS = 0.5
_MARKS_KEPT = 1000


def wait_to_pull(db: Engine, pull: Pull, attempt: Callable[[], Delivery], seconds: int) -> Delivery:
    until = min(time.monotonic() + seconds, pull.deadline.evaluate_by)
    return _wait(db, pull, attempt, lambda: until - time.monotonic()) or pull.nothing()


def wait_for_news(db: Engine, pull: Pull, keep_waiting: Callable[[], bool]) -> bool:
    examined: list[object] = []

    def find_news() -> bool:
        # Nothing is consumed here, so the same items would be evaluated at every look.
        while (seen := pull.look(db)) and [p.evidence for p in seen] != examined:
            if not keep_waiting():
                break
            with db.write():
                prospects = delivering.lock(db, pull, seen)
                now = db.now()
                planned = delivering.plan(db, pull, prospects, now)
                news = sum(_mark(db, turn, now) for turn in planned)
                if not any(turn.batch.ids for turn in planned):
                    delivering.skip_ahead(db, planned, now)
            if news:
                return True
            examined[:] = [prospect.evidence for prospect in prospects]
        return False

    return bool(_wait(db, pull, find_news, lambda: _LOOK_EVERY_SECONDS if keep_waiting() else 0))


def _mark(db: Engine, turn: Turn, now: int) -> int:
    """Remember the items and attempts of a turn, and return how many of them are new."""
    name, subscriber = turn.offer.subscription, turn.offer.subscriber
    known = subscriptions.woken_for(db, name, subscriber)
    news = []
    for item_id in turn.batch.ids:
        lease = leases.get(db, name, item_id, now)
        mark = f"{item_id}/{lease.attempts}/{lease.until}" if lease else str(item_id)
        if mark not in known:
            news.append(mark)
    if news:
        subscriptions.set_woken_for(db, name, subscriber, (known + news)[-_MARKS_KEPT:])
    return len(news)


def _wait(
    db: Engine, pull: Pull, attempt: Callable[[], T], seconds_left: Callable[[], float]
) -> T | None:
    has_connected = False
    while True:
        outage = None
        try:
            # Watching starts before the look, so that no commit can fall between them.
            db.watch([], pull.deadline)
            if result := attempt():
                return result
            has_connected = True
        except UnreachableError as error:
            if not has_connected:
                raise
            outage = error
        pause = min(seconds_left(), _LOOK_EVERY_SECONDS)
        if pause <= 0:
            if outage:
                raise outage
            return None
        if outage:
            time.sleep(pause)
        else:
            db.wait_for_change(pause)
            if time.monotonic() >= pull.deadline.evaluate_by:
                return None
