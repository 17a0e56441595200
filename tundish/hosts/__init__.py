"""Reaching an agent through its host. Installing is in `setup`, which no hook loads."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.hosts.adapter import Host

HOOK_HOSTS = ("claude", "codex", "gemini", "copilot", "qwen", "opencode", "pi")
INSTALL_HOSTS = (*HOOK_HOSTS, "gaff")


def load(name: str) -> Host:
    """One host's adapter, without importing the others."""
    module = f"{__name__}.{'scripted' if name in ('opencode', 'pi') else name}"
    __import__(module)
    host: Host = getattr(sys.modules[module], name.title())()
    return host
