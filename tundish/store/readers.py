"""The one query on subscriptions that most trims need: how far a queue's readers have come."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine


class Readers:
    """An id is MAX_INTEGER where there is no cursor or ack to have one."""

    def __init__(self, db: Engine, queue: str) -> None:
        shared, *ids = db.query(
            """SELECT COUNT(CASE s.share WHEN 'one' THEN c.position END),
                MIN(c.position),
                MIN(CASE WHEN s.share = 'all'
                    OR EXISTS (SELECT 1 FROM bindings WHERE subscription = s.name)
                    THEN c.position END),
                MIN((SELECT MIN(item_id) FROM acks WHERE subscription = s.name)),
                MIN((SELECT MIN(item_id) FROM awaited_acks WHERE subscription = s.name))
            FROM subscriptions s LEFT JOIN cursors c ON c.subscription = s.name
            WHERE s.queue = :queue""",
            queue=queue,
        )[0]
        lowest, lowest_bound, acked, awaited = [MAX_INTEGER if n is None else n for n in ids]
        self.lowest_position: int = lowest
        self.lowest_bound_position: int = lowest_bound
        self.lowest_acked_or_awaited: int = min(acked, awaited)
        self.may_have_leases = bool(shared)
