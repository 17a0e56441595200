"""Keeping an image in the cache, where the next run finds it first."""

from __future__ import annotations

import posix

from tundish.system import cache
from tundish.system.signals import set_up_for_a_command


def can_keep() -> bool:
    if b"GAFF_TIMEOUT_MS" in posix.environ:  # A handler has no time to spare.
        return False
    folder = cache.folder()
    return folder is not None and posix.access(folder, posix.W_OK)


def keep(name: str, image: bytes) -> None:
    set_up_for_a_command()
    if can_keep():
        cache.store(name, image)
