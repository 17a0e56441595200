"""The Python API, of which the CLI is the first caller. Only this package opens transactions."""

from __future__ import annotations

from tundish.inbox.api.leasing import Leasing
from tundish.inbox.api.publishing import Publishing
from tundish.inbox.api.reading import Reading
from tundish.inbox.api.storage import Storage
from tundish.inbox.api.subscribing import Subscribing
from tundish.inbox.api.upkeep import Upkeep
from tundish.inbox.pull.part import Pulling


class Inbox(Publishing, Subscribing, Pulling, Leasing, Reading, Upkeep, Storage):
    """An inbox, found as the CLI finds it. Threads may share one."""

    def __enter__(self) -> Inbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
