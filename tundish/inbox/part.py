from __future__ import annotations

import time

from tundish import system
from tundish.config import settings
from tundish.hints import Callable, Stopwatch
from tundish.rules import Spell
from tundish.store.pool import Pool
from tundish.system.lean import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

_preloading = allocate_lock()


class Base:
    spell_rule: Spell = str  # how errors name a rule

    def __init__(
        self,
        database: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        clock: Callable[[], float] | None = None,
        stopwatch: Stopwatch = time.monotonic,
    ) -> None:
        """`database` and `config` are `--db` and `--config`.

        For tests, `clock` gives the Unix time, and the time limits run on `stopwatch`.
        """
        if __spec__ and not hasattr(__spec__.loader, "exec_module"):
            with _preloading:
                import tundish.inbox.preload  # noqa: F401
        self.config = settings.load(
            None if config is None else system.fspath(config),
            None if database is None else system.fspath(database),
        )
        self.pool = Pool(self.config.database, clock, stopwatch)

    def close(self) -> None:
        self.pool.close()
