"""Queries on `leases`.

A stored lease is `open`, `parked`, or `reported`: parked, and a pull has said so. An open lease
whose last attempt has run out is parked too, from that second on, before any write records it.
`dated_at` is what the clock read when `expires_at` was set.
"""

from __future__ import annotations

from tundish.records import Lease
from tundish.store.acks import id_list
from tundish.store.engine import Engine
from tundish.store.pending import lapsed_leases, misdated_leases, unreported_leases

_ALLOWED = "(SELECT max_attempts FROM subscriptions WHERE name = :name)"
_OPEN = "subscription = :name AND state = 'open'"
_HELD_BY = f"{_OPEN} AND expires_at > :now AND owner = :owner"
_EXHAUSTED = f"{_OPEN} AND expires_at <= :now AND attempts >= {_ALLOWED}"
_UNREPORTED = "subscription = :name AND state = 'parked'"
_ONE = "subscription = :name AND item_id = :item_id"
_ENDING = "expires_at = :until, dated_at = :now"
OPEN_THROUGH = f"""SELECT item_id FROM leases WHERE {_OPEN} AND item_id <= :last_id
    AND (expires_at > :now OR attempts < {_ALLOWED})"""


def state(allowed_attempts: str) -> str:
    """SQL for the state that a user sees."""
    return f"""CASE WHEN state <> 'open' THEN 'parked' WHEN expires_at > :now THEN 'held'
        WHEN attempts < {allowed_attempts} THEN 'waiting' ELSE 'parked' END"""


_STATE = state(_ALLOWED)
_LEASES = f"SELECT subscription, item_id, {_STATE}, owner, attempts, expires_at, reason FROM leases"


def get(db: Engine, name: str, item_id: int, now: int) -> Lease | None:
    rows = db.query(f"{_LEASES} WHERE {_ONE}", name=name, item_id=item_id, now=now)
    return Lease(*rows[0]) if rows else None


def of_subscription(db: Engine, name: str, now: int) -> list[Lease]:
    rows = db.query(f"{_LEASES} WHERE subscription = :name ORDER BY item_id", name=name, now=now)
    return [Lease(*row) for row in rows]


def count_by_state(db: Engine, name: str, now: int) -> dict[str, int]:
    sql = f"SELECT {_STATE}, COUNT(*) FROM leases WHERE subscription = :name GROUP BY 1"
    return dict(db.query(sql, name=name, now=now))


def count_held(db: Engine, name: str, owner: str, now: int) -> int:
    sql = f"SELECT COUNT(*) FROM leases WHERE {_HELD_BY}"
    return int(db.value(sql, name=name, owner=owner, now=now))


def count_unreported(db: Engine, name: str, now: int, through: int) -> int:
    """Parked items, up to an id, that no pull has reported."""
    # `+ 0` keeps SQLite on the index that leads straight to these leases.
    sql = f"""SELECT (SELECT COUNT(*) FROM leases WHERE {_UNREPORTED} AND item_id + 0 <= :through)
        + (SELECT COUNT(*) FROM leases WHERE {_EXHAUSTED} AND item_id + 0 <= :through)"""
    return int(db.value(sql, name=name, now=now, through=through))


def grant(db: Engine, name: str, item_ids: list[int], owner: str, now: int, seconds: int) -> None:
    db.insert(
        "leases (subscription, item_id, owner, attempts, expires_at, dated_at, state)",
        [(name, item_id, owner, 1, now + seconds, now, "open") for item_id in item_ids],
        """ON CONFLICT (subscription, item_id) DO UPDATE SET owner = excluded.owner,
        attempts = leases.attempts + 1, expires_at = excluded.expires_at,
        dated_at = excluded.dated_at""",
    )


def set_expiry(db: Engine, name: str, item_id: int, until: int, reason: str | None = None) -> None:
    sql = f"UPDATE leases SET {_ENDING}, reason = COALESCE(:why, reason) WHERE {_ONE}"
    db.send(sql, name=name, item_id=item_id, until=until, now=db.now(), why=reason)


def reopen(db: Engine, name: str, item_id: int, until: int) -> None:
    sql = f"UPDATE leases SET state = 'open', attempts = 0, {_ENDING} WHERE {_ONE}"
    db.send(sql, name=name, item_id=item_id, until=until, now=db.now())


def record_parked(db: Engine, name: str, now: int) -> None:
    """Make parking final, so that no change of rules undoes it."""
    db.send(f"UPDATE leases SET state = 'parked' WHERE {_EXHAUSTED}", name=name, now=now)


def remove(db: Engine, name: str, *item_ids: int) -> None:
    sql = f"DELETE FROM leases WHERE subscription = :name AND item_id IN ({id_list(item_ids)})"
    db.send(sql, name=name, first=item_ids[0])


def remove_all(db: Engine, name: str) -> None:
    db.send("DELETE FROM leases WHERE subscription = :name", name=name)


def record_reported(db: Engine, name: str, max_attempts: int) -> None:
    """Mark as reported the leases that `Pending.newly_parked` counts."""
    for parked in (
        f"SELECT item_id FROM {unreported_leases(':name')}",
        f"SELECT item_id FROM {lapsed_leases(':name')} WHERE attempts >= :max_attempts",
    ):
        sql = f"""UPDATE leases SET state = 'reported'
            WHERE subscription = :name AND item_id {db.among(parked)}"""
        db.send(sql, name=name, max_attempts=max_attempts, now=db.now())


def redate(db: Engine, name: str) -> None:
    """Start the misdated leases again from now. Each keeps its length, and so its worker."""
    seconds = "(SELECT lease_seconds FROM subscriptions WHERE name = :name)"
    misdated = f"SELECT item_id FROM {misdated_leases(':name', seconds)}"
    sql = f"""UPDATE leases SET expires_at = expires_at - dated_at + :now, dated_at = :now
        WHERE subscription = :name AND item_id {db.among(misdated)}"""
    db.send(sql, name=name, now=db.now())
