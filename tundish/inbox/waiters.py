"""Waiting, with no lock held, for something to be there."""

from __future__ import annotations

import time

from tundish.deadline import Deadline
from tundish.errors import CrowdedError, LockedError, UnreachableError
from tundish.hints import Callable, Record, Sequence, T
from tundish.store.engine import Engine

# A waiter asks this often whether to go on, also while it waits for a lock or a server.
PAUSE_SECONDS = 1


class Miss(Record):
    """A look found nothing. `look_within` says how soon a change is due that none will announce."""

    queues: Sequence[str]
    look_within: float | None = None


def wait(
    db: Engine, look: Callable[[], T | Miss], seconds_left: Callable[[], float], deadline: Deadline
) -> T | None:
    """Look again whenever one of the queues of the last miss may have changed."""
    queues: Sequence[str] | None = None  # None until the database has been reached
    try:
        while True:
            try:
                if queues is not None:
                    # Watching starts before the look, so that no commit can fall between them.
                    db.watch(queues, deadline)
                if not isinstance(found := look(), Miss):
                    return found
                soon = found.look_within if found.queues == queues else 0
                queues = found.queues
                if not _pause(db, seconds_left, soon):
                    return None
            except LockedError:
                queues = queues or []
                if seconds_left() <= 0:
                    return None
            except UnreachableError as error:
                is_crowded = isinstance(error, CrowdedError)
                if (queues is None and not is_crowded) or (left := seconds_left()) <= 0:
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
