"""Filters and templates as a pull runs them: one evaluator, and one allowance of time."""

from __future__ import annotations

import time

from tundish.delivery.scan import OutOfTimeError
from tundish.errors import ExpressionError, LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.delivery.rules import Rules
    from tundish.evaluator.guard import Evaluator
    from tundish.records import Item

_LARGE_ITEM = 1 << 20


class ExpressionRunner:
    def __init__(self, until: float) -> None:
        self._until = until
        self._evaluator: Evaluator | None = None
        self._filter: str | None = None
        self._template: str | None = None
        self._program = ""
        self._first_id: int | None = None
        self._first_cpu_seconds = self._turn_began = 0.0

    def __enter__(self) -> ExpressionRunner:
        return self

    def __exit__(self, *_: object) -> None:
        if self._evaluator is not None:
            self._evaluator.close()

    def for_turn(self, rules: Rules) -> ExpressionRunner:
        self._filter, self._template = rules.filter, rules.template
        self._first_id = None
        self._turn_began = time.process_time()
        return self

    def matches(self, item: Item) -> bool:
        return self._filter is None or self._run(item, is_filter=True) is not None

    def render(self, item: Item) -> str:
        return self._run(item, is_filter=False) or ""

    def _run(self, item: Item, is_filter: bool) -> str | None:
        from tundish.evaluator import guard, programs

        if self._evaluator is None:
            self._evaluator = guard.Evaluator(self._until)
        if self._first_id is None:
            self._first_id, self._first_cpu_seconds = item.id, 0.0
            self._program = programs.for_rules(self._filter, self._template)
        as_input = programs.to_filter if is_filter else programs.to_render
        try:
            return self._evaluator.run(self._program, as_input(item.to_json()))
        except LimitError as error:
            raise ExpressionError(f"item {item.id}: {error}") from None
        except guard.CutShortError:
            used = self._first_cpu_seconds + self._evaluator.cpu_seconds
            if len(item.payload_json) > _LARGE_ITEM:
                used += time.process_time() - self._turn_began  # Handing it over takes most.
            if item.id != self._first_id or used < guard.FAIR_CPU_SECONDS:
                raise OutOfTimeError from None
            raise ExpressionError(
                f"item {item.id}: jq passed the pull's deadline, after {used * 1000:.0f} ms of CPU"
            ) from None
        finally:
            self._first_cpu_seconds += self._evaluator.cpu_seconds
