"""Files in the cache that say which waiter serves which agent.

Without a cache they all wait, and the inbox still lets only one of them wake for an item.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from pathlib import Path

from tundish.hosts.adapter import WAKER_SECONDS
from tundish.system import cache
from tundish.system.files import replace_file


class Post:
    """An agent has one waiter. Each stop starts another, and the newest takes over."""

    def __init__(self, host: str, name: str, folder: str | None, session: str | None) -> None:
        self._path = _path("waiter", host, name, session)
        self._token = os.urandom(16)
        self._dismissals = _path("waiter-dismissal", host, name, folder)
        self._last_dismissal = _read(self._dismissals)

    def __enter__(self) -> Post:
        with contextlib.suppress(OSError):
            replace_file(str(self._path), self._token, 0o600)
            # A host that kills its waiter leaves the post behind.
            for post in self._path.parent.glob("waiter-*"):
                if post.stat().st_mtime < time.time() - WAKER_SECONDS:
                    post.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        if _read(self._path) == self._token:
            with contextlib.suppress(OSError):
                self._path.unlink()

    def is_mine(self) -> bool:
        is_dismissed = _read(self._dismissals) not in (None, self._last_dismissal)
        return _read(self._path) in (None, self._token) and not is_dismissed


def dismiss(host: str, name: str, folder: str | None) -> None:
    """End those that now wait under this name in this folder, whatever their sessions."""
    with contextlib.suppress(OSError):
        replace_file(str(_path("waiter-dismissal", host, name, folder)), os.urandom(16), 0o600)


def _path(kind: str, *agent: str | None) -> Path:
    digest = hashlib.sha256(ascii(agent).encode()).hexdigest()[:32]
    return Path(cache.folder() or os.devnull, f"{kind}-{digest}")


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
