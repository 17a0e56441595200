"""Queries on `expectations`: how often each queue's publisher has promised to run."""

from __future__ import annotations

from tundish.store.engine import Engine

REPORTED_SECONDS = 7 * 86400  # for which a broken promise is a fault, before it is forgotten


def renew(db: Engine, queue: str, every_seconds: int) -> None:
    db.insert(
        "expectations (queue, every_seconds, seen_at)",
        [(queue, every_seconds, db.now())],
        """ON CONFLICT (queue) DO UPDATE
        SET every_seconds = excluded.every_seconds, seen_at = excluded.seen_at""",
    )
