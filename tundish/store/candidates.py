"""The queries for the items that a turn may deliver, a page at a time."""

from __future__ import annotations

from tundish.config.values import GIT_SUBSCRIPTION, MAIL_SUBSCRIPTION, MAX_INTEGER
from tundish.delivery.cursors import reader_of
from tundish.delivery.offer import (
    DELAYED,
    FILTERED,
    OWED,
    POSTPONED,
    REPEAT,
    REPLACED,
    SKIPPED,
    UNREAD,
    Candidate,
)
from tundish.hints import Callable, Row, Sequence
from tundish.store.engine import Engine
from tundish.store.items import COLUMNS_WITH, IS_DELAYED, IS_REPLACED, WITHDRAWS, lanes, walk
from tundish.store.outcomes import is_one_of
from tundish.store.pending import IS_DUE, MAX_REPEATS, Pending, Reader, lapsed_leases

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
_WAKES = "(SELECT wakes FROM items WHERE id = item_id) = 1"


class Candidates:
    """One subscription's, for one reader."""

    def __init__(self, db: Engine, pending: Pending, reader: Reader) -> None:
        self._db, self._pending, self._reader = db, pending, reader
        self._rules = rules = pending.rules
        self._lanes = lanes(None if rules.hears_all else ":subscriber", rules.is_per_key)
        self._parameters: dict[str, object] = {
            "name": pending.name,
            "queue": rules.queue,
            "subscriber": reader.subscriber,
            "reader": reader_of(rules.share, reader.subscriber),
            "max_attempts": rules.max_attempts,
            "session": reader.session,
        }

    def is_newest_first(self, source: str) -> bool:
        return self._rules.select == "latest" and source in (UNREAD, POSTPONED)

    def page(
        self,
        source: str,
        after: int | None,
        before: int,
        count: int,
        clip: int | None,
        oldest_first: bool = False,
    ) -> Callable[[], list[Candidate]]:
        """With `clip` characters of each payload, if that is given.

        An `after` of None stands for the cursor's position, whatever that turns out to be.
        """
        order = "DESC" if self.is_newest_first(source) and not oldest_first else ""
        between = f"{{0}} > {_POSITION if after is None else ':after'} AND {{0}} < :before"
        walked = self._lanes if source == UNREAD else [("item_id", self._behind(source, True))]
        if source == UNREAD and len(walked) == 1:
            where = f"{walked[0][1]} AND {between.format('id')} ORDER BY id {order} LIMIT :count"
        else:
            ids = walk(self._db, walked, between, order)
            where = f"{self._db.items_among(ids)} ORDER BY id {order}"
        columns = COLUMNS_WITH(_WHOLE if clip is None else _START)
        sql = f"SELECT size, {self._passed_as(source)}, {columns} FROM {where}"
        limits = {"after": after, "before": before, "count": count, "clip": clip}
        rows = self._db.later(sql, **self._parameters, **limits)
        return lambda: [Candidate(source, *row) for row in rows()]

    def count(self, source: str, after: int) -> Callable[[], int]:
        """How many of a source's items past an id are to be delivered, if they pass the filter."""
        walked = self._lanes if source == UNREAD else [("item_id", self._behind(source))]
        ids = " UNION ALL ".join(f"SELECT {n} FROM {rows} AND {n} > :after" for n, rows in walked)
        sql = f"""SELECT COUNT(*) FROM {self._db.items_among(ids)}
            AND {self._passed_as(source)} IS NULL"""
        rows = self._db.later(sql, **self._parameters, after=after)
        return lambda: int(rows()[0][0])

    def recheck(self, source: str, item_ids: Sequence[int]) -> Callable[[], list[Row]]:
        """The id and `passed_as` of those items that the source still holds."""
        ids = f"VALUES ({'), ('.join(f'{item_id:d}' for item_id in item_ids)})"
        if source != UNREAD:
            ids = f"SELECT item_id FROM {self._behind(source)} AND {is_one_of(item_ids)}"
        sql = f"SELECT id, {self._passed_as(source)} FROM {self._db.items_among(ids)}"
        return self._db.later(sql, **self._parameters)

    def unread_ids(self, after: int, before: int, count: int) -> list[int]:
        sql = walk(self._db, self._lanes, "{0} > :after AND {0} < :before", "DESC")
        limits = {"after": after, "before": before, "count": count}
        return [row[0] for row in self._db.query(sql, **self._parameters, **limits)]

    def _behind(self, source: str, to_walk: bool = False) -> str:
        """Where a source other than the unread items is."""
        if source == REPEAT:
            return f"{_OUTCOMES} AND subscriber = :subscriber AND {self._reader.to_repeat}"
        if source == POSTPONED:
            rows = f"{_OUTCOMES} AND subscriber = :reader AND retry_at IS NOT NULL AND {IS_DUE}"
        elif to_walk and not self._pending.has_many_retries:
            # A walk by id would wade through the leases that are still live.
            rows = f"{lapsed_leases(':name')} WHERE attempts < :max_attempts"
        else:
            rows = f"{_LEASES} AND expires_at <= :now AND attempts < :max_attempts"
        return f"{rows} AND {_WAKES}" if self._reader.is_urgent else rows

    def _passed_as(self, source: str) -> str:
        rules, name = self._rules, self._pending.name
        cases = {}
        if rules.is_per_key and source != UNREAD:
            cases[IS_REPLACED] = REPLACED
        if source == REPEAT:
            cases[self._is_past_repeating()] = SKIPPED
            if self._reader.session:
                repeats = f"SELECT repeats FROM {_OUTCOMES} AND item_id = items.id"
                cases[f"({repeats} AND subscriber = :subscriber) >= {MAX_REPEATS}"] = OWED
        elif rules.share == "one" or name == MAIL_SUBSCRIPTION:  # `send --wait` acks its reply.
            cases[f"{_ACKER} IS NOT NULL"] = SKIPPED
            if source == UNREAD and rules.share == "one":  # `seek` may have gone back over a lease.
                cases[f"{_LEASE} IS NOT NULL"] = SKIPPED
        if name == GIT_SUBSCRIPTION:
            cases[WITHDRAWS] = FILTERED
        if source in (UNREAD, POSTPONED):
            cases[f"{IS_DELAYED} OR wakes = 0" if self._reader.is_urgent else IS_DELAYED] = DELAYED
        whens = [f"WHEN {condition} THEN '{verdict}'" for condition, verdict in cases.items()]
        return f"CASE {' '.join(whens)} END" if cases else "NULL"

    def _is_past_repeating(self) -> str:
        if self._rules.takes_leases:
            return f"{_OWN_LEASE} IS NULL"
        if self._rules.share == "all":
            return f"{_ACKER} IS NOT NULL"
        # The pull's own ack is no sign that the model saw it. A lease is from earlier rules.
        return f"{_ACKER} <> :subscriber OR ({_LEASE} = 1 AND {_OWN_LEASE} IS NULL)"


def payload(db: Engine, item_id: int, length: int = MAX_INTEGER) -> Callable[[], list[Row]]:
    """So many characters of an item's payload. There is no row if the item has gone."""
    text = "payload" if length == MAX_INTEGER else "substr(payload, 1, CAST(:length AS INTEGER))"
    return db.later(f"SELECT {text} FROM items WHERE id = :id", id=item_id, length=length)
