"""Read positions. `share all` has one per subscriber, and `share one` has one in all."""

from __future__ import annotations

from tundish.hints import Record

SHARED = ""  # the reader of a `share one` cursor, which no subscriber can be called


class Cursor(Record):
    """The last id dealt with, and the counts that the next status line owes its reader."""

    position: int
    parked: int = 0
    errors: int = 0
    dropped: int = 0
    last_error: str | None = None


def reader_of(share: str, subscriber: str) -> str:
    return SHARED if share == "one" else subscriber


def merge(cursors: list[Cursor]) -> Cursor:
    """One cursor for a subscription that changes to `share one`."""
    furthest_first = sorted(cursors, key=lambda cursor: -cursor.position)
    # Subscribers count the same items, so a sum would count them twice.
    return Cursor(
        min(cursor.position for cursor in cursors),
        max(cursor.parked for cursor in cursors),
        max(cursor.errors for cursor in cursors),
        max(cursor.dropped for cursor in cursors),
        next((c.last_error for c in furthest_first if c.last_error is not None), None),
    )
