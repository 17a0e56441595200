"""Filters and templates as a pull runs them: one evaluator, and one allowance of time.

The evaluator is imported where it is used, since most pulls run no expression.
"""

from __future__ import annotations

import time

from tundish.delivery.offer import Candidate, OutOfTimeError, TooSlowError
from tundish.errors import ExpressionError
from tundish.hints import Callable, Iterator, Sequence, T
from tundish.inbox.pull.payloads import FAIR_SECONDS, LARGE_ITEM, Fetcher
from tundish.records import Item
from tundish.store import places
from tundish.store.engine import Engine
from tundish.store.pending import Pending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.evaluator.guard import Evaluator
    from tundish.evaluator.rule_program import RuleProgram, Variables
    from tundish.inbox.pull.request import Pull


class Evaluation(Fetcher):
    def __init__(self, db: Engine, pull: Pull) -> None:
        super().__init__(db, pull.deadline)
        self._pull = pull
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
            who = self._pull.who
            self._variables = places.variables_later(self._db, who.name, who.repo, who.branch)

    def start_turn(self, pending: Pending) -> None:
        self._rules = rules = pending.rules
        self._program: RuleProgram | None = None
        self._first_id, self._first_seconds = None, 0.0
        filter, known = self._pull.verdicts.get(pending.name, ("", {}))
        position = pending.cursor_fields[0]
        self._known = {n: known[n] for n in known if n > position and filter == rules.filter}
        self._pull.verdicts[pending.name] = (rules.filter or "", self._known)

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


def _verdict(program: RuleProgram, item: Item) -> bool | ExpressionError:
    return next(program.matches([item]))
