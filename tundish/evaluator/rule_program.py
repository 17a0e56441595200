"""A subscription's filter and template, applied to items."""

from __future__ import annotations

from tundish.errors import ExpressionError, LimitError
from tundish.evaluator import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tundish.evaluator.guard import Evaluator
    from tundish.records import Item

    Variables = dict[str, str | None]  # subscriber, repo and branch


class RuleProgram:
    """Its methods raise EvaluatorError, or CutShortError when the evaluator's time is up.

    After either a result or CutShortError, `evaluator.cpu_seconds` is what that one item used.
    """

    def __init__(
        self, evaluator: Evaluator, filter: str | None, template: str | None, variables: Variables
    ) -> None:
        self._evaluator = evaluator
        self._program = programs.for_rules(filter, template)

    def matches(self, items: Sequence[Item]) -> Iterator[bool | ExpressionError]:
        """A verdict for each, in order. The caller may stop early, or `render` between two."""
        for item in items:
            try:
                yield self._run(item, programs.to_filter(item.to_json())) is not None
            except ExpressionError as error:
                yield error

    def render(self, item: Item) -> str:
        """Raises ExpressionError if the template fails on this item."""
        return self._run(item, programs.to_render(item.to_json())) or ""

    def _run(self, item: Item, document: str) -> str | None:
        try:
            return self._evaluator.run(self._program, document)
        except LimitError as error:
            raise ExpressionError(f"item {item.id}: {error}") from None
