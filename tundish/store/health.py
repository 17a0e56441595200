"""Queries for what would otherwise go unnoticed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine

_REPORTED_SECONDS = 7 * 86400


def broken_promises(db: Engine) -> list[tuple[str, int, int]]:
    """Each queue whose publisher is overdue, its `--expect-every`, and the seconds since it ran."""
    return db.query(
        f"""SELECT queue, every_seconds, :now - seen_at FROM expectations
        WHERE :now - seen_at - every_seconds BETWEEN 1 AND {_REPORTED_SECONDS - 1} ORDER BY queue"""
    )


def postponed(db: Engine) -> list[tuple[str, int, int]]:
    """Each subscription that has postponed items, how many, and the first one's id."""
    return db.query(
        """SELECT subscription, COUNT(DISTINCT item_id), MIN(item_id) FROM outcomes
        WHERE retry_at IS NOT NULL GROUP BY subscription ORDER BY subscription"""
    )


def queues_read(db: Engine) -> list[str]:
    return [queue for (queue,) in db.query("SELECT DISTINCT queue FROM subscriptions ORDER BY 1")]
