"""Reading what a plan needs beyond its first pages, within the pull's time."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER, MIB
from tundish.deadline import NEVER, Deadline
from tundish.delivery.offer import Candidate, OutOfTimeError, TooSlowError
from tundish.errors import DeadlineError
from tundish.hints import Callable, Row, T
from tundish.records import Item
from tundish.store import candidates
from tundish.store.engine import Engine

EVALUATION_SECONDS = 2
# What is cut short after this much might be cut short every time, and block its queue.
FAIR_SECONDS = 0.05
LARGE_ITEM = MIB
_SAMPLE_CHARACTERS = 128 * 1024


class Fetcher:
    """The half of an `Evaluation` that needs no jq. It also keeps the plan's time."""

    def __init__(self, db: Engine, deadline: Deadline) -> None:
        self._db = db
        self._deadline = deadline
        self._stopwatch = deadline.stopwatch
        self._until = min(self._stopwatch() + EVALUATION_SECONDS, deadline.evaluate_by)
        self._first_id: int | None = None  # Only a turn's first item can be blamed for the time.
        self._has_begun = False
        self._latest = (0, "")  # Several subscriptions often want the same payload.

    def read(self, ask: Callable[..., T], *arguments: object) -> T:
        """Ask the database for more, unless that would leave no time to commit."""
        if self._db.in_transaction and not self._has_begun:
            return ask(*arguments)  # Every pull gets somewhere.
        if self._deadline.left_to_evaluate() <= 0:
            raise OutOfTimeError
        try:
            with self._db.read(self._deadline.for_evaluating()):
                return ask(*arguments)
        except DeadlineError:
            raise OutOfTimeError from None

    def whole(self, item: Candidate) -> Item:
        if len(item.payload_json) >= item.size:
            return item
        with self._db.read(self._deadline):
            rows = candidates.payload(self._db, item.id)
        return _with_payload(item, _only(rows()))

    def load(self, item: Candidate, characters: int = MAX_INTEGER) -> Item:
        wanted = min(item.size, characters)
        loaded: Item = item
        if len(item.payload_json) < wanted:
            if self._latest[0] != item.id or len(self._latest[1]) < wanted:
                self._latest = (item.id, self._fetch(item, wanted))
            loaded = _with_payload(item, self._latest[1])
        self._is_first(item)
        return loaded

    def _is_first(self, item: Candidate) -> bool:
        if self._first_id is None:
            self._first_id, self._has_begun = item.id, True
        return self._first_id == item.id

    def _later_by(self, seconds: float) -> float:
        return min(self._until + seconds, self._deadline.evaluate_by)

    def _fetch(self, item: Candidate, wanted: int) -> str:
        began = self._stopwatch()
        if began >= self._until and not self._db.in_transaction:
            raise OutOfTimeError
        time_left = self._deadline.evaluate_by - began
        # A fetch from a server that a deadline cuts off costs the connection, so try the link.
        is_risky = self._db.needs_locks and wanted > LARGE_ITEM and time_left < NEVER
        try:
            if is_risky and self._seconds_to_fetch(item, wanted) > time_left:
                raise OutOfTimeError
            length = MAX_INTEGER if wanted == item.size else wanted
            payload = _only(self.read(candidates.payload, self._db, item.id, length)())
        except OutOfTimeError:
            if time_left < FAIR_SECONDS or not self._is_first(item):
                raise
            cause = f"item {item.id}: too large to fetch by the pull's deadline"
            raise TooSlowError(cause) from None
        if self._first_id is None:  # Or a slow link could leave jq no time, ever.
            self._until = self._later_by(self._stopwatch() - began)
        return payload

    def _seconds_to_fetch(self, item: Candidate, wanted: int) -> float:
        def seconds_for(length: int) -> float:
            began = self._stopwatch()
            self.read(candidates.payload, self._db, item.id, length)()
            return self._stopwatch() - began

        latency = seconds_for(1)
        return (seconds_for(_SAMPLE_CHARACTERS) - latency) * wanted / _SAMPLE_CHARACTERS


def _only(rows: list[Row]) -> str:
    # Retention moves a cursor past the items that it takes, so a plan with one will not stand.
    return str(rows[0][0]) if rows else "null"


def _with_payload(item: Candidate, payload: str) -> Item:
    return Item(item.id, item.queue, item.key, payload, item.created_at)
