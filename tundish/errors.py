"""Every failure that tundish reports, with the exit code that the CLI gives it.

Each is also a ValueError, for a bad argument or payload, or else a RuntimeError, as callers of the
Rust tundish expect.
"""

from __future__ import annotations

from tundish.text import escape_controls, hide_passwords


class TundishError(Exception):
    """The base of all errors. The message is one line and never holds a database password."""

    exit_code = 1

    def __init__(self, message: str) -> None:
        self.verbatim = message
        super().__init__(escape_controls(hide_passwords(message)))


class InputError(TundishError, ValueError):
    """Input that is not JSON, or that is past a limit."""


class ExpressionError(TundishError, RuntimeError):
    """A jq expression that does not compile, or that failed on one input."""


class LimitError(ExpressionError):
    """The input took jq past a limit, or crashed it."""


class EvaluatorError(TundishError, RuntimeError):
    """jq could not be started, which is no item's fault."""


class OutputError(TundishError, RuntimeError):
    """Output could not be written."""


class ClosedError(OutputError):
    """Nobody is reading stdout."""


class DeadlineError(TundishError, RuntimeError):
    """The deadline passed before the commit."""


class DatabaseError(TundishError, RuntimeError):
    """The database cannot be opened, read or written."""


class LockedError(DatabaseError):
    """A lock stayed taken. Nothing was changed, so it is safe to try again."""


class UnreachableError(DatabaseError):
    """The server is down or silent. Nothing was changed, so it is safe to try again."""


class CrowdedError(UnreachableError):
    """The server has no connection to spare."""


class CommitUnknownError(DatabaseError):
    """The connection failed during a commit, which may or may not have happened."""


class UsageError(TundishError, ValueError):
    """A bad argument, name or rule value."""

    exit_code = 2


class ConfigError(UsageError, RuntimeError):
    """A config file that cannot be used."""


class NotFoundError(UsageError):
    """No such item, subscription, binding or lease."""


class ConflictError(TundishError, RuntimeError):
    """The item is already acked, or another subscriber holds its lease."""

    exit_code = 3
