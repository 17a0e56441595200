"""All that is about the machine: files, the home, the cache, signals, streams and git.

Importing `os` would add a fifth to an idle hook. Its system calls and their constants come from the
built-in `posix`, so code that runs at every hook calls them here: `system.stat` is `os.stat`.
"""

from __future__ import annotations

import posix
from posix import *  # noqa: F403

exit_now = posix._exit


def getenv(name: str) -> str:
    """A variable of the environment, read as UTF-8. One that is not set is empty."""
    return posix.environ.get(name.encode(), b"").decode(errors="surrogateescape")


def is_sandboxed() -> bool:
    """Whether Codex or Claude Code says that this is a command in its sandbox."""
    return any(map(getenv, ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME")))
