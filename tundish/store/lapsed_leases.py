"""What a pull does about leases that have run out or are misdated, so many at a time."""

from __future__ import annotations

from tundish.store.engine import Engine
from tundish.store.pending import lapsed_leases, misdated_leases, unreported_leases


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
