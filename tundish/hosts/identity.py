"""Whose inbox an agent reads."""

from __future__ import annotations

import posix


def find_subscriber(flag: str | None) -> str | None:
    """$TUNDISH_AS wins over `--as`, so that several agents can share one settings file."""
    return posix.environ.get(b"TUNDISH_AS", b"").decode(errors="replace") or flag
