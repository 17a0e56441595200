"""What can be wrong with a SQLite database, each with what to do about it."""

from __future__ import annotations

from tundish.errors import DatabaseError, LockedError
from tundish.system import is_sandboxed


class UnwritableError(DatabaseError):
    """SQLite cannot write beside the file, as even a read usually does."""


class DeniedError(UnwritableError):
    """It is not for want of space, so a sandbox may be the cause."""


class StrangerError(DatabaseError):
    """The file is another program's."""


def explain(name: str, error: Exception) -> DatabaseError:
    """SQLite's own error. Python gives its code only from 3.11, so this goes by the words."""
    cause = str(error)
    if "locked" in cause or "locking protocol" in cause:
        return LockedError(f"{name}: {cause}")
    if "malformed" in cause or "not a database" in cause or "decode" in cause:
        return damaged(name, cause)
    if "full" in cause or "I/O" in cause:
        return full(name, cause)
    if "readonly" in cause or "unable to open" in cause:
        return denied(name, cause)
    return DatabaseError(f"{name}: {cause}")


def damaged(name: str, cause: str) -> DatabaseError:
    return DatabaseError(
        f"{name} is damaged ({cause}); restore a backup, or move it aside to start afresh"
    )


def full(name: str, cause: str | None) -> DatabaseError:
    return UnwritableError(
        f"cannot use {name}: {cause}; if the disk is full, free some space and try again"
    )


def denied(name: str, cause: str | None) -> DatabaseError:
    """For an inbox that others may be using, which a second database would split."""
    return DeniedError(f"cannot use {name}: {cause}; it needs a writable folder and file")


def unusable(name: str, cause: str | None) -> DatabaseError:
    """For a path at which there is no inbox."""
    if is_sandboxed():  # The hooks run outside, where they can make one.
        return denied(name, cause)
    return DeniedError(
        f"cannot use {name}: {cause}; it needs a writable folder with free space, "
        "so mend that or name another database with --db or in the config"
    )
