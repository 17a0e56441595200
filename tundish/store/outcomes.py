"""Changes to `outcomes` and `spans`: the record of what became of each item for each reader.

An outcome is one item's: its verdict is one of those in `delivery/offer.py`. Its subscriber is the
one who got a delivered item, and otherwise the cursor's reader. It is unsettled while it has a
`retry_at` (postponed) or a `session` (delivered, with no receipt yet).

A span is a run of ids that a cursor passed with no outcome each: `skipped`; `unknown`, from before
there was a record; `shared`, where the record of `share one` applies; or `replaced`, for those of
its items whose key came again no later than `newest_id`. A reader's spans do not overlap.

An item behind a cursor that neither accounts for did not match the filter.
"""

from __future__ import annotations

from tundish.delivery.offer import Outcome
from tundish.hints import Collection, Iterable, Sequence
from tundish.store.engine import Engine
from tundish.store.pending import ANY_EVENT, IS_DUE, LONGEST_POSTPONEMENT, TO_REPEAT

MAX_REPEATS = 3  # An outcome with this many `repeats` was never confirmed.
UNSETTLED = "(retry_at IS NOT NULL OR session IS NOT NULL)"
IS_REPLACED = """id < (SELECT item_id FROM latest_items
    WHERE latest_items.key = items.key AND latest_items.queue = items.queue)"""

FIRST_POSTPONEMENT = 60
_OF = "subscription = :name AND subscriber = :subscriber"
_KEY = "ON CONFLICT (subscription, item_id, subscriber)"


def listed(item_ids: Iterable[int]) -> str:
    return ", ".join(f"{item_id:d}" for item_id in item_ids)


def is_one_of(item_ids: Collection[int]) -> str:
    """Without the range, PostgreSQL may test the list against all of a subscription's rows."""
    first, last = min(item_ids), max(item_ids)
    return f"item_id BETWEEN {first:d} AND {last:d} AND item_id IN ({listed(item_ids)})"


def add_delivered(
    db: Engine,
    name: str,
    subscriber: str,
    items: Sequence[tuple[int, bool]],
    session: str | None,
    at_start: bool,
    now: int,
) -> None:
    """`items` are ids, each with whether it is a repeat. With a `session`, they stay open."""
    # The columns that are left out get their defaults, which is much faster than binding them.
    columns = "subscription, item_id, subscriber, verdict, delivered_at, times, repeats"
    receipt = () if session is None else (session, int(at_start))
    db.insert(
        f"outcomes ({columns}{', session, given_at_start' if receipt else ''})",
        [(name, n, subscriber, "delivered", now, 1, int(repeat), *receipt) for n, repeat in items],
        f"""{_KEY} DO UPDATE SET verdict = 'delivered', message = NULL, retry_at = NULL, tries = 0,
        delivered_at = excluded.delivered_at, times = outcomes.times + 1,
        session = excluded.session, given_at_start = excluded.given_at_start,
        repeats = CASE excluded.repeats WHEN 0 THEN 0 ELSE outcomes.repeats + 1 END""",
    )


def add_passed(
    db: Engine, name: str, reader: str, passed: Sequence[tuple[Outcome, int | None]]
) -> None:
    """Each outcome comes with when to try its item again, if it is postponed."""
    db.insert(
        "outcomes (subscription, item_id, subscriber, verdict, message, retry_at)",
        [(name, each.item_id, reader, each.verdict, each.message, at) for each, at in passed],
        f"""{_KEY} DO UPDATE SET verdict = excluded.verdict, message = excluded.message,
        retry_at = excluded.retry_at, session = NULL""",
    )


