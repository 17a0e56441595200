"""Runs that take turns. A slot is a lock on a file, so it is free once its holder is gone."""

from __future__ import annotations

import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256

from tundish.system import cache
from tundish.text import quoted

_HOLDERS = "TUNDISH_SLOTS"  # the process ids of the runs around this one that hold a slot


def take(name: str, purpose: str, warn: Callable[[str], None]) -> None:
    """Wait for the slot and keep it until this process ends, unless a run around it has it."""
    if (folder := cache.folder()) is None:
        raise PermissionError(errno.EACCES, "~/.cache/tundish is missing, or not yours alone")
    digest = sha256(name.encode(errors="surrogateescape")).hexdigest()[:24]
    lock = os.open(f"{folder}/slot-{digest}", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(0.05)  # A new holder has yet to sign.
        pid, _, work = os.pread(lock, 4096, 0).decode(errors="replace").partition(" ")
        if pid in (*os.environ.get(_HOLDERS, "").split(), *_ancestors()):
            return
        warn(f"waiting for the slot {quoted(name)}, which process {pid} has for {work}")
        fcntl.flock(lock, fcntl.LOCK_EX)
    with suppress(OSError):  # A full disk need not stop the command.
        os.ftruncate(lock, 0)
        os.pwrite(lock, f"{os.getpid()} {purpose}".encode(), 0)
    os.environ[_HOLDERS] = f"{os.environ.get(_HOLDERS, '')} {os.getpid()}".strip()


def _ancestors() -> Iterator[str]:
    """Where there is a /proc. Tools such as tox do not pass the environment on."""
    pid = str(os.getppid())
    with suppress(OSError):
        while pid != "0":
            yield pid
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = file.read().rpartition(b")")[2].split()[1].decode()
