"""The costly work of one plan, within one allowance of time: filters, templates, large payloads."""

from __future__ import annotations

import time

from tundish.config.values import MAX_INTEGER, MIB
from tundish.deadline import NEVER, Deadline
from tundish.delivery.offer import OutOfTimeError, TooSlowError
from tundish.errors import DeadlineError
from tundish.records import Item
from tundish.store import candidates, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import TypeVar

    from tundish.delivery.offer import Candidate
    from tundish.errors import ExpressionError
    from tundish.evaluator.guard import Evaluator
    from tundish.evaluator.rule_program import RuleProgram
    from tundish.inbox.pulling import Pull
    from tundish.store.engines.base import Engine, Row
    from tundish.store.pending import Pending

    T = TypeVar("T")

EVALUATION_SECONDS = 2
# What is cut short after this much might be cut short every time, and block its queue.
_FAIR_SECONDS = 0.05
_LARGE_ITEM = MIB
_SAMPLE_CHARACTERS = 128 * 1024


class Evaluation:
    def __init__(self, db: Engine, pull: Pull) -> None:
        self._db = db
        self._pull = pull
        self._until = min(time.monotonic() + EVALUATION_SECONDS, pull.deadline.evaluate_by)
        self._evaluator: Evaluator | None = None
        self._variables: Callable[[], dict[str, str | None]] | None = None
        self._loaded = (0, "")  # the latest payload that was fetched on its own
        self._has_stretched = False
        self._turns = 0

    def __enter__(self) -> Evaluation:
        return self

    def __exit__(self, *_: object) -> None:
        if self._evaluator is not None:
            self._evaluator.close()

    def ask_for_variables(self) -> None:
        """Call it within a read."""
        if self._variables is None:
            who = self._pull.who
            self._variables = places.variables_later(self._db, who.name, who.repo, who.branch)

    def start_turn(self, pending: Pending) -> None:
        self._rules = rules = pending.rules
        self._program: RuleProgram | None = None
        self._first_id: int | None = None
        self._first_seconds = 0.0
        self._turns += 1
        filter, known = self._pull.verdicts.get(pending.name, ("", {}))
        position = pending.cursor_fields[0]
        self._known = {n: known[n] for n in known if n > position and filter == rules.filter}
        self._pull.verdicts[pending.name] = (rules.filter or "", self._known)

    def read(self, ask: Callable[..., Callable[[], list[Row]]], *arguments: object) -> list[Row]:
        """More from the database, unless that would leave no time to commit."""
        deadline = self._pull.deadline
        if self._db.in_transaction and self._turns == 1 and self._first_id is None:
            return ask(*arguments)()  # Every pull gets somewhere.
        if time.monotonic() >= deadline.evaluate_by:
            raise OutOfTimeError
        try:
            with self._db.read(Deadline.at(deadline.evaluate_by)):
                rows = ask(*arguments)
            return rows()
        except DeadlineError:
            raise OutOfTimeError from None

    def whole(self, item: Candidate) -> Item:
        if len(item.payload_json) >= item.size:
            return item
        with self._db.read(self._pull.deadline):
            rows = candidates.payload(self._db, item.id)
        return _with_payload(item, _only(rows()))

    def load(self, item: Candidate, characters: int = MAX_INTEGER) -> Item:
        wanted = min(item.size, characters)
        if len(item.payload_json) >= wanted:
            self._begin(item)
            return item
        if self._loaded[0] != item.id or len(self._loaded[1]) < wanted:
            self._loaded = (item.id, self._fetch(item, wanted))
        self._begin(item)
        return _with_payload(item, self._loaded[1])

    def judge(self, items: Sequence[Candidate]) -> Iterator[bool | ExpressionError]:
        if self._rules.filter is None:
            yield from [True] * len(items)
            return
        known, fresh = self._known, None
        for index, item in enumerate(items):
            if item.id in known:
                yield known[item.id]
                continue
            try:
                if len(item.payload_json) < item.size:
                    fresh = None
                    verdicts = self._rule_program().matches([self.load(item)])
                else:
                    verdicts = fresh = fresh or self._batch(items[index:])
                known[item.id] = self._evaluate(item, verdicts.__next__)
            except TooSlowError as error:
                fresh = None
                yield error
            else:
                yield known[item.id]

    def render(self, item: Candidate) -> str:
        loaded = self.load(item)
        return self._evaluate(item, lambda: self._rule_program().render(loaded))

    def _batch(self, items: Sequence[Candidate]) -> Iterator[bool | ExpressionError]:
        """Verdicts on those items that are not yet known, as far as the first large one."""
        batch = []
        for item in items:
            if len(item.payload_json) < item.size:
                break
            if item.id not in self._known:
                batch.append(item)
        return self._rule_program().matches(batch)

    def _begin(self, item: Candidate) -> bool:
        """Returns whether this is the turn's first item, the only one that can be blamed."""
        if self._first_id is None:
            self._first_id = item.id
        return self._first_id == item.id

    def _evaluate(self, item: Candidate, run: Callable[[], T]) -> T:
        is_first, began = self._begin(item), time.process_time()
        self._rule_program()
        assert self._evaluator is not None
        if is_first and item.size > _LARGE_ITEM and not self._has_stretched:
            from tundish.evaluator import protocol

            # Or the largest legal payload could be postponed by every pull.
            self._has_stretched = True
            self._allow(protocol.cpu_seconds(item.size))
        self._evaluator.until = self._until
        try:
            return run()
        except self._cut_short:
            used = self._first_seconds + self._evaluator.cpu_seconds
            if item.size > _LARGE_ITEM:
                used += time.process_time() - began  # Handing it over takes most.
            if not is_first or used < _FAIR_SECONDS:
                raise OutOfTimeError from None
            raise TooSlowError(
                f"item {item.id}: jq passed the pull's deadline, after {used * 1000:.0f} ms of CPU"
            ) from None
        finally:
            if is_first:
                self._first_seconds += self._evaluator.cpu_seconds

    def _rule_program(self) -> RuleProgram:
        if self._program is None:
            from tundish.evaluator.guard import CutShortError, Evaluator
            from tundish.evaluator.rule_program import RuleProgram

            assert self._variables is not None
            self._cut_short = CutShortError
            self._evaluator = self._evaluator or Evaluator(self._until)
            rules, variables = self._rules, self._variables()
            self._program = RuleProgram(self._evaluator, rules.filter, rules.template, variables)
        return self._program

    def _fetch(self, item: Candidate, wanted: int) -> str:
        db, began = self._db, time.monotonic()
        if began >= self._until and not db.in_transaction:
            raise OutOfTimeError
        time_left = self._pull.deadline.evaluate_by - began
        try:
            # A fetch from a server that a deadline cuts off costs the connection, so try the link.
            is_risky = db.needs_locks and wanted > _LARGE_ITEM and time_left < NEVER
            if is_risky and self._seconds_to_fetch(item, wanted) > time_left:
                raise _TooFarError
            length = MAX_INTEGER if wanted == item.size else wanted
            return _only(self.read(candidates.payload, db, item.id, length))
        except OutOfTimeError as error:
            had_a_chance = isinstance(error, _TooFarError) or time_left >= _FAIR_SECONDS
            if not (had_a_chance and self._begin(item)):
                raise
            raise TooSlowError(
                f"item {item.id}: too large to fetch by the pull's deadline"
            ) from None
        finally:
            if self._first_id in (None, item.id):
                self._allow(time.monotonic() - began)

    def _seconds_to_fetch(self, item: Candidate, wanted: int) -> float:
        def seconds_for(length: int) -> float:
            began = time.monotonic()
            self.read(candidates.payload, self._db, item.id, length)
            return time.monotonic() - began

        latency = seconds_for(1)
        return (seconds_for(_SAMPLE_CHARACTERS) - latency) * wanted / _SAMPLE_CHARACTERS

    def _allow(self, seconds: float) -> None:
        self._until = min(self._until + seconds, self._pull.deadline.evaluate_by)


class _TooFarError(OutOfTimeError):
    """At the link's speed, the payload would come too late."""


def _only(rows: list[Row]) -> str:
    # Retention takes an item from a reader by moving its cursor, so such a plan will not stand.
    return str(rows[0][0]) if rows else "null"


def _with_payload(item: Candidate, payload: str) -> Item:
    return Item(item.id, item.queue, item.key, payload, item.created_at)
