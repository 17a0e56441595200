"""Queries on `source_states`, which is what a poller knows of each subject, and on its items."""

from __future__ import annotations

from tundish.hints import Iterable, Row
from tundish.store.engine import Engine


def get(db: Engine, queue: str, subjects: Iterable[str]) -> dict[str, tuple[int, str | None]]:
    """Each subject's revision and state. One that has none is at revision 0."""
    sql = "SELECT revision, state FROM source_states WHERE queue = :queue AND subject = :subject"
    asked = {subject: db.later(sql, queue=queue, subject=subject) for subject in subjects}
    return {subject: next(iter(rows()), (0, None)) for subject, rows in asked.items()}


def save(db: Engine, queue: str, states: list[tuple[str, int, str]], expires_at: int) -> None:
    db.insert(
        "source_states (queue, expires_at, subject, revision, state)",
        [(queue, expires_at, *state) for state in states],
        """ON CONFLICT (queue, subject) DO UPDATE
        SET revision = excluded.revision, expires_at = excluded.expires_at,
            state = excluded.state""",
    )


def feeds(db: Engine, subscriber: str) -> bool:
    """Whether the subscriber reads a queue that a poller publishes to."""
    sql = """SELECT 1 FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        WHERE b.subscriber = :subscriber AND (s.queue = 'github'
            OR (SELECT MIN(subject) FROM source_states WHERE queue = s.queue) IS NOT NULL)"""
    return bool(db.query(sql, subscriber=subscriber))


def branches_seen_since(db: Engine, since: int) -> list[Row]:
    return db.query(
        """SELECT subscriber, host, repo, branch FROM places WHERE seen_at >= :since
        AND host IS NOT NULL AND repo IS NOT NULL AND branch IS NOT NULL""",
        since=since,
    )


def retained_keys(db: Engine, queue: str, keys: Iterable[str]) -> set[str]:
    sql = "SELECT 1 FROM latest_items WHERE key = :key AND queue = :queue"
    asked = {key: db.later(sql, queue=queue, key=key) for key in keys}
    return {key for key, rows in asked.items() if rows()}


def latest_payloads(db: Engine, queue: str, prefix: str) -> dict[str, str]:
    """The newest payload of each key that starts with the prefix."""
    sql = """SELECT key, (SELECT payload FROM items WHERE id = item_id) FROM latest_items
        WHERE key >= :prefix AND key < :beyond AND queue || '' = :queue"""
    beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    return dict(db.query(sql, queue=queue, prefix=prefix, beyond=beyond))
