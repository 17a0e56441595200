"""Queries on `sightings`, the memory of `publish --dedupe`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine

_PER_QUERY = 100


def recall(db: Engine, queue: str, fingerprints: list[str], since: int) -> dict[str, int]:
    """The item id of each fingerprint that was last seen after `since`."""
    found: dict[str, int] = {}
    for start in range(0, len(fingerprints), _PER_QUERY):
        wanted = {f"f{n}": text for n, text in enumerate(fingerprints[start : start + _PER_QUERY])}
        sql = f"""SELECT fingerprint, item_id FROM sightings WHERE queue = :queue
            AND fingerprint IN (:{", :".join(wanted)}) AND seen_at > :since"""
        found.update(db.query(sql, queue=queue, since=since, **wanted))
    return found


def record(db: Engine, queue: str, item_ids: dict[str, int], now: int, until: int) -> None:
    # The later expiry wins, so that a short --dedupe does not erase what a long one relies on.
    db.insert(
        "sightings (queue, fingerprint, item_id, seen_at, expires_at)",
        [(queue, fingerprint, item_id, now, until) for fingerprint, item_id in item_ids.items()],
        """ON CONFLICT (queue, fingerprint) DO UPDATE SET item_id = excluded.item_id,
        seen_at = excluded.seen_at,
        expires_at = CASE WHEN sightings.expires_at > excluded.expires_at
            THEN sightings.expires_at ELSE excluded.expires_at END""",
    )


def forget_lapsed(db: Engine, queue: str, now: int, most: int) -> None:
    lapsed = "SELECT fingerprint FROM sightings WHERE queue = :queue AND expires_at <= :now"
    if db.query(f"{lapsed} ORDER BY expires_at LIMIT 1", queue=queue, now=now):
        db.execute(
            f"""DELETE FROM sightings WHERE queue = :queue
            AND fingerprint IN ({lapsed} ORDER BY expires_at LIMIT :most)""",
            queue=queue,
            now=now,
            most=most,
        )
