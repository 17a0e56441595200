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
from tundish.hints import Any, Location
from tundish.system.lean import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.api import Inbox

__version__ = "0.3.0"
_loading = allocate_lock()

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
    db: Location | None = None,
    config: Location | None = None,
) -> int:
    """Publish one value and return its id. `db` and `config` are `--db` and `--config`."""
    with __getattr__("Inbox")(db, config) as inbox:
        return int(inbox.publish(queue, payload, key))


def __getattr__(name: str) -> Any:
    """`Inbox` is loaded when it is asked for, since a command needs only a part of it."""
    if name != "Inbox":
        raise AttributeError(f"module 'tundish' has no attribute {name!r}")
    with _loading:
        from tundish.inbox.api import Inbox
    return Inbox
