"""What a pull does about leases that have run out, so many at a time."""

from __future__ import annotations

from tundish.store.pending import lapsed_leases, unreported_leases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine


def record_reported(db: Engine, name: str, max_attempts: int) -> None:
    """Mark as reported the leases that `Pending.newly_parked` counts."""
    for parked in (
        f"SELECT item_id FROM {unreported_leases(':name')}",
        f"SELECT item_id FROM {lapsed_leases(':name')} WHERE attempts >= :max_attempts",
    ):
        sql = f"""UPDATE leases SET state = 'reported'
            WHERE subscription = :name AND item_id {db.among(parked)}"""
        db.send(sql, name=name, max_attempts=max_attempts, now=db.now())
