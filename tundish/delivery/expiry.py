"""When a subscriber that stays away retires, and which dates to believe."""

from __future__ import annotations

# What is dated further ahead than this was written by a wrong clock, and its date says nothing.
FUTURE_SECONDS = 86400
SEEN_EVERY_SECONDS = 3600  # how often a place is noted again
KEPT_SECONDS = 14 * 86400  # how long a session or a folder is remembered


def retire_at(now: int, expire: int | None) -> int | None:
    """For one seen now. The slack spares most pulls a write, and covers the clock's rounding."""
    return None if expire is None else now + expire + max(1, min(3600, expire // 10))
