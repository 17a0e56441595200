"""Queries on `sessions`: what a host's hooks remember from one event to the next."""

from __future__ import annotations

from tundish.delivery.expiry import KEPT_SECONDS
from tundish.hints import Callable, Record, Row, Sequence
from tundish.store.engine import Engine

MOST_MISSED = 400  # characters
WAKER_BEAT = 60  # A waker says this often that it is still there.
_GONE_SECONDS = 86400
_TURN_SECONDS = 300  # A turn that is silent for this long may have been interrupted.
_BY_REST = ("working", "idle", "paused", "gone")


class State(Record):
    state: str = "gone"
    since: int | None = None
    wakers: Sequence[str] = ()


def get(db: Engine, session: str) -> Callable[[], list[Row]]:
    sql = "SELECT folder, wakes, needs_greeting FROM sessions WHERE id = :id"
    return db.later(sql, id=session)


def put(db: Engine, session: str, columns: dict[str, object]) -> None:
    """Set these columns and leave the others, which another hook may be setting."""
    columns = {**columns, "expires_at": db.now() + KEPT_SECONDS}
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    db.insert(
        f"sessions (id, {', '.join(columns)})",
        [(session, *columns.values())],
        f"ON CONFLICT (id) DO UPDATE SET {changes}",
    )


def set_state(db: Engine, session: str, subscriber: str, state: str) -> None:
    same = "sessions.subscriber = excluded.subscriber"
    db.send(
        f"""INSERT INTO sessions (id, subscriber, state, since, seen_at, expires_at)
        VALUES (:id, :subscriber, :state, :now, :now, :now + {KEPT_SECONDS})
        ON CONFLICT (id) DO UPDATE SET subscriber = excluded.subscriber, state = excluded.state,
            seen_at = excluded.seen_at, expires_at = excluded.expires_at,
            since = CASE WHEN {same} AND sessions.state = excluded.state
                AND sessions.since <= excluded.since THEN sessions.since ELSE excluded.since END,
            missed = CASE WHEN {same} THEN sessions.missed ELSE '' END""",
        id=session,
        subscriber=subscriber,
        state=state,
    )


def is_at_work(db: Engine, session: str, subscriber: str, after: int) -> bool:
    """Whether a turn goes on, by an event since then. One that has ended goes by its successors."""
    sql = f"""SELECT 1 FROM sessions WHERE subscriber = :subscriber AND state = 'working'
        AND seen_at > :after AND seen_at BETWEEN :now - {_TURN_SECONDS} AND :now
        AND (id || '' = :id OR (SELECT state FROM sessions WHERE id = :id) = 'gone')"""
    return bool(db.query(sql, id=session, subscriber=subscriber, after=after))


def tell_others(db: Engine, session: str, subscriber: str, tags: str) -> None:
    """The caller holds the subscriber's lock, since this changes several rows in any order."""
    sql = f"""UPDATE sessions SET missed = missed || :tags WHERE subscriber = :subscriber
        AND id <> :id AND length(missed) < {MOST_MISSED} AND expires_at + 0 > :now"""
    db.send(sql, id=session, subscriber=subscriber, tags=tags)


def forget_missed(db: Engine, session: str, told: str) -> None:
    length = "CAST(:length AS INTEGER)"
    sql = f"""UPDATE sessions SET missed = substr(missed, {length} + 1)
        WHERE id = :id AND substr(missed, 1, {length}) = :told"""
    db.send(sql, id=session, told=told, length=len(told))


def states(db: Engine, subscriber: str | None = None) -> Callable[[], dict[str, State]]:
    """Each subscriber's, or one's. Of several sessions, the busiest counts."""
    whose = "IS NOT NULL" if subscriber is None else "= :subscriber"
    rows = db.later(
        f"""SELECT subscriber, CASE
            WHEN seen_at <= :now - {_GONE_SECONDS}
                AND COALESCE(waker_seen_at <= :now - {_GONE_SECONDS}, TRUE) THEN 'gone'
            WHEN state = 'idle' AND wakes >= max_wakes THEN 'paused' ELSE state END,
            since,
            CASE WHEN state <> 'gone' AND waker_seen_at > :now - {3 * WAKER_BEAT} THEN waker END
        FROM sessions WHERE subscriber {whose}""",
        subscriber=subscriber,
    )

    def busiest() -> dict[str, State]:
        found: dict[str, State] = {}
        for name, state, since, waker in sorted(
            rows(), key=lambda r: (_BY_REST.index(r[1]), -r[2])
        ):
            first = found.setdefault(name, State(state, since))
            first.wakers = [*first.wakers, waker] if waker else first.wakers
        return found

    return busiest
