"""Where each subscriber stands."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.records import Status
from tundish.store import items, leases, standings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine
    from tundish.store.standings import Standing


def status(db: Engine, subscriber: str | None) -> list[Status]:
    with db.read():
        now = db.now()
        rows = standings.of_subscriber(db, subscriber) if subscriber else standings.everyones(db)
        rows = [row for row in rows if not row.is_retired]
        backlogs = _backlogs(db, rows)
        pools = {row.subscription: row.cursor.position for row in rows if row.share == "one"}
        states = {name: leases.count_by_state(db, name, now) for name in pools}
        claimed = {name: standings.count_claimed(db, name, at) for name, at in pools.items()}
    lines = []
    for row in rows:
        name, cursor = row.subscription, row.cursor
        leased = states.get(name, {})
        unread = backlogs[row.queue, cursor.position] - claimed.get(name, 0)
        lines.append(
            Status(
                subscription=name,
                subscriber=row.subscriber,
                queue=row.queue,
                cursor=cursor.position,
                unread=unread + leased.get("waiting", 0),
                next_at=row.next_at,
                dropped=cursor.dropped,
                errors=cursor.errors,
                parked=leased.get("parked", 0),
                last_error=cursor.last_error,
            )
        )
    return lines


def _backlogs(db: Engine, rows: list[Standing]) -> dict[tuple[str, int], int]:
    """The items past each position. Only the gaps between positions are counted, each once."""
    marks = sorted({(row.queue, row.cursor.position) for row in rows}, reverse=True)
    gaps = []
    ends: dict[str, int] = {}
    for queue, position in marks:
        gaps.append(items.count_between(db, queue, position, ends.get(queue, MAX_INTEGER)))
        ends[queue] = position
    backlogs = {}
    totals = dict.fromkeys(ends, 0)
    for (queue, position), gap in zip(marks, gaps):
        totals[queue] += gap()
        backlogs[queue, position] = totals[queue]
    return backlogs
