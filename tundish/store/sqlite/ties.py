"""Keeping the log of a file that has been replaced away from the file that replaced it."""

from __future__ import annotations

import contextlib
import fcntl
import os
from typing import TYPE_CHECKING

from tundish.store.sqlite.faults import unusable

if TYPE_CHECKING:
    from tundish.store.sqlite.file import DatabaseFile


def set_aside(file: DatabaseFile) -> None:
    """If the log is tied only to other files, rename it. Whoever still has it open keeps it."""
    path = file.real_path
    try:
        with contextlib.suppress(FileNotFoundError), open(f"{path}-wal", "rb") as log:
            # Or the second process to come would take away the log that the first has just begun.
            fcntl.flock(log, fcntl.LOCK_EX)
            status = os.fstat(log.fileno())
            ties = [tie for tie in file.ties() if tie.startswith(f"-wal.{status.st_ino}.")]
            if (identity := file.identify()) and file.tie(status, identity) in ties:
                return
            if ties and os.path.samestat(status, os.stat(f"{path}-wal")):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{path}-shm")  # First, or a new log would get the old one's index.
                os.replace(f"{path}-wal", f"{path}-wal.replaced")
                for tie in ties:
                    os.unlink(path + tie)
    except OSError as error:
        cause = f"{path}-wal belongs to a file that it replaced ({error.strerror})"
        raise unusable(file.name, cause) from None
