"""Queries on `sightings`, the memory of `publish --dedupe` and `--if-changed`, and of sources."""

from __future__ import annotations

from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Iterator, Row, Sequence
from tundish.store import items
from tundish.store.engine import Engine

Sighting = tuple[int, "str | None"]  # an item's id, and for `--if-changed` its payload's hash

# `--if-changed` remembers a key as its addressee, this and the key. `--dedupe` has hashes.
LAST_UNDER = "last under "
_PER_QUERY = 100
_MONTH = 30 * 86400


def recall(
    db: Engine, queue: str, fingerprints: Sequence[str], seconds: int
) -> dict[str, Sighting]:
    """Those that were last seen less than so long ago, by a clock that can be believed."""
    sql = f"""SELECT fingerprint, item_id, payload_hash FROM sightings
        WHERE queue = :queue AND fingerprint IN ({{}})
        AND seen_at > :now - :seconds AND seen_at <= :now + {FUTURE_SECONDS}"""
    rows = _rows_among(db, sql, fingerprints, queue=queue, seconds=seconds)
    return {fingerprint: (item_id, payload_hash) for fingerprint, item_id, payload_hash in rows}


def newest_items(
    db: Engine, queue: str, to: str, keys: Sequence[str], seconds: int
) -> Iterator[Row]:
    """Each key's newest item, as `items.from_row` takes it, if that is less than so old."""
    newest = "SELECT item_id FROM latest_keys WHERE queue = :queue AND addressee = :addressee"
    sql = f"""SELECT {items.COLUMNS} FROM {db.items_among(newest + " AND key IN ({})")}
        AND created_at > :now - :seconds"""
    return _rows_among(db, sql, keys, queue=queue, addressee=to, seconds=seconds)


def _rows_among(db: Engine, sql: str, texts: Sequence[str], **parameters: object) -> Iterator[Row]:
    answers = []
    for start in range(0, len(texts), _PER_QUERY):
        wanted = {f"t{n}": text for n, text in enumerate(texts[start : start + _PER_QUERY])}
        answers.append(db.later(sql.format(":" + ", :".join(wanted)), **parameters, **wanted))
    return (row for rows in answers for row in rows())


def record(db: Engine, queue: str, sightings: dict[str, Sighting], seconds: int) -> None:
    now = db.now()
    # The later expiry wins, so that a short --dedupe does not erase what a long one relies on.
    db.insert(
        "sightings (queue, fingerprint, item_id, payload_hash, seen_at, expires_at)",
        [(queue, name, *sighting, now, now + seconds) for name, sighting in sightings.items()],
        """ON CONFLICT (queue, fingerprint) DO UPDATE SET item_id = excluded.item_id,
        payload_hash = excluded.payload_hash, seen_at = excluded.seen_at,
        expires_at = CASE WHEN sightings.expires_at > excluded.expires_at
            THEN sightings.expires_at ELSE excluded.expires_at END""",
    )


def forget_last_payloads(db: Engine, queue: str, first_id: int, last_id: int) -> None:
    """These new items are now the last under their keys, whatever `--if-changed` saw before."""
    # Most queues have no sightings, and the range is then empty.
    first_id_if_any = """(SELECT CAST(:first_id AS BIGINT) FROM sightings
        WHERE queue = :queue AND expires_at IS NOT NULL ORDER BY expires_at LIMIT 1)"""
    keys = f"""SELECT addressee || '{LAST_UNDER}' || key FROM items
        WHERE queue = :queue AND id BETWEEN {first_id_if_any} AND :last_id"""
    db.send(
        f"DELETE FROM sightings WHERE queue = :queue AND fingerprint {db.among(keys)}",
        queue=queue,
        first_id=first_id,
        last_id=last_id,
    )


def note_given(db: Engine, queue: str, last_id: int) -> None:
    """A source's items up to this id are going, and it must still know which were read."""
    # The next poll takes the note into its state, so it need not outlast the state of today.
    until = """(SELECT MAX(expires_at + 0) FROM source_states
        WHERE reader = o.subscriber AND queue || '' = :queue)"""
    db.send(
        f"""INSERT INTO sightings (queue, fingerprint, item_id, seen_at, expires_at)
        SELECT :queue, o.subscriber || '{LAST_UNDER}' || k.key, k.item_id, :now, {until}
        FROM latest_keys k JOIN outcomes o ON o.item_id = k.item_id
            AND o.subscription {db.among("SELECT name FROM subscriptions WHERE queue = :queue")}
        WHERE k.queue = :queue AND k.item_id > 0 AND k.item_id <= :last_id
            AND k.addressee || '' IN ('', o.subscriber) AND o.times > 0 AND o.session IS NULL
            AND {until} IS NOT NULL
        ON CONFLICT DO NOTHING""",
        queue=queue,
        last_id=last_id,
    )


def given_under(db: Engine, queue: str, reader: str, keys: Sequence[str]) -> list[str]:
    """Those keys whose last items `note_given` has noted."""
    prefix = reader + LAST_UNDER
    return [name[len(prefix) :] for name in recall(db, queue, [prefix + k for k in keys], _MONTH)]


def forget_lapsed(db: Engine, queue: str, now: int, most: int) -> None:
    lapsed = """SELECT fingerprint FROM sightings WHERE queue = :queue AND expires_at <= :now
        ORDER BY expires_at LIMIT :most"""
    db.send(
        f"DELETE FROM sightings WHERE queue = :queue AND fingerprint {db.among(lapsed)}",
        queue=queue,
        now=now,
        most=most,
    )
