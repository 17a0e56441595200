"""Telling the database of the Rust program that is also called tundish."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable

from tundish.hints import Row
from tundish.store.sqlite.faults import StrangerError

VERSION = -1  # what `Engine.version` is for it


def recognise(query: Callable[[str], list[Row]], name: str, to_copy: bool) -> bool:
    """Whether it is that program's. If so, and it cannot be copied or is not to be, this raises."""
    items, subscriptions, subscribers = (
        {row[1] for row in query(f"PRAGMA table_info({table})")}
        for table in ("items", "subscriptions", "subscribers")
    )
    if not {"queue", "payload"} <= items or not ("rules" in subscriptions or subscribers):
        return False
    if "scan" not in subscriptions:
        raise StrangerError(
            f"{name} is the Rust tundish's database in an earlier layout, which cannot be brought "
            "over; move it aside to start afresh, or name another with --db or in the config"
        )
    if not to_copy:
        raise StrangerError(
            f"{name} is the Rust tundish's database; to bring it over, stop all that uses it and "
            f"run: {_steps(name)} (see tundish docs switching)"
        )
    return True


def _steps(name: str) -> str:
    """It moves first, and with its log, which would otherwise be applied to the new file.

    `touch` makes the log, which comes and goes, safe to name. A `*` would move other files too.
    """
    path = os.path.realpath(name)
    folder = os.path.join(os.path.dirname(path), "from-rust")
    moved = os.path.join(folder, os.path.basename(path))
    path, log, folder, moved = map(shlex.quote, (path, f"{path}-wal", folder, moved))
    move = f"mkdir {folder} && touch {log} && mv {path} {log} {folder}"
    return f"{move} && tundish --db {moved} copy-to {path}"
