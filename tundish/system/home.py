"""The user's home, as the passwd database has it, and the private folders under it."""

from __future__ import annotations

import posix
import pwd


def find() -> str | None:
    """$HOME is ignored: hosts, cron and shells set it differently, and all must share one inbox."""
    try:
        return pwd.getpwuid(posix.geteuid()).pw_dir or None
    except KeyError:
        return None


def make_private_folders(path: str) -> None:
    """Like `mkdir -p`, but every folder that it makes is 0700, not only the last."""
    try:
        posix.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        parent = path.rpartition("/")[0]
        if not parent:
            raise
        make_private_folders(parent)
        try:
            posix.mkdir(path, 0o700)
        except FileExistsError:
            pass


def login() -> bytes:
    try:
        return pwd.getpwuid(posix.geteuid()).pw_name.encode(errors="replace")
    except KeyError:
        return b"%d" % posix.geteuid()


def machine() -> str:
    """What tells this machine, or container, from others that share an inbox."""
    try:
        with open("/etc/machine-id", "rb", buffering=0) as file:
            serial = file.read(6).decode(errors="replace").strip()
    except OSError:
        serial = ""
    return f"{posix.uname().nodename}/{serial}".removesuffix("/")
