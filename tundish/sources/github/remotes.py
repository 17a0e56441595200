"""Which GitHub, if any, an `origin` is on."""

from __future__ import annotations

import os
import re
from subprocess import SubprocessError

from tundish.sources.programs import stream

_PUBLIC = "github.com"
_SSH_SECONDS = 5


def github_of(host: str) -> str | None:
    """The name by which gh knows the host."""
    own = os.environ.get("GH_HOST", "").lower()
    known = dict.fromkeys((_PUBLIC, f"ssh.{_PUBLIC}", f"www.{_PUBLIC}"), _PUBLIC)
    if own:
        known[own.partition(":")[0]] = own
    return known.get(host) or known.get(_behind_ssh_alias(host))


def _behind_ssh_alias(alias: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", alias):
        return alias
    try:
        settings = b"".join(stream(["ssh", "-G", alias], _SSH_SECONDS)).decode(errors="replace")
    except (OSError, SubprocessError):
        return alias
    found = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return found[1].lower() if found else alias
