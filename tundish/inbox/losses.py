"""Counting, for the next status line, what retention is about to take from readers."""

from __future__ import annotations

import time

from tundish.delivery.cursors import SHARED
from tundish.errors import EvaluatorError, ExpressionError
from tundish.store import acks, cursors, items, leases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.delivery.cursors import Cursor
    from tundish.store.engines.base import Engine

FILTER_SECONDS = 0.1
_START_SECONDS = 0.5  # enough to unpack the wheel


def count(db: Engine, queue: str, last_id: int, now: int) -> None:
    """Account for the items up to `last_id`."""
    behind = cursors.behind(db, queue, last_id)
    leasing = leases.subscriptions_through(db, queue, last_id)
    if behind or leasing:
        _count_unread(db, queue, last_id, behind)
        _count_leased(db, leasing, last_id, now)
        db.announce(queue)


def _count_unread(
    db: Engine, queue: str, last_id: int, behind: list[tuple[str, str, str | None, Cursor]]
) -> None:
    """Move each cursor up to `last_id`, counting the matches that it passes as dropped."""
    for name, reader, _, cursor in behind:
        cursor.dropped += items.count_between(db, queue, cursor.position, last_id)
        if reader == SHARED:
            cursor.dropped -= acks.count_between(db, name, cursor.position, last_id)
    if any(filter_jq is not None for _, _, filter_jq, _ in behind):
        _discount_mismatches(db, queue, last_id, behind)
    for name, reader, _, cursor in behind:
        cursor.position = last_id
        cursors.save(db, name, reader, cursor)


def _discount_mismatches(
    db: Engine,
    queue: str,
    last_id: int,
    behind: list[tuple[str, str, str | None, Cursor]],
) -> None:
    """What cannot be evaluated, for want of time or of jq, stays counted."""
    from tundish.evaluator import guard, programs

    verdicts: dict[tuple[str, int], bool] = {}
    with guard.Evaluator(until=time.monotonic() + _START_SECONDS) as evaluator:
        try:
            evaluator.start()
        except (EvaluatorError, guard.CutShortError):
            return
        evaluator.until = time.monotonic() + FILTER_SECONDS
        for name, reader, filter_jq, cursor in behind:
            if filter_jq is None:
                continue
            program = programs.wrap(filter_jq, programs.FILTER)
            acked_in = name if reader == SHARED else None
            for item, acked in items.scan(db, queue, cursor.position, last_id, acked_in):
                if acked:
                    continue
                if (filter_jq, item.id) not in verdicts:
                    try:
                        output = evaluator.run(program, item.to_json())
                    except ExpressionError:
                        output = None  # A pull would not have delivered it either.
                    except (EvaluatorError, guard.CutShortError):
                        break
                    verdicts[filter_jq, item.id] = output is not None
                cursor.dropped -= not verdicts[filter_jq, item.id]


def _count_leased(db: Engine, names: list[str], last_id: int, now: int) -> None:
    """Remove leases up to `last_id`. An open one was dropped, and a parked one is still owed."""
    for name in names:
        states = leases.count_by_state(db, name, now, last_id)
        cursor = cursors.get(db, name, SHARED)
        cursor.dropped += states.get("held", 0) + states.get("waiting", 0)
        cursor.parked += leases.count_unreported(db, name, now, last_id)
        cursors.save(db, name, SHARED, cursor)
        leases.remove_through(db, name, last_id)
