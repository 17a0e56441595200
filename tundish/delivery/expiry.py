"""When a subscriber that stays away retires."""

from __future__ import annotations


def retire_at(now: int, expire: int | None) -> int | None:
    """For one seen now. The slack spares most pulls a write, and covers the clock's rounding."""
    return None if expire is None else now + expire + max(1, min(3600, expire // 10))
