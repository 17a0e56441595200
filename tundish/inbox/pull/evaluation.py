"""A plan's costly work, which is filters, templates and large payloads, in one allowance of time.

The evaluator is imported where it is used, since most pulls run no expression.
"""

from __future__ import annotations

import time

from tundish.config.values import MAX_INTEGER, MIB
from tundish.deadline import NEVER
from tundish.delivery.offer import Candidate, OutOfTimeError, TooSlowError
from tundish.errors import DeadlineError, ExpressionError
from tundish.hints import Callable, Iterator, Row, Sequence, T
from tundish.inbox.pull.request import Memory, Request
from tundish.records import Item
from tundish.store import candidates
from tundish.store.engine import Engine
from tundish.store.pending import Pending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.evaluator.guard import Evaluator
    from tundish.evaluator.rule_program import RuleProgram, Variables


EVALUATION_SECONDS = 2
# What is cut short after this much might be cut short every time, and block its queue.
FAIR_SECONDS = 0.05
LARGE_ITEM = MIB
_SAMPLE_CHARACTERS = 128 * 1024


class Evaluation:
    def __init__(self, db: Engine, request: Request, memory: Memory) -> None:
        self._db, self._who, self._verdicts = db, request.who, memory.verdicts
        self._deadline = deadline = request.deadline
        self._stopwatch = deadline.stopwatch
        self._until = min(self._stopwatch() + EVALUATION_SECONDS, deadline.evaluate_by)
        self._first_id: int | None = None  # Only a turn's first item can be blamed for the time.
        self._has_begun = False
        self._latest = (0, "")  # Several subscriptions often want the same payload.
        self._evaluator: Evaluator | None = None
        self._variables: Callable[[], Variables] | None = None
        self._giant: Candidate | None = None  # the one item whose time is not the pull's

    def __enter__(self) -> Evaluation:
        return self

    def __exit__(self, *_: object) -> None:
        if self._evaluator is not None:
            self._evaluator.close()

    def ask_for_variables(self) -> None:
        """Call it within a read."""
        if self._variables is None:
            from tundish.store import places

            who = self._who
            self._variables = places.variables(self._db, who.name, who.repo, who.branch)

    def start_turn(self, pending: Pending) -> None:
        self._rules = rules = pending.rules
        self._program: RuleProgram | None = None
        self._first_id, self._first_seconds = None, 0.0
        filter, known = self._verdicts.get(pending.name, ("", {}))
        position = pending.cursor.position
        self._known = {n: known[n] for n in known if n > position and filter == rules.filter}
        self._verdicts[pending.name] = (rules.filter or "", self._known)

    def judge(self, items: Sequence[Candidate]) -> Iterator[bool | ExpressionError]:
        if self._rules.filter is None:
            yield from [True] * len(items)
            return
        from tundish.evaluator.guard import CutShortError

        known, batch = self._known, None
        for index, item in enumerate(items):
            try:
                if item.id in known:
                    pass
                elif self._first_id is None or len(item.payload_json) < item.size:
                    batch, known[item.id] = None, self._evaluate(item, _verdict)
                else:
                    batch = batch or self._batch(items[index:])
                    known[item.id] = next(batch)
            except CutShortError:
                raise OutOfTimeError from None
            except TooSlowError as error:
                yield error
            else:
                yield known[item.id]

    def render(self, item: Candidate) -> str:
        return self._evaluate(item, lambda program, loaded: program.render(loaded))

    def _batch(self, items: Sequence[Candidate]) -> Iterator[bool | ExpressionError]:
        """Verdicts on those items that are not yet known, as far as the first large one."""
        batch = []
        for item in items:
            if len(item.payload_json) < item.size:
                break
            if item.id not in self._known:
                batch.append(item)
        return self._ready()[1].matches(batch)

    def _evaluate(self, item: Candidate, run: Callable[[RuleProgram, Item], T]) -> T:
        """One item on its own, so that it can be blamed for the time that it takes."""
        from tundish.evaluator import guard, protocol

        began, loaded, is_first = time.process_time(), self.load(item), self._is_first(item)
        evaluator, program = self._ready()
        if is_first and item.size > LARGE_ITEM and self._giant is None:
            self._giant = item  # Or the largest legal payload could be postponed by every pull.
        if item is self._giant:
            evaluator.until = self._later_by(protocol.cpu_seconds(item.size))
        started = self._stopwatch()
        try:
            return run(program, loaded)
        except guard.CutShortError:
            used = self._first_seconds + evaluator.cpu_seconds
            if item.size > LARGE_ITEM:
                used += time.process_time() - began  # Handing it over takes most.
            if not is_first or used < FAIR_SECONDS:
                raise OutOfTimeError from None
            raise TooSlowError(
                f"item {item.id}: jq passed the pull's deadline, after {used * 1000:.0f} ms of CPU"
            ) from None
        finally:
            if is_first:
                self._first_seconds += evaluator.cpu_seconds
            if item is self._giant:
                self._until = self._later_by(self._stopwatch() - started)

    def _ready(self) -> tuple[Evaluator, RuleProgram]:
        from tundish.evaluator.guard import Evaluator
        from tundish.evaluator.rule_program import RuleProgram

        self._evaluator = evaluator = self._evaluator or Evaluator(self._stopwatch)
        evaluator.until = self._until
        if self._program is None:
            assert self._variables is not None
            rules = self._rules
            self._program = RuleProgram(evaluator, rules.filter, rules.template, self._variables())
        return evaluator, self._program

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
            return item.with_payload(item.payload_json)
        with self._db.read(self._deadline):
            rows = candidates.payload(self._db, item.id)
        return item.with_payload(_only(rows()))

    def load(self, item: Candidate, characters: int = MAX_INTEGER) -> Item:
        wanted = min(item.size, characters)
        loaded: Item = item
        if len(item.payload_json) < wanted:
            if self._latest[0] != item.id or len(self._latest[1]) < wanted:
                self._latest = (item.id, self._fetch(item, wanted))
            loaded = item.with_payload(self._latest[1])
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


def _verdict(program: RuleProgram, item: Item) -> bool | ExpressionError:
    return next(program.matches([item]))
