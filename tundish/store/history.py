"""Reading and tidying the record that `outcomes.py` describes and a pull writes."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import SHARED
from tundish.hints import Callable, Record, Row
from tundish.store.engine import Engine
from tundish.store.items import UNSETTLED
from tundish.store.outcomes import is_one_of
from tundish.store.pending import MAX_REPEATS

_POSTPONED = f"subscription = :name AND {UNSETTLED} AND retry_at IS NOT NULL"


class Outcome(Record):
    verdict: str
    message: str | None
    delivered_at: int | None
    times: int
    is_unconfirmed: bool


def outcomes_of(db: Engine, name: str, item_id: int) -> dict[str, Outcome]:
    rows = db.query(
        f"""SELECT subscriber, verdict, message, delivered_at, times, repeats >= {MAX_REPEATS}
        FROM outcomes WHERE subscription = :name AND item_id = :item_id ORDER BY subscriber""",
        name=name,
        item_id=item_id,
    )
    return {subscriber: Outcome(*rest) for subscriber, *rest in rows}


def span_over(
    db: Engine, name: str, reader: str, item_id: int
) -> Callable[[], tuple[str | None, int | None]]:
    """The verdict and `newest_id` of the reader's span that covers an id, or two Nones."""
    rows = db.later(
        """SELECT verdict, newest_id FROM (
            SELECT first_id, verdict, newest_id FROM spans
            WHERE subscription = :name AND reader = :reader AND last_id >= :item_id
            ORDER BY last_id LIMIT 1
        ) AS next WHERE first_id <= :item_id""",
        name=name,
        reader=reader,
        item_id=item_id,
    )
    return lambda: (rows() or [(None, None)])[0]


def end_of_spans(db: Engine, name: str, reader: str) -> int:
    sql = "SELECT MAX(last_id) FROM spans WHERE subscription = :name AND reader = :reader"
    return db.value(sql, name=name, reader=reader) or 0


def next_with_its_key(db: Engine, item_id: int) -> int | None:
    next_id: int | None = db.value(
        """SELECT (
            SELECT id FROM items WHERE key = this.key AND key <> '' AND queue = this.queue
                AND id > this.id AND addressee || '' = this.addressee ORDER BY id LIMIT 1
        ) FROM items this WHERE id = :item_id AND key <> ''""",
        item_id=item_id,
    )
    return next_id


def settle_acked(db: Engine, name: str, item_ids: list[int]) -> None:
    """Nobody is given an acked item again, and under `share one` nobody is given it at all."""
    these = f"subscription = :name AND {is_one_of(item_ids)}"
    db.send(
        f"UPDATE outcomes SET session = NULL, repeats = 0 WHERE {these} AND session IS NOT NULL",
        name=name,
    )
    _skip_postponed(db, f"{these} AND subscriber = :reader", name=name, reader=SHARED)


def settle_through(db: Engine, name: str, subscriber: str | None, last_id: int) -> None:
    """Give up what is unsettled up to an id, for one subscriber or for all."""
    these = f"subscription = :name AND {UNSETTLED} AND item_id <= :last_id {_only(subscriber)}"
    parameters = {"name": name, "subscriber": subscriber, "last_id": last_id}
    db.send(f"UPDATE outcomes SET session = NULL WHERE {these}", **parameters)
    _skip_postponed(db, these, **parameters)


def _skip_postponed(db: Engine, where: str, **parameters: object) -> None:
    db.send(
        f"""UPDATE outcomes SET retry_at = NULL, message = NULL,
            verdict = CASE WHEN times > 0 THEN 'delivered' ELSE 'skipped' END
        WHERE {where} AND retry_at IS NOT NULL""",
        **parameters,
    )


