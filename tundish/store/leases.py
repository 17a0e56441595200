"""Queries on `leases`.

A stored lease is `open`, `parked`, or `reported`: parked, and a pull has said so. An open lease
whose last attempt has run out is parked too, from that second on, before any write records it.
`dated_at` is what the clock read when `expires_at` was set.
"""

from __future__ import annotations

from tundish.hints import Row
from tundish.records import Ack, Lease
from tundish.store.acks import id_list
from tundish.store.engine import Engine
from tundish.store.items import UNSETTLED
from tundish.store.pending import lapsed_leases, misdated_leases, unreported_leases

_OF_ITEM = "subscription = s.name AND item_id = i.id"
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


class Claim:
    """How one item stands in one subscription."""

    def __init__(self, row: Row) -> None:
        item_id, queue, name, is_awaited, is_unsettled, owner, acked_at, result, *lease = row
        self.item_id: int = item_id
        self.queue: str = queue
        self.subscription: str = name
        self.is_awaited = is_awaited is not None
        self.is_unsettled = is_unsettled is not None
        self.ack = None if owner is None else Ack(name, owner, acked_at, result)
        self.is_leased = lease[1] is not None
        self.held_by: str | None = lease[1] if lease[0] == "held" else None
        self._lease = lease

    @property
    def lease(self) -> Lease:
        """Only if it `is_leased`."""
        return Lease(self.subscription, self.item_id, *self._lease)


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
        a.owner, a.acked_at, a.result,
        {state("s.max_attempts")}, l.owner, l.attempts, l.expires_at, l.reason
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


def watched(db: Engine, subscriber: str) -> list[Row]:
    """The leases that hooks gave: subscription, queue, id, holder, whether the subscriber has acked
    it, and if the lease is still its own, the seconds that are left of how many."""
    return db.query(
        """SELECT s.name, s.queue, o.item_id, o.holder,
            (SELECT 1 FROM acks WHERE subscription = s.name AND item_id = o.item_id
                AND owner = :subscriber),
            (SELECT expires_at - :now FROM leases WHERE subscription = s.name
                AND item_id = o.item_id AND owner || '' = :subscriber AND state || '' = 'open'),
            s.lease_seconds
        FROM outcomes o JOIN subscriptions s ON s.name = o.subscription
        WHERE o.subscriber = :subscriber AND o.holder IS NOT NULL""",
        subscriber=subscriber,
    )


def renew(db: Engine, name: str, item_id: int, owner: str, seconds: int) -> None:
    sql = f"""UPDATE leases SET expires_at = :now + :seconds, dated_at = :now WHERE {_ONE}
        AND owner || '' = :owner AND expires_at + 0 BETWEEN :now + 1 AND :now + :seconds"""
    db.send(sql, name=name, item_id=item_id, owner=owner, seconds=seconds)


def set_holder(db: Engine, name: str, item_id: int, owner: str, holder: str | None) -> None:
    sql = f"UPDATE outcomes SET holder = :holder WHERE {_ONE} AND subscriber = :owner"
    db.send(sql, name=name, item_id=item_id, owner=owner, holder=holder)
