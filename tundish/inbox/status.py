"""Where each subscriber stands."""

from __future__ import annotations

from itertools import accumulate

from tundish.delivery.cursors import reader_of
from tundish.hints import Callable
from tundish.inbox.names import find_subscriber
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber
from tundish.records import Status
from tundish.store import items, leases
from tundish.store import status as queries
from tundish.store.engine import Engine
from tundish.store.status import Standing


class Statuses(Part):
    def status(self, subscriber: str | Subscriber | None = None) -> list[Status]:
        with self.pool.borrow() as db, db.read():
            subscriber = None if subscriber is None else find_subscriber(db, subscriber).name
            now = db.now()
            rows = [row for row in queries.standings(db, subscriber) if not row.is_retired]
            mixed = items.with_addressed(db, {row.queue for row in rows})
            is_own = [row.queue in mixed and not row.hears_all for row in rows]
            backlogs = _backlogs(db, [row for row, own in zip(rows, is_own) if not own])
            owns = [own and queries.count_own(db, row) for row, own in zip(rows, is_own)]
            delayed = queries.count_delayed(db)
            pools = {row.subscription: row.cursor.position for row in rows if row.share == "one"}
            states = {name: leases.count_by_state(db, name, now) for name in pools}
            claimed = {name: queries.count_claimed(db, name, at) for name, at in pools.items()}
        lines = []
        for row, own in zip(rows, owns):
            name, cursor = row.subscription, row.cursor
            leased = states.get(name, {})
            unread = own() if own else backlogs[row.queue, cursor.position] - claimed.get(name, 0)
            unread += delayed.get((name, reader_of(row.share, row.subscriber)), 0)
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
    """The items past each position."""
    positions: dict[str, set[int]] = {}
    for row in rows:
        positions.setdefault(row.queue, set()).add(row.cursor.position)
    extents = {queue: items.extent(db, queue) for queue in positions}
    asked = {q: _count_past(db, q, positions[q], *extent()) for q, extent in extents.items()}
    return {(queue, at): count for queue, past in asked.items() for at, count in past().items()}


def _count_past(
    db: Engine, queue: str, positions: set[int], total: int, oldest: int, newest: int
) -> Callable[[], dict[int, int]]:
    """Positions cut the queue into gaps. The widest is not counted: it holds what is left."""
    edges = sorted({*positions, oldest - 1, newest}, reverse=True)
    gaps = list(zip(edges[1:], edges))
    widest = max(gaps, key=lambda gap: min(gap[1], newest) - max(gap[0], oldest - 1))
    counts = {gap: items.count_between(db, queue, *gap) for gap in gaps if gap != widest}

    def past() -> dict[int, int]:
        sizes = {gap: count() for gap, count in counts.items()}
        sizes[widest] = total - sum(sizes.values())
        return dict(zip(edges, accumulate([sizes[gap] for gap in gaps], initial=0)))

    return past