def forget_after(db: Engine, name: str, subscriber: str | None, position: int) -> None:
    """Make the items past a position unread, for one subscriber or for all. Deliveries stay."""
    outcomes = f"subscription = :name AND item_id > :position {_only(subscriber)}"
    spans = f"subscription = :name AND last_id > :position {_only(subscriber, 'reader')}"
    for sql in (
        f"DELETE FROM outcomes WHERE {outcomes} AND times = 0",
        f"""UPDATE outcomes SET verdict = 'delivered', message = NULL, retry_at = NULL, tries = 0,
            session = NULL WHERE {outcomes} AND (verdict <> 'delivered' OR session IS NOT NULL)""",
        f"DELETE FROM spans WHERE {spans} AND first_id > :position",
        f"UPDATE spans SET last_id = :position WHERE {spans}",
    ):
        db.send(sql, name=name, subscriber=subscriber, position=position)


def hand_over_postponed(db: Engine, name: str, readers: list[str]) -> None:
    """Leave each postponed item to these readers, in place of those who had it."""
    found = db.query(
        f"""SELECT item_id, MAX(verdict), MIN(message), MIN(retry_at), MIN(tries) FROM outcomes
        WHERE {_POSTPONED} GROUP BY item_id""",
        name=name,
    )
    if not found:
        return
    db.send(f"DELETE FROM outcomes WHERE {_POSTPONED} AND times = 0", name=name)
    _skip_postponed(db, _POSTPONED, name=name)
    rows: list[Row] = [(name, reader, *row) for reader in readers for row in found]
    db.insert(
        "outcomes (subscription, subscriber, item_id, verdict, message, retry_at, tries)",
        rows,
        """ON CONFLICT (subscription, item_id, subscriber) DO UPDATE SET verdict = excluded.verdict,
        message = excluded.message, retry_at = excluded.retry_at, tries = excluded.tries""",
    )


def forget_overheard(db: Engine, name: str) -> None:
    """Its readers no longer hear everything, so another's item is not to come back to them."""
    is_anothers = "(SELECT addressee FROM items WHERE id = item_id) NOT IN ('', subscriber)"
    _skip_postponed(db, f"{_POSTPONED} AND {is_anothers}", name=name)


def forget_subscriber(db: Engine, name: str, subscriber: str, share: str) -> None:
    """What it took under `share one` stays, since that is why the others did not get it."""
    settle_through(db, name, subscriber, MAX_INTEGER)
    if share == "all":
        span = """SELECT CASE WHEN first_id <= item_id THEN verdict END FROM spans
            WHERE subscription = :name AND reader = :subscriber AND last_id >= item_id
            ORDER BY last_id LIMIT 1"""
        for which in ("times = 0", f"times > 0 AND COALESCE(({span}), '') <> 'shared'"):
            sql = f"DELETE FROM outcomes WHERE subscription = :name {_only(subscriber)} AND {which}"
            db.send(sql, name=name, subscriber=subscriber)
    sql = "DELETE FROM spans WHERE subscription = :name AND reader = :subscriber"
    db.send(sql, name=name, subscriber=subscriber)


def remove_all(db: Engine, name: str) -> None:
    for table in ("outcomes", "spans"):
        db.send(f"DELETE FROM {table} WHERE subscription = :name", name=name)


def _only(subscriber: str | None, column: str = "subscriber") -> str:
    return "" if subscriber is None else f"AND {column} = :subscriber"


def given_since(db: Engine, name: str, subscriber: str, since: int, count: int) -> list[Row]:
    """The time and id of the newest deliveries."""
    sql = """SELECT * FROM (
        SELECT delivered_at, item_id FROM outcomes WHERE subscriber = :subscriber
        AND subscription = :name AND times > 0 ORDER BY item_id DESC LIMIT :count
    ) AS newest WHERE delivered_at >= :since"""
    return db.query(sql, name=name, subscriber=subscriber, since=since, count=count)


def ends_in_an_error(db: Engine, name: str, reader: str, subscriber: str) -> bool:
    """Whether nothing has been delivered since the filter last failed."""
    newest = "SELECT MAX(item_id) FROM outcomes WHERE subscription = :name AND subscriber"
    sql = f"""SELECT ({newest} = :reader AND times = 0 AND message IS NOT NULL)
        > COALESCE(({newest} = :subscriber AND times > 0), 0)"""
    return bool(db.value(sql, name=name, reader=reader, subscriber=subscriber))
