"""Giving a SQLite file's free pages back to the file system, without keeping writers waiting."""

from __future__ import annotations

import contextlib
import time

from tundish.errors import LockedError
from tundish.store.sqlite.connection import Connection
from tundish.store.sqlite.faults import UnwritableError

_INCREMENTAL = 2
_PAGES_PER_STEP = 256
_PAGES_REWRITTEN_AT_ONCE = 1000  # No slower than a step.
_PAGES_REWRITTEN_AT_AN_UPGRADE = 250_000  # Well within the time that other writers wait.
_PAUSE_SECONDS = 0.008  # Longer than a waiting writer sleeps between its tries.
_TRIES = 250


def give_back(db: Connection) -> None:
    """What a busy database or a full disk leaves in place, later items reuse."""
    with contextlib.suppress(LockedError, UnwritableError):
        free = db.pragma("freelist_count")
        if free and _pages_in_use(db) <= _PAGES_REWRITTEN_AT_ONCE:
            _rewrite(db)
        elif db.pragma("auto_vacuum") == _INCREMENTAL:
            for _ in range(0, free, _PAGES_PER_STEP):
                _take_a_turn(db, f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
        _empty_the_log(db)


def make_shrinkable(db: Connection) -> None:
    """A file from before schema 2 shrinks in steps only once it has been rewritten whole.

    The time for that is its migration, which holds the writers up anyway.
    """
    with contextlib.suppress(LockedError, UnwritableError):
        is_needed = db.pragma("auto_vacuum") != _INCREMENTAL
        if is_needed and _pages_in_use(db) <= _PAGES_REWRITTEN_AT_AN_UPGRADE:
            _rewrite(db)


def _pages_in_use(db: Connection) -> int:
    return db.pragma("page_count") - db.pragma("freelist_count")


def _rewrite(db: Connection) -> None:
    _take_a_turn(db, f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")


def _take_a_turn(db: Connection, sql: str) -> None:
    for _ in range(_TRIES):
        time.sleep(_PAUSE_SECONDS)
        with contextlib.suppress(LockedError):
            db.run_script(sql)
            return
    db.run_script(sql)


def _empty_the_log(db: Connection) -> None:
    """The file shrinks only as the log is copied into it, which waits for readers to move on."""
    for _ in range(_TRIES):
        # Copying shuts nobody out, and truncating does.
        is_busy, frames, copied = db.query("PRAGMA wal_checkpoint(PASSIVE)")[0]
        if not is_busy and copied == frames:
            is_busy, _, _ = db.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]
            if not is_busy:
                return
        time.sleep(_PAUSE_SECONDS)
