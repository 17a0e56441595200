"""Keeping the log of a file that has been replaced away from the file that replaced it.

SQLite applies whatever log it finds beside a file, even one that a backup has been moved over. So
a writer *ties* the log to its file, with a hard link named `-wal.<log's inode>.<file's inode>`. A
copy of the folder has other inodes, so nothing is tied in it.

Apple's SQLite may fail a connection whose log gains a link, so on macOS a tie is an empty file of
that name. A link keeps the log's inode from being used again, which APFS never does anyway.
"""

from __future__ import annotations

from tundish import system


def tie(path: str, tie: str, is_link: bool) -> None:
    try:
        if is_link:
            system.link(f"{path}-wal", tie)
        else:
            system.close(system.open(tie, system.O_CREAT | system.O_EXCL, 0o600))
        for other in _ties(path):
            if not other.startswith(f"{path}-wal.{system.stat(f'{path}-wal').st_ino}."):
                system.unlink(other)
    except OSError:
        pass  # Another writer was first, or this file system has no hard links.


def set_aside(path: str) -> None:
    """If the log is tied only to other files, rename it. Whoever still has it open keeps it."""
    if not _ties(path):
        return
    import contextlib
    import fcntl
    import os

    with contextlib.suppress(FileNotFoundError), open(f"{path}-wal", "rb") as log:
        # Or the second process to come would take away the log that the first has just begun.
        fcntl.flock(log, fcntl.LOCK_EX)
        status = os.fstat(log.fileno())
        prefix = f"{path}-wal.{status.st_ino}."
        ties = [link for link in _ties(path) if link.startswith(prefix)]
        if os.path.exists(path) and f"{prefix}{os.stat(path).st_ino}" in ties:
            return
        if ties and os.path.samestat(status, os.stat(f"{path}-wal")):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{path}-shm")  # First, or a new log would get the old one's index.
            os.replace(f"{path}-wal", f"{path}-wal.replaced")
            for link in ties:
                os.unlink(link)


def _ties(path: str) -> list[str]:
    folder, _, name = path.rpartition("/")
    return [
        f"{folder}/{entry}"
        for entry in system.listdir(folder or "/")
        if entry.startswith(f"{name}-wal.")
        and [part.isdigit() for part in entry[len(name) :].split(".")] == [False, True, True]
    ]
