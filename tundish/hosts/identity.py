"""Whose inbox an agent reads."""

from __future__ import annotations

from tundish import system


def find_subscriber(flag: str | None) -> str | None:
    """$TUNDISH_AS wins over `--as`, so that several agents can share one settings file."""
    return system.getenv("TUNDISH_AS") or flag
