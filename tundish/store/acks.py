"""Queries on `acks`, and on `awaited_acks`: items that were delivered under `share all` and
`on-ack` and are not yet acked. `bindings.unacked` counts those, so that no pull has to.
"""

from __future__ import annotations

from tundish.hints import Sequence
from tundish.records import Ack
from tundish.store.engine import Engine
from tundish.store.items import listed
from tundish.store.outcomes import is_one_of


def id_list(item_ids: Sequence[int]) -> str:
    """A lone id is the parameter `:first`, so that the commonest statement is prepared once."""
    return ":first" if len(item_ids) == 1 else listed(item_ids)


def get(db: Engine, subscription: str, item_id: int) -> Ack | None:
    rows = db.query(
        "SELECT owner, acked_at FROM acks WHERE subscription = :name AND item_id = :item_id",
        name=subscription,
        item_id=item_id,
    )
    return Ack(subscription, *rows[0]) if rows else None


def add(
    db: Engine,
    subscription: str,
    item_ids: list[int],
    owner: str,
    now: int,
    result: str | None = None,
    may_be_awaited: bool = True,
) -> None:
    """Ack items that have no ack yet."""
    rows = [(subscription, item_id, owner, now) for item_id in item_ids]
    db.insert("acks (subscription, item_id, owner, acked_at)", rows)
    if result is not None:
        add_result(db, subscription, item_ids, result)
    if may_be_awaited:
        where = f"subscription = :name AND item_id IN ({id_list(item_ids)})"
        stop_awaiting(db, where, name=subscription, first=item_ids[0])


def add_result(db: Engine, subscription: str, item_ids: list[int], result: str) -> None:
    """The first result stays, since whoever waited for it may have acted on it."""
    db.send(
        f"""UPDATE acks SET result = :result WHERE subscription = :name
        AND {is_one_of(item_ids)} AND result IS NULL""",
        name=subscription,
        result=result,
    )


def expect(db: Engine, subscription: str, subscriber: str, item_ids: list[int]) -> None:
    """Note that the subscriber was given these items to ack."""
    new = f"""FROM items WHERE id IN ({listed(item_ids)})
        AND queue = (SELECT queue FROM subscriptions WHERE name = :name)
        AND (SELECT 1 FROM acks WHERE subscription = :name AND item_id = items.id) IS NULL
        AND (SELECT 1 FROM awaited_acks WHERE subscription = :name
            AND item_id = items.id AND subscriber = :subscriber) IS NULL"""
    for sql in (
        f"""UPDATE bindings SET unacked = unacked + (SELECT COUNT(*) {new})
        WHERE subscription = :name AND subscriber = :subscriber""",
        f"""INSERT INTO awaited_acks (subscription, item_id, subscriber)
        SELECT :name, id, :subscriber {new}""",
    ):
        db.send(sql, name=subscription, subscriber=subscriber)


def forget_subscriber(db: Engine, subscription: str, subscriber: str) -> None:
    where = "subscription = :name AND subscriber = :subscriber"
    stop_awaiting(db, where, name=subscription, subscriber=subscriber)


def remove_all(db: Engine, subscription: str) -> None:
    db.send("DELETE FROM acks WHERE subscription = :name", name=subscription)
    stop_awaiting(db, "subscription = :name", name=subscription)


def stop_awaiting(db: Engine, where: str, **parameters: object) -> None:
    awaited = f"FROM awaited_acks WHERE {where}"
    db.send(
        f"""UPDATE bindings SET unacked = unacked - gone.count FROM (
            SELECT subscription, subscriber, COUNT(*) AS count {awaited}
            GROUP BY subscription, subscriber
        ) AS gone
        WHERE bindings.subscription = gone.subscription
            AND bindings.subscriber = gone.subscriber""",
        **parameters,
    )
    db.send(f"DELETE {awaited}", **parameters)
