"""Noticing that the host has gone, although a shell that it started may outlive it."""

from __future__ import annotations

import os
import select
import subprocess
from pathlib import Path

_WRAPPERS = ("sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "env", "timeout")


class Lifeline:
    """The ancestors of this process, up to the first that is not a shell."""

    def __init__(self) -> None:
        self._parent = os.getppid()
        self._ancestors = [self._parent]
        while (found := _describe(self._ancestors[-1])) and found[0] in _WRAPPERS and found[1] > 1:
            self._ancestors.append(found[1])

    def holds(self) -> bool:
        return os.getppid() == self._parent and all(map(_is_alive, self._ancestors)) and _is_heard()

    def host_command(self) -> str:
        """The host's command line, or nothing if it cannot be read."""
        pid = self._ancestors[-1]
        try:
            return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
        except OSError:
            return _ps(pid, "args=")


def _describe(pid: int) -> tuple[str, int] | None:
    """A process's name and its parent."""
    if fields := _stat(pid):
        return fields[0], int(fields[2])
    try:
        return os.path.basename(_ps(pid, "comm=")).lstrip("-"), int(_ps(pid, "ppid="))
    except ValueError:
        return None


def _ps(pid: int, column: str) -> str:
    try:
        listing = subprocess.run(["ps", "-ww", "-o", column, "-p", str(pid)], capture_output=True)
    except OSError:
        return ""
    return listing.stdout.decode(errors="replace").strip()


def _stat(pid: int) -> list[str]:
    """Name, state and parent, where there is a /proc."""
    try:
        text = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    except OSError:
        return []
    name, _, rest = text.partition("(")[2].rpartition(")")
    return [name, *rest.split()[:2]]


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return _stat(pid)[1:2] != ["Z"]


def _is_heard() -> bool:
    """False once the host's end of stderr has closed, even if it closed before this began."""
    poller = select.poll()
    poller.register(2, select.POLLOUT)  # With an empty mask, macOS would watch nothing.
    return not any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))
