"""Changes to `outcomes` and `spans`: the record of what became of each item for each reader.

An outcome is one item's: its verdict is one of those in `delivery/offer.py`. Its subscriber is the
one who got a delivered item, and otherwise the cursor's reader. It is unsettled while it has a
`retry_at` (postponed or delayed) or a `session` (delivered, with no receipt yet).

A span is a run of ids that a cursor passed with no outcome each: `skipped`; `unknown`, from before
there was a record; `shared`, where the record of `share one` applies; or `replaced`, for those of
its items whose key came again no later than `newest_id`. A reader's spans do not overlap.

An item behind a cursor that neither accounts for did not match the filter.
"""

from __future__ import annotations

from tundish.delivery.offer import Outcome
from tundish.hints import Collection, Sequence
from tundish.rules import Rules
from tundish.store.engine import Engine
from tundish.store.items import IS_DELAYED, IS_REPLACED, lanes, listed
from tundish.store.pending import (
    ANY_EVENT,
    IN_SESSION,
    IS_DUE,
    LONGEST_POSTPONEMENT,
    OVERDUE,
    Reader,
)

FIRST_POSTPONEMENT = 60
_OF = "subscription = :name AND subscriber = :subscriber"
_OF_SESSION = f"{IN_SESSION} AND subscription || '' = :name"
_KEY = "ON CONFLICT (subscription, item_id, subscriber)"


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
    holder: str | None,
) -> None:
    """`items` are ids, each with whether it is a repeat. With a `session`, they stay open.

    A `holder` is the session that is at work under their leases.
    """
    # The columns that are left out get their defaults, which is much faster than binding them.
    columns = "subscription, item_id, subscriber, verdict, delivered_at, times, repeats"
    receipt = (session, int(at_start), holder) if session or holder else ()
    now = db.now()
    db.insert(
        f"outcomes ({columns}{', session, given_at_start, holder' if receipt else ''})",
        [(name, n, subscriber, "delivered", now, 1, int(repeat), *receipt) for n, repeat in items],
        f"""{_KEY} DO UPDATE SET verdict = 'delivered', message = NULL, retry_at = NULL, tries = 0,
        delivered_at = excluded.delivered_at, times = outcomes.times + 1,
        session = excluded.session, given_at_start = excluded.given_at_start,
        holder = excluded.holder, owed_at = NULL,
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
        WHERE {_OF} AND retry_at IS NOT NULL AND {IS_DUE} AND verdict = 'postponed'""",
        f"""UPDATE outcomes SET tries = tries + 1, verdict = 'postponed',
        retry_at = :now + CASE WHEN tries < 10 THEN {wait} ELSE {LONGEST_POSTPONEMENT} END
        WHERE {_OF} AND item_id = :item_id""",
    ):
        db.send(sql, name=name, subscriber=reader, item_id=item_id)


def skip_postponed(db: Engine, name: str, reader: str, before: int, spares_quiet: bool) -> None:
    """A stop `spares_quiet` items if it had room, since another event would give them."""
    is_spared = f"({IS_DELAYED} OR wakes = 0)" if spares_quiet else IS_DELAYED
    sql = f"""UPDATE outcomes SET verdict = 'skipped', message = NULL, retry_at = NULL
        WHERE {_OF} AND retry_at IS NOT NULL AND item_id + 0 < :before
        AND (SELECT 1 FROM items WHERE id = item_id AND {is_spared}) IS NULL"""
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


def confirm(db: Engine, name: str, session: str, subscriber: str | None = None) -> None:
    whose = "AND subscriber || '' = :subscriber" if subscriber else ""
    sql = f"UPDATE outcomes SET session = NULL, repeats = 0 WHERE {_OF_SESSION} {whose}"
    db.send(sql, name=name, session=session, subscriber=subscriber)


def reopen(db: Engine, name: str, session: str, spares_the_start: bool) -> None:
    """A turn begins, so nothing that is open can be confirmed now, but what its start has given."""
    kept = "given_at_start = 1" if spares_the_start else "FALSE"
    sql = f"""UPDATE outcomes SET given_at_start = 0,
        session = CASE WHEN {kept} THEN session ELSE '{ANY_EVENT}' END WHERE {_OF_SESSION}"""
    db.send(sql, name=name, session=session)


def note_owed(
    db: Engine, name: str, subscriber: str, item_ids: Collection[int], session: str, at_start: bool
) -> None:
    sql = f"""UPDATE outcomes SET owed_at = COALESCE(owed_at, :now), session = :session,
        given_at_start = :at_start WHERE {_OF} AND {is_one_of(item_ids)}"""
    db.send(sql, name=name, subscriber=subscriber, session=session, at_start=int(at_start))


def give_up(db: Engine, name: str, subscriber: str) -> None:
    """Count as dropped what has been only named for a day."""
    overdue = f"subscription = :name AND {OVERDUE}"
    for sql in (
        f"""UPDATE cursors SET dropped = dropped + (SELECT COUNT(*) FROM outcomes WHERE {overdue})
        WHERE subscription = :name AND reader IN ('', :subscriber)""",
        f"UPDATE outcomes SET session = NULL WHERE {overdue}",
    ):
        db.send(sql, name=name, subscriber=subscriber)


def open_in(db: Engine, session: str) -> list[str]:
    """The subscriptions in which the session has open deliveries."""
    sql = f"SELECT DISTINCT subscription FROM outcomes WHERE {IN_SESSION}"
    return [row[0] for row in db.query(sql, session=session)]


def owe_repeats(db: Engine, name: str, reader: Reader) -> None:
    """Keep what is due to be repeated from being confirmed by an event that never saw it."""
    sql = f"UPDATE outcomes SET session = '{ANY_EVENT}' WHERE {_OF} AND {reader.to_repeat}"
    db.send(sql, name=name, subscriber=reader.subscriber, session=reader.session)


def delay_unseen(
    db: Engine, name: str, reader: str, rules: Rules, after: int, through: int
) -> None:
    """`latest` skips older items, but one that is not yet due has not had its turn."""
    db.send(
        f"""INSERT INTO outcomes (subscription, item_id, subscriber, verdict, retry_at)
        SELECT :name, id, :reader, 'delayed', due_at FROM items WHERE {IS_DELAYED}
            AND queue || '' = :queue AND id + 0 > :after AND id + 0 <= :through
            {"" if rules.hears_all else "AND addressee IN ('', :reader)"}
        ON CONFLICT DO NOTHING""",
        name=name,
        reader=reader,
        queue=rules.queue,
        after=after,
        through=through,
    )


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
    db: Engine, name: str, reader: str, rules: Rules, after: int, through: int
) -> None:
    """A `skipped` or `replaced` span, if any of the reader's items gets its verdict from it."""
    which = f"id > :after AND id <= :through {f'AND {IS_REPLACED}' if rules.is_per_key else ''}"
    firsts = [
        f"(SELECT id FROM {rows} AND {which} ORDER BY id LIMIT 1)"
        for _, rows in lanes(None if rules.hears_all else ":reader")
    ]
    db.send(
        f"""INSERT INTO spans (subscription, reader, first_id, last_id, verdict, newest_id)
        SELECT :name, :reader, :after + 1, :through, :verdict,
            (SELECT MAX(id) FROM items WHERE queue = :queue)
        WHERE COALESCE({", ".join(firsts)}, 0) > 0 ON CONFLICT DO NOTHING""",
        name=name,
        reader=reader,
        queue=rules.queue,
        after=after,
        through=through,
        verdict="replaced" if rules.is_per_key else "skipped",
    )
