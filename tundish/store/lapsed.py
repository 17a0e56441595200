"""Queries for the sweep: rows whose time is up, on any queue.

A binding or a place goes in two steps: one sweep sets its `delete_at`, and a later one deletes it.
So no single reading of the clock, however wrong, removes one that is in use.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tundish.store.engines.base import Engine

_PLACE_SECONDS = 14 * 86400  # unseen for this long it is marked, and after as long again deleted
_BROKEN_PROMISE_SECONDS = 7 * 86400

# Each table's key, the column that says when a row goes, and what its partial index asks for.
_TIMED = {
    "sightings": ("fingerprint, queue", "expires_at", "item_id > 0 AND"),
    "sessions": ("id", "expires_at", ""),
    "source_states": ("queue, subject", "expires_at", ""),
    "expectations": ("queue", f"seen_at + every_seconds + {_BROKEN_PROMISE_SECONDS}", ""),
}
_EXPIRING = "bindings WHERE retire_at IS NOT NULL"
_UNSEEN = f"seen_at NOT BETWEEN :now - {_PLACE_SECONDS} AND :now + {_PLACE_SECONDS}"
_EARLIEST = (
    *(f"MIN({when}) FROM {table} WHERE {only} TRUE" for table, (_, when, only) in _TIMED.items()),
    f"MIN(retire_at) FROM {_EXPIRING} AND delete_at IS NULL",
    f"MIN(delete_at) FROM {_EXPIRING}",
    f"MIN(seen_at) + {_PLACE_SECONDS} + 1 FROM places WHERE delete_at IS NULL",
    "MIN(delete_at) FROM places",
)
_IS_DUE = f"""SELECT CASE WHEN {" OR ".join(f"(SELECT {time}) <= :now" for time in _EARLIEST)}
    THEN 1 ELSE 0 END"""


def probe(db: Engine) -> Callable[[], bool]:
    """Whether a sweep has anything to do. It costs no round trip of its own."""
    rows = db.later(_IS_DUE)
    return lambda: bool(rows()[0][0])


def remove_timed(db: Engine, now: int, most: int) -> None:
    for table, (key, when, only) in _TIMED.items():
        # The outer test spares a row that was renewed meanwhile. `+ 0` keeps it off the index.
        db.send(
            f"""DELETE FROM {table} WHERE {when} + 0 <= :now AND ({key}) IN (
                SELECT {key} FROM {table} WHERE {only} {when} <= :now ORDER BY {when} LIMIT :most
            )""",
            now=now,
            most=most,
        )


def bindings(db: Engine, now: int, most: int) -> list[tuple[str, str, int, int, int | None]]:
    """Those to look at: subscription, subscriber, `--expire`, `retire_at` and `delete_at`."""
    return db.query(
        """SELECT b.subscription, b.subscriber, s.expire_seconds, b.retire_at, b.delete_at
        FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        WHERE b.retire_at IS NOT NULL AND CASE
            WHEN b.delete_at IS NULL
            THEN b.retire_at <= :now OR b.retire_at - :now - s.expire_seconds > 86400
            ELSE b.delete_at <= :now OR b.delete_at - :now > s.expire_seconds END
        ORDER BY b.delete_at, b.retire_at LIMIT :most""",
        now=now,
        most=most,
    )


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
    due = "SELECT subscriber FROM places WHERE delete_at <= :now ORDER BY delete_at LIMIT :most"
    unmarked = f"SELECT subscriber FROM places WHERE delete_at IS NULL AND {_UNSEEN} LIMIT :most"
    unused = f"""{_UNSEEN} AND delete_at + 0 <= :now
        AND (SELECT MIN(subscription) FROM bindings WHERE subscriber = places.subscriber) IS NULL"""
    going = f"SELECT subscriber FROM places WHERE subscriber {db.among(due)} AND {unused}"
    pinned = f"SELECT subscriber FROM places WHERE subscriber {db.among(due)} AND NOT ({unused})"
    for sql in (
        # Marks that came to nothing, or that a clock set while it was ahead, start again.
        f"""UPDATE places SET delete_at = NULL WHERE subscriber {db.among(pinned)}""",
        f"UPDATE places SET delete_at = NULL WHERE delete_at > :now + {_PLACE_SECONDS}",
        f"DELETE FROM departures WHERE subscriber {db.among(going)}",
        f"DELETE FROM places WHERE subscriber {db.among(due)} AND {unused}",
        f"""UPDATE places SET delete_at = :now + {_PLACE_SECONDS}
        WHERE subscriber {db.among(unmarked)} AND {_UNSEEN}""",
    ):
        db.send(sql, now=now, most=most)
