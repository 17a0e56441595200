"""All that `ack`, `release` and `extend` need to know of some items, in one query."""

from __future__ import annotations

from tundish.hints import Row
from tundish.records import Ack, Lease
from tundish.store import leases
from tundish.store.acks import id_list
from tundish.store.engine import Engine
from tundish.store.outcomes import UNSETTLED

_OF_ITEM = "subscription = s.name AND item_id = i.id"


class Claim:
    """How one item stands in one subscription."""

    def __init__(self, row: Row) -> None:
        item_id, queue, name, is_awaited, is_unsettled, owner, acked_at, *lease = row
        self.item_id: int = item_id
        self.queue: str = queue
        self.subscription: str = name
        self.is_awaited = is_awaited is not None
        self.is_unsettled = is_unsettled is not None
        self.ack = None if owner is None else Ack(name, owner, acked_at)
        self.lease = None if lease[1] is None else Lease(name, item_id, *lease)


def lock_and_find(
    db: Engine, item_ids: list[int], subscriber: str, subscription: str | None
) -> dict[int, list[Claim]]:
    """Each item's claims in the subscriber's subscriptions on its queue, or in the one named."""
    ids = id_list(item_ids)
    reading = f"""FROM items i CROSS JOIN subscriptions s {{}}
        WHERE i.id IN ({ids}) AND s.queue = i.queue {"AND s.name = :name" if subscription else ""}
        AND (SELECT 1 FROM bindings WHERE subscription = s.name AND subscriber = :subscriber) = 1"""
    joins = """LEFT JOIN acks a ON a.subscription = s.name AND a.item_id = i.id
        LEFT JOIN leases l ON l.subscription = s.name AND l.item_id = i.id"""
    names = f"SELECT DISTINCT s.name {reading.format('')} ORDER BY s.name"
    sql = f"""SELECT i.id, i.queue, s.name,
        (SELECT 1 FROM awaited_acks WHERE {_OF_ITEM} LIMIT 1),
        (SELECT 1 FROM outcomes WHERE {_OF_ITEM} AND {UNSETTLED} LIMIT 1),
        a.owner, a.acked_at, {leases.state("s.max_attempts")}, l.owner, l.attempts, l.expires_at
        {reading.format(joins)}"""
    parameters = {"first": item_ids[0], "subscriber": subscriber, "name": subscription}
    while True:
        locked = db.lock_selected(names, **parameters)
        claims = [Claim(row) for row in db.query(sql, **parameters)]
        # A binding that was made between the two statements is not locked yet.
        if locked is None or {claim.subscription for claim in claims} <= set(locked()):
            break
    found: dict[int, list[Claim]] = {}
    for claim in claims:
        found.setdefault(claim.item_id, []).append(claim)
    return found
