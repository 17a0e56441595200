"""`hook --wake`: wait in the background for an item, then give the idle agent a turn."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from pathlib import Path

from tundish.errors import UsageError
from tundish.hosts.adapter import WAKER_SECONDS, Event, Host
from tundish.hosts.hook import Options
from tundish.hosts.lifeline import Lifeline
from tundish.inbox import Inbox
from tundish.system import cache
from tundish.system.files import replace_file

# The ordinary hook runs at the same stop, and what it delivers needs no wake.
_HEAD_START_SECONDS = 0.5


def wait_and_wake(host: Host, event: Event, subscriber: str, options: Options) -> int:
    if not host.can_wake:
        raise UsageError(f"{host.title} has no way to be woken, so --wake does nothing there")
    lifeline = Lifeline()
    if not host.may_wait(event, lifeline):
        return 0
    agent = f"{host.name} {subscriber} {event.session!a}"
    with _Post(agent) as post, Inbox(options.database, options.config) as inbox:
        inbox.is_idle(subscriber)  # A fault shows at once.
        time.sleep(_HEAD_START_SECONDS)
        if not inbox.wait_for_news(
            subscriber, lambda: post.is_mine() and lifeline.holds(), options.max_bytes
        ):
            return 0
    return host.wake(event)


class _Post:
    """An agent has one waiter. Each stop starts another, and the newest takes over.

    Without a cache they all wait, and the inbox still lets only one of them wake for an item.
    """

    def __init__(self, agent: str) -> None:
        name = f"waiter-{hashlib.sha256(agent.encode()).hexdigest()[:32]}"
        self._token = os.urandom(16)
        self._path = Path(cache.folder() or "/dev/null", name)

    def __enter__(self) -> _Post:
        with contextlib.suppress(OSError):
            replace_file(str(self._path), self._token, 0o600)
            # A host that kills its waiter leaves the post behind.
            for post in self._path.parent.glob("waiter-*"):
                if post.stat().st_mtime < time.time() - WAKER_SECONDS:
                    post.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            if self._path.read_bytes() == self._token:
                self._path.unlink()

    def is_mine(self) -> bool:
        try:
            return self._path.read_bytes() == self._token
        except OSError:
            return True
