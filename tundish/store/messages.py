"""Queries on `@mail`, which is a queue as any other."""

from __future__ import annotations

from tundish.config.values import MAIL
from tundish.store.engine import Engine
from tundish.store.items import KEYLESS


def first_reply(db: Engine, item_id: int, asker: str) -> int | None:
    """A reply's payload starts with the id that it answers."""
    sql = f"""SELECT id FROM items WHERE queue = :queue AND addressee = :asker AND {KEYLESS}
        AND id > :after AND payload LIKE :start ORDER BY id LIMIT 1"""
    start = f'{{"answers":{item_id},%'
    found: int | None = db.value(sql, queue=MAIL, asker=asker, after=item_id, start=start)
    return found
