"""Queries for what would otherwise go unnoticed."""

from __future__ import annotations

from tundish.store.engine import Engine
from tundish.store.items import UNSETTLED

REPORTED_SECONDS = 7 * 86400  # for which a broken promise is a fault, before it is forgotten


def broken_promises(db: Engine) -> list[tuple[str, int, int]]:
    """Each queue whose publisher is overdue, its `--expect-every`, and the seconds since it ran."""
    return db.query(
        f"""SELECT queue, every_seconds, :now - seen_at FROM expectations
        WHERE :now - seen_at - every_seconds BETWEEN 1 AND {REPORTED_SECONDS - 1} ORDER BY queue"""
    )


def postponed(db: Engine) -> list[tuple[str, int, int]]:
    """Each subscription that has postponed items, how many, and the first one's id."""
    return db.query(
        """SELECT subscription, COUNT(DISTINCT item_id), MIN(item_id) FROM outcomes
        WHERE retry_at IS NOT NULL AND verdict = 'postponed'
        GROUP BY subscription ORDER BY subscription"""
    )


def queues_read(db: Engine) -> list[str]:
    return [queue for (queue,) in db.query("SELECT DISTINCT queue FROM subscriptions ORDER BY 1")]


def holds(db: Engine, queue: str, limit: int) -> dict[tuple[str, str], int]:
    """By subscription and subscriber, the first unfinished item with more than `limit` after it."""
    rows = db.query(
        f"""SELECT subscription, subscriber, MIN(item_id) FROM (
            SELECT subscription, owner AS subscriber, item_id FROM leases WHERE state = 'open'
            UNION ALL
            SELECT subscription, subscriber, item_id FROM outcomes WHERE {UNSETTLED}
        ) AS unfinished
        WHERE subscription IN (SELECT name FROM subscriptions WHERE queue = :queue) AND item_id < (
            SELECT id FROM items WHERE queue = :queue ORDER BY id DESC LIMIT 1 OFFSET :limit
        ) GROUP BY subscription, subscriber""",
        queue=queue,
        limit=limit,
    )
    return {(name, subscriber): item_id for name, subscriber, item_id in rows}


def placeless_readers(db: Engine) -> list[tuple[str, str]]:
    """Each subscription that filters by place, with a subscriber of it that has none."""
    return db.query(
        """SELECT s.name, b.subscriber FROM subscriptions s
        JOIN bindings b ON b.subscription = s.name
        WHERE (s.filter_jq LIKE :repo OR s.filter_jq LIKE :branch)
            AND b.subscriber NOT IN (SELECT subscriber FROM places) ORDER BY 1, 2""",
        repo="%$repo%",
        branch="%$branch%",
    )


def renew_promise(db: Engine, queue: str, every_seconds: int) -> None:
    db.insert(
        "expectations (queue, every_seconds, seen_at)",
        [(queue, every_seconds, db.now())],
        """ON CONFLICT (queue) DO UPDATE
        SET every_seconds = excluded.every_seconds, seen_at = excluded.seen_at""",
    )


def withdraw_promise(db: Engine, queue: str) -> None:
    db.send("DELETE FROM expectations WHERE queue = :queue", queue=queue)


def unheard(db: Engine) -> list[tuple[str, str]]:
    """Each queue and addressee of the last week with no subscription, and no wish for none."""
    its = """JOIN subscriptions ON name = subscription
        WHERE subscriber = sent.addressee AND queue = sent.queue LIMIT 1"""
    return db.query(
        f"""SELECT queue, addressee FROM (
            SELECT DISTINCT queue, addressee FROM items
            WHERE addressee <> '' AND created_at > :now - {REPORTED_SECONDS}
        ) AS sent WHERE queue NOT IN ('@mail', '@git') AND (SELECT 1 FROM bindings {its}) IS NULL
            AND (SELECT 1 FROM departures {its}) IS NULL ORDER BY 1, 2"""
    )
