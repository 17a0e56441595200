"""What the parts of `Inbox` share. A command opens only the part that it uses."""

from __future__ import annotations

import time

from tundish import system
from tundish.config import settings
from tundish.errors import UsageError
from tundish.hints import Callable, Location, Stopwatch, T
from tundish.rules import Spell
from tundish.store.pool import Pool


class Part:
    spell_rule: Spell = str  # how errors name a rule

    def __init__(
        self,
        database: Location | None = None,
        config: Location | None = None,
        clock: Callable[[], float] | None = None,
        stopwatch: Stopwatch = time.monotonic,
    ) -> None:
        """`database` and `config` are `--db` and `--config`.

        For tests, `clock` gives the Unix time, and the time limits run on `stopwatch`.
        """
        self.config = settings.load(_path("config", config), _path("database", database))
        self.pool = Pool(self.config.database, clock, stopwatch)

    def part(self, kind: type[T]) -> T:
        """Another part of the same inbox, on the same connections."""
        other = object.__new__(kind)
        vars(other).update(vars(self))
        return other

    def close(self) -> None:
        self.pool.close()

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _path(what: str, given: Location | None) -> str | None:
    path = system.fspath(given) if hasattr(given, "__fspath__") and given else given
    if path is not None and not isinstance(path, str):
        raise UsageError(f"the {what} must be a path, not {type(path).__name__}")
    return path
