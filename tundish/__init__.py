"""An inbox for coding agents. `tundish docs python` describes this API."""

from __future__ import annotations

from tundish.errors import (
    CommitUnknownError,
    ConfigError,
    ConflictError,
    DatabaseError,
    DeadlineError,
    EvaluatorError,
    ExpressionError,
    InputError,
    LockedError,
    NotFoundError,
    TundishError,
    UnreachableError,
    UsageError,
)
from tundish.inbox import Inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

__version__ = "0.2.0"

__all__ = [
    "CommitUnknownError",
    "ConfigError",
    "ConflictError",
    "DatabaseError",
    "DeadlineError",
    "EvaluatorError",
    "ExpressionError",
    "Inbox",
    "InputError",
    "LockedError",
    "NotFoundError",
    "TundishError",
    "UnreachableError",
    "UsageError",
    "__version__",
    "publish",
]


def publish(
    queue: str,
    payload: object,
    key: str | None = None,
    db: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
) -> int:
    """Publish one value and return its id. `db` and `config` are `--db` and `--config`."""
    with Inbox(db, config) as inbox:
        return inbox.publish(queue, payload, key)
