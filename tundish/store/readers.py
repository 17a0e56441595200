"""The one query on subscriptions that most trims need: how far a queue's readers have come."""

from __future__ import annotations

from tundish.values import MAX_INTEGER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engine import Engine


class Readers:
    """A position is MAX_INTEGER where there is no cursor to have one."""

    def __init__(self, db: Engine, queue: str) -> None:
        lowest, lowest_bound, shared = db.query(
            """SELECT MIN(c.position),
                MIN(CASE WHEN s.share = 'all'
                    OR EXISTS (SELECT 1 FROM bindings WHERE subscription = s.name)
                    THEN c.position END),
                COUNT(CASE s.share WHEN 'one' THEN 1 END)
            FROM subscriptions s JOIN cursors c ON c.subscription = s.name
            WHERE s.queue = :queue""",
            queue=queue,
        )[0]
        self.lowest_position: int = MAX_INTEGER if lowest is None else lowest
        self.lowest_bound_position: int = MAX_INTEGER if lowest_bound is None else lowest_bound
        self.may_have_leases = bool(shared)
