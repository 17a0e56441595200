"""Reaching an agent through its host. Each name here is an adapter, in a module of that name."""

from __future__ import annotations

import sys

from tundish.hosts.adapter import Host

HOOK_HOSTS = ("claude", "codex", "gemini", "copilot", "qwen", "opencode", "pi")
INSTALL_HOSTS = (*HOOK_HOSTS, "gaff")


def load(name: str) -> Host:
    """One host's adapter, without importing the others."""
    __import__(f"{__name__}.{name}")
    host: Host = sys.modules[f"{__name__}.{name}"].HOST
    return host
