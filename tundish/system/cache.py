"""`~/.cache/tundish`. It holds code, so it is used only while nobody else can write to it."""

from __future__ import annotations

import posix

from tundish.system import home

# A finished file is dated this many seconds plus its size. Any later write changes the date, so a
# stat is enough to show it. Only a checksum shows a disk's own faults.
SEAL = 1_000_000_000


def folder() -> str | None:
    """The cache folder, made if need be, or None if there is none to trust."""
    user_home = home.find()
    if user_home is None:
        return None
    path = f"{user_home}/.cache/tundish"
    try:
        posix.stat(user_home)  # A missing home is not ours to create for a cache.
        home.make_private_folders(path)
        return path if _is_private(posix.stat(path)) else None
    except OSError:
        return None


def open_file(name: str) -> int | None:
    """A descriptor of a cached file that can be trusted."""
    parent = folder()
    if parent is None:
        return None
    try:
        descriptor = posix.open(f"{parent}/{name}", posix.O_RDONLY | posix.O_NONBLOCK)
    except OSError:
        return None
    status = posix.stat(descriptor)
    if _is_private(status) and status.st_mtime == SEAL + status.st_size:
        return descriptor
    posix.close(descriptor)
    return None


def store(name: str, content: bytes) -> bool:
    """Cache a file, whole or not at all, and say whether that worked."""
    from tundish.system.files import replace_file

    parent = folder()
    if parent is None:
        return False
    try:
        replace_file(f"{parent}/{name}", content, 0o600, SEAL + len(content))
    except OSError:
        return False
    return True


def _is_private(status: posix.stat_result) -> bool:
    return status.st_uid == posix.geteuid() and not status.st_mode & 0o022
