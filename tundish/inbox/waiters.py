"""Waiting, with no lock held, for something to be there."""

from __future__ import annotations

import time

from tundish.deadline import Deadline
from tundish.errors import CrowdedError, LockedError, UnreachableError
from tundish.hints import Callable, Sequence, T
from tundish.records import Delivery
from tundish.store.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.pull.request import Emit, Pull

# A waiter asks this often whether to go on, also while it waits for a lock or a server.
PAUSE_SECONDS = 1


def wait(
    db: Engine,
    attempt: Callable[[], T],
    queues: Callable[[], Sequence[str]],
    seconds_left: Callable[[], float],
    deadline: Deadline,
    look_within: Callable[[], float | None] = lambda: None,
) -> T | None:
    """Repeat `attempt`, whenever one of `queues` may have changed, until its result is true.

    `look_within` says how soon a change is due that no commit will announce.
    """
    watched: Sequence[str] | None = None
    has_connected = False
    try:
        while True:
            try:
                if has_connected:
                    # Watching starts before the look, so that no commit can fall between them.
                    watched = queues()
                    db.watch(watched, deadline)
                if result := attempt():
                    return result
                has_connected = True
                soon = look_within() if watched == queues() else 0
                if not _pause(db, seconds_left, soon):
                    return None
            except LockedError:
                has_connected = True
                if seconds_left() <= 0:
                    return None
            except UnreachableError as error:
                is_crowded = isinstance(error, CrowdedError)
                if not (has_connected or is_crowded) or (left := seconds_left()) <= 0:
                    raise
                time.sleep(min(left, 2 * PAUSE_SECONDS if is_crowded else PAUSE_SECONDS / 2))
            if deadline.left_to_evaluate() <= 0:
                return None
    finally:
        db.stop_watching()


def _pause(db: Engine, seconds_left: Callable[[], float], look_within: float | None) -> bool:
    """Returns whether to look again."""
    look_at = time.monotonic() + (float("inf") if look_within is None else look_within)
    while (left := seconds_left()) > 0:
        until_look = look_at - time.monotonic()
        if until_look <= 0 or db.wait_for_change(min(left, until_look, PAUSE_SECONDS)):
            return True
    return False


def wait_on(
    db: Engine, pull: Pull, attempt: Callable[[], T], seconds_left: Callable[[], float]
) -> T | None:
    """Wait on a pull's subscriptions."""
    pull.lock_wait = PAUSE_SECONDS

    def look_within() -> float | None:
        if pull.has_advanced:
            return 0
        soonest = min((each.changes_in for each in pull.held if each.changes_in), default=None)
        # The inbox's clock counts whole seconds, so the last one may be nearly over.
        return soonest and max(soonest - 1, 0.25)

    def queues() -> list[str]:
        return sorted({each.rules.queue for each in pull.held})

    return wait(db, attempt, queues, seconds_left, pull.deadline, look_within)


def wait_to_pull(db: Engine, pull: Pull, emit: Emit | None, seconds: int) -> Delivery:
    # Loaded now, or loading it would be half of the time from an item's commit to its output.
    import tundish.inbox.pull.commit  # noqa: F401

    until = time.monotonic() + min(seconds, pull.deadline.left_to_evaluate())
    delivery = wait_on(db, pull, lambda: pull.attempt(db, emit), lambda: until - time.monotonic())
    return delivery or pull.nothing()