def postpone_again(db: Engine, name: str, reader: str, item_id: int) -> None:
    """Double an item's wait. The others wait a little too, or each would spend a whole pull."""
    wait = f"{FIRST_POSTPONEMENT} << CAST(tries + 1 AS INTEGER)"
    for sql in (
        f"""UPDATE outcomes SET retry_at = :now + {FIRST_POSTPONEMENT}
        WHERE {_OF} AND retry_at IS NOT NULL AND {IS_DUE}""",
        f"""UPDATE outcomes SET tries = tries + 1,
        retry_at = :now + CASE WHEN tries < 10 THEN {wait} ELSE {LONGEST_POSTPONEMENT} END
        WHERE {_OF} AND item_id = :item_id""",
    ):
        db.send(sql, name=name, subscriber=reader, item_id=item_id)


def skip_postponed(db: Engine, name: str, reader: str, before: int) -> None:
    sql = f"""UPDATE outcomes SET verdict = 'skipped', message = NULL, retry_at = NULL
        WHERE {_OF} AND retry_at IS NOT NULL AND item_id + 0 < :before"""
    db.send(sql, name=name, subscriber=reader, before=before)


def remove(db: Engine, name: str, reader: str, item_ids: Collection[int]) -> None:
    sql = f"DELETE FROM outcomes WHERE {_OF} AND {is_one_of(item_ids)}"
    db.send(sql, name=name, subscriber=reader)


def close(db: Engine, name: str, subscriber: str | None, item_ids: Collection[int]) -> None:
    """End the subscriber's open deliveries of these items, or with None everybody's."""
    whose = _OF if subscriber else "subscription = :name"
    sql = f"""UPDATE outcomes SET session = NULL
        WHERE {whose} AND {is_one_of(item_ids)} AND session || '' IS NOT NULL"""
    db.send(sql, name=name, subscriber=subscriber)


def confirm(db: Engine, name: str, session: str) -> None:
    sql = """UPDATE outcomes SET session = NULL, repeats = 0
        WHERE session = :session AND subscription || '' = :name"""
    db.send(sql, name=name, session=session)


def open_in(db: Engine, session: str) -> list[str]:
    """The subscriptions in which the session has open deliveries."""
    sql = "SELECT DISTINCT subscription FROM outcomes WHERE session = :session"
    return [row[0] for row in db.query(sql, session=session)]


def owe_repeats(db: Engine, name: str, subscriber: str, session: str, again: str) -> None:
    """Keep what is due to be repeated from being confirmed by an event that never saw it."""
    sql = f"UPDATE outcomes SET session = '{ANY_EVENT}' WHERE {_OF} AND {TO_REPEAT}"
    db.send(sql, name=name, subscriber=subscriber, session=session, again=again)


def add_span(
    db: Engine,
    name: str,
    reader: str,
    after: int,
    through: int,
    verdict: str,
    newest_id: int | None = None,
) -> None:
    if through > after:
        db.insert(
            "spans (subscription, reader, first_id, last_id, verdict, newest_id)",
            [(name, reader, after + 1, through, verdict, newest_id)],
            """ON CONFLICT (subscription, reader, last_id) DO UPDATE SET
            first_id = excluded.first_id, verdict = excluded.verdict,
            newest_id = excluded.newest_id""",
        )


def add_span_of_items(
    db: Engine, name: str, reader: str, queue: str, after: int, through: int, verdict: str
) -> None:
    """A `skipped` or `replaced` span, if any of the queue's items would get its verdict from it."""
    items = "items WHERE queue = :queue AND id > :after AND id <= :through"
    db.send(
        f"""INSERT INTO spans (subscription, reader, first_id, last_id, verdict, newest_id)
        SELECT :name, :reader, :after + 1, :through, :verdict,
            (SELECT MAX(id) FROM items WHERE queue = :queue)
        WHERE (SELECT id FROM {items} {f"AND {IS_REPLACED}" if verdict == "replaced" else ""}
            ORDER BY id LIMIT 1) IS NOT NULL
        ON CONFLICT DO NOTHING""",
        name=name,
        reader=reader,
        queue=queue,
        after=after,
        through=through,
        verdict=verdict,
    )
