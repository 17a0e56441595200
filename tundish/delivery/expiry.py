"""When a subscriber that stays away retires, and when it is deleted."""

from __future__ import annotations


def retire_at(now: int, expire: int | None) -> int | None:
    """For one seen now. The slack spares most pulls a write, and covers the clock's rounding."""
    return None if expire is None else now + expire + max(1, min(3600, expire // 10))


def needs_refresh(stored: int | None, expire: int | None, now: int) -> bool:
    """Whether the stored `retire_at` would come early, or was written by a clock that was ahead."""
    fresh = retire_at(now, expire)
    if stored is None or expire is None or fresh is None:
        return stored != fresh
    return not now + expire < stored <= fresh
