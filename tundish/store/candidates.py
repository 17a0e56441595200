"""The queries for the items that a turn may deliver, a page at a time."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import reader_of
from tundish.delivery.offer import POSTPONED, REPEAT, REPLACED, RETRY, SKIPPED, UNREAD
from tundish.hints import Callable, Row, Sequence
from tundish.store.engine import Engine
from tundish.store.outcomes import IS_REPLACED, MAX_REPEATS, is_one_of, listed
from tundish.store.pending import IS_DUE, TO_REPEAT, Pending, Reader, lapsed_leases

# A larger payload is fetched on its own when its turn comes, so a page stays within megabytes.
_WHOLE = "CASE WHEN size <= 8192 THEN payload ELSE '' END"
# An engine reads all of a payload to find its start.
_START = "CASE WHEN size <= 262144 THEN substr(payload, 1, CAST(:clip AS INTEGER)) ELSE '' END"

_ACKER = "(SELECT owner FROM acks WHERE subscription = :name AND item_id = items.id)"
_LEASE = "(SELECT 1 FROM leases WHERE subscription = :name AND item_id = items.id)"
_POSITION = "(SELECT position FROM cursors WHERE subscription = :name AND reader = :reader)"
_OUTCOMES = "outcomes WHERE subscription = :name"
_LEASES = "leases WHERE subscription = :name AND state = 'open'"
_OWN_LEASE = f"""(SELECT 1 FROM {_LEASES}
    AND item_id = items.id AND owner = :subscriber AND expires_at > :now)"""
_BEHIND_THE_CURSOR = {
    RETRY: f"{_LEASES} AND expires_at <= :now AND attempts < :max_attempts",
    POSTPONED: f"{_OUTCOMES} AND subscriber = :reader AND retry_at IS NOT NULL AND {IS_DUE}",
    REPEAT: f"{_OUTCOMES} AND subscriber = :subscriber AND {TO_REPEAT}",
}


class Candidates:
    """One subscription's, for one subscriber."""

    def __init__(self, db: Engine, pending: Pending, reader: Reader) -> None:
        self._db = db
        self._pending = pending
        self._rules = rules = pending.rules
        self._parameters: dict[str, object] = {
            "name": pending.name,
            "queue": rules.queue,
            "subscriber": reader.subscriber,
            "reader": reader_of(rules.share, reader.subscriber),
            "max_attempts": rules.max_attempts,
            "session": reader.session,
            "again": reader.again,
        }

    def is_newest_first(self, source: str) -> bool:
        return self._rules.select == "latest" and source in (UNREAD, POSTPONED)

    def page(
        self, source: str, after: int | None, before: int, count: int, clip: int | None
    ) -> Callable[[], list[Row]]:
        """Rows for `Candidate`, with `clip` characters of each payload if that is given.

        An `after` of None stands for the cursor's position, whatever that turns out to be.
        """
        order = "DESC" if self.is_newest_first(source) else ""
        between = f"> {_POSITION if after is None else ':after'} AND {{0}} < :before"
        between = f"{{0}} {between} ORDER BY {{0}} {order} LIMIT :count"
        if source == UNREAD and self._rules.select != "latest_per_key":
            where = between.format("id")
        else:
            where = f"id {self._db.among(self._ids(source, between))} ORDER BY id {order}"
        sql = f"""SELECT id, key, created_at, size, {_WHOLE if clip is None else _START},
            {self._passed_as(source)} FROM items WHERE queue = :queue AND {where}"""
        limits = {"after": after, "before": before, "count": count, "clip": clip}
        return self._db.later(sql, **self._parameters, **limits)

    def recheck(self, source: str, item_ids: Sequence[int]) -> Callable[[], list[Row]]:
        """The id and `passed_as` of those items that the source still holds."""
        ids = listed(item_ids)
        if source != UNREAD:
            ids = f"SELECT item_id FROM {_BEHIND_THE_CURSOR[source]} AND {is_one_of(item_ids)}"
        condition = f"IN ({ids})" if source == UNREAD else self._db.among(ids)
        sql = f"""SELECT id, {self._passed_as(source)} FROM items
            WHERE queue = :queue AND id {condition}"""
        return self._db.later(sql, **self._parameters)

    def unread_ids(self, after: int, before: int, count: int) -> list[int]:
        sql = """SELECT id FROM items WHERE queue = :queue AND id > :after AND id < :before
            ORDER BY id DESC LIMIT :count"""
        limits = {"after": after, "before": before, "count": count}
        return [row[0] for row in self._db.query(sql, queue=self._rules.queue, **limits)]

    def _ids(self, source: str, between: str) -> str:
        if source == UNREAD:
            # Two walks that meet no replaced item, however many there are.
            keyless = f"items WHERE COALESCE(key, '') = '' AND queue = :queue AND {between}"
            latest = f"latest_items WHERE queue = :queue AND {between}"
            return f"""SELECT id FROM (SELECT id FROM {keyless.format("id")}) AS keyless
                UNION ALL SELECT item_id FROM (
                    SELECT item_id FROM {latest.format("item_id")}) AS latest
                ORDER BY 1 LIMIT :count"""
        rows = _BEHIND_THE_CURSOR[source]
        if source == RETRY and not self._pending.has_many_retries:
            # A walk by id would wade through the leases that are still live.
            rows = f"{lapsed_leases(':name')} WHERE attempts < :max_attempts"
        return f"SELECT item_id FROM {rows} AND {between.format('item_id')}"

    def _passed_as(self, source: str) -> str:
        rules, cases = self._rules, []
        if rules.select == "latest_per_key" and source != UNREAD:
            cases.append(f"WHEN {IS_REPLACED} THEN '{REPLACED}'")
        if source == REPEAT:
            cases.append(f"WHEN {self._is_past_repeating()} THEN '{SKIPPED}'")
        elif rules.share == "one":
            cases.append(f"WHEN {_ACKER} IS NOT NULL THEN '{SKIPPED}'")
            if source == UNREAD:  # `seek` may have gone back over a lease.
                cases.append(f"WHEN {_LEASE} IS NOT NULL THEN '{SKIPPED}'")
        return f"CASE {' '.join(cases)} END" if cases else "NULL"

    def _is_past_repeating(self) -> str:
        spent = f"""(SELECT repeats FROM {_OUTCOMES} AND item_id = items.id
            AND subscriber = :subscriber) >= {MAX_REPEATS}"""
        if self._rules.takes_leases:
            return f"{spent} OR {_OWN_LEASE} IS NULL"
        if self._rules.share == "all":
            return f"{spent} OR {_ACKER} IS NOT NULL"
        # The pull's own ack is no sign that the model saw it. A lease is from earlier rules.
        return f"{spent} OR {_ACKER} <> :subscriber OR ({_LEASE} = 1 AND {_OWN_LEASE} IS NULL)"


def payload(db: Engine, item_id: int, length: int = MAX_INTEGER) -> Callable[[], list[Row]]:
    """So many characters of an item's payload. There is no row if the item has gone."""
    text = "payload" if length == MAX_INTEGER else "substr(payload, 1, CAST(:length AS INTEGER))"
    return db.later(f"SELECT {text} FROM items WHERE id = :id", id=item_id, length=length)
