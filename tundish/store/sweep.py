"""Queries for the sweep: rows whose time is up, on any queue.

A binding or a place goes in two steps: one sweep marks it with a `delete_at`, and a later one
deletes it. So no single reading of the clock, however wrong, removes one that is in use.
"""

from __future__ import annotations

from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Callable
from tundish.store.engine import Engine
from tundish.store.health import REPORTED_SECONDS

_PLACE_SECONDS = 14 * 86400  # unseen for this long it is marked, and after as long again deleted

# Each table's key, the column that says when a row goes, and what its partial index asks for.
_TIMED = {
    "sightings": ("fingerprint, queue", "expires_at", "item_id > 0 AND"),
    "sessions": ("id", "expires_at", ""),
    "folders": ("subscriber, machine, folder", "expires_at", ""),
    "source_states": ("queue, subject", "expires_at", ""),
    "expectations": ("queue", f"seen_at + every_seconds + {REPORTED_SECONDS}", ""),
}


def _to_review(rows: str, time: str, lapsed_by: str, horizon: str) -> list[str]:
    """Four ranges of one index. Only a clock that was ahead writes a time past the `horizon`."""
    conditions = (
        f"delete_at IS NULL AND {time} <= {lapsed_by}",
        f"delete_at IS NULL AND {time} > {horizon}",
        "delete_at <= :now",
        f"delete_at > {horizon}",
    )
    return [f"{rows} {condition} ORDER BY delete_at, {time}" for condition in conditions]


_BINDINGS = _to_review(
    "bindings WHERE retire_at IS NOT NULL AND",
    "retire_at",
    lapsed_by=":now",
    horizon=f":now + {FUTURE_SECONDS} + (SELECT MAX(expire_seconds) FROM subscriptions)",
)
_PLACES = _to_review(
    "places WHERE",
    "seen_at",
    lapsed_by=f":now - {_PLACE_SECONDS}",
    horizon=f":now + {_PLACE_SECONDS}",
)
_UNSEEN = f"seen_at NOT BETWEEN :now - {_PLACE_SECONDS} + 1 AND :now + {_PLACE_SECONDS}"
_LAPSED = {
    table: f"{table} WHERE {only} {when} <= :now ORDER BY {when}"
    for table, (_, when, only) in _TIMED.items()
}
_FIRSTS = [f"(SELECT 1 FROM {rows} LIMIT 1)" for rows in (*_LAPSED.values(), *_BINDINGS, *_PLACES)]
_IS_DUE = f"SELECT COALESCE({', '.join(_FIRSTS)}, 0)"


def probe(db: Engine) -> Callable[[], bool]:
    """Whether a sweep has anything to do. It costs no round trip of its own."""
    rows = db.later(_IS_DUE)
    return lambda: bool(rows()[0][0])


def remove_timed(db: Engine, now: int, most: int) -> None:
    for table, (key, when, _) in _TIMED.items():
        # The outer test spares a row that was renewed meanwhile. `+ 0` keeps it off the index.
        db.send(
            f"""DELETE FROM {table} WHERE {when} + 0 <= :now
            AND ({key}) IN (SELECT {key} FROM {_LAPSED[table]} LIMIT :most)""",
            now=now,
            most=most,
        )


def bindings(db: Engine, now: int, most: int) -> list[tuple[str, str, int, int | None]]:
    """Those to review: subscription, subscriber, `retire_at` and `delete_at`."""
    sql = _first_of(_BINDINGS, "subscription, subscriber, retire_at, delete_at")
    return db.query(sql, now=now, most=most)


def mark_binding(
    db: Engine, name: str, subscriber: str, retire_at: int, delete_at: int | None
) -> None:
    db.send(
        """UPDATE bindings SET retire_at = :retire_at, delete_at = :delete_at
        WHERE subscription = :name AND subscriber = :subscriber""",
        name=name,
        subscriber=subscriber,
        retire_at=retire_at,
        delete_at=delete_at,
    )


def sweep_places(db: Engine, now: int, most: int) -> None:
    """A place stays for as long as it has a binding, and its departures go with it."""
    its = "subscriber = :subscriber"
    for (subscriber,) in db.query(_first_of(_PLACES, "subscriber"), now=now, most=most):
        # No lock covers a place, so each statement judges it as it then is.
        for sql in (
            f"""DELETE FROM places WHERE {its} AND {_UNSEEN} AND delete_at + 0 <= :now
            AND (SELECT COUNT(*) FROM bindings WHERE {its}) = 0""",
            f"DELETE FROM departures WHERE {its} AND (SELECT 1 FROM places WHERE {its}) IS NULL",
            f"""UPDATE places SET delete_at = CASE WHEN {_UNSEEN} THEN :now + {_PLACE_SECONDS} END
            WHERE {its}""",
        ):
            db.send(sql, subscriber=subscriber, now=now)


def _first_of(ranges: list[str], columns: str) -> str:
    parts = [f"SELECT * FROM (SELECT {columns} FROM {rows} LIMIT :most) AS part" for rows in ranges]
    return f"{' UNION ALL '.join(parts)} LIMIT :most"
