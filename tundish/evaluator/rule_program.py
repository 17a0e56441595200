"""A subscription's filter and template, applied to items."""

from __future__ import annotations

from tundish.errors import ExpressionError, LimitError
from tundish.evaluator import programs
from tundish.evaluator.batches import Batches
from tundish.evaluator.guard import Evaluator
from tundish.hints import Callable, Iterator, Sequence
from tundish.records import Item
from tundish.text import jsontext

Variables = dict[str, "str | None"]  # subscriber, repo and branch


class RuleProgram:
    """Its methods raise EvaluatorError, or CutShortError when the evaluator's time is up.

    After either a result or CutShortError, `evaluator.cpu_seconds` is what that one item used.
    """

    def __init__(
        self, evaluator: Evaluator, filter: str | None, template: str | None, variables: Variables
    ) -> None:
        self._evaluator = evaluator
        testing = self._rendering = programs.for_subscription(filter, template)
        if template is not None and "$__loc__" in template:
            # After the filter, its lines would be counted from the filter's.
            self._rendering = programs.for_subscription(None, template)
        self._batches = Batches(evaluator, testing, jsontext.compact(variables))
        self._to_render = jsontext.compact({**variables, "render": True})

    def matches(self, items: Sequence[Item]) -> Iterator[bool | ExpressionError]:
        """A verdict for each, in order. The caller may stop early, or `render` between two."""
        for item, result in zip(items, self._batches.run(map(Item.to_json, items))):
            yield (
                _blame(item, result) if isinstance(result, ExpressionError) else result is not None
            )

    def render(self, item: Item) -> str:
        """Raises ExpressionError if the template fails on this item."""
        try:
            return self._evaluator.run(self._rendering, item.to_json(), self._to_render) or ""
        except ExpressionError as error:
            raise _blame(item, error) from None


def check_rules(
    evaluator: Evaluator,
    filter: str | None,
    template: str | None,
    spell: Callable[[str], str] = "--{}".format,
) -> bool:
    """Raise ExpressionError unless both can run. Returns whether the filter uses a variable.

    `spell` turns "filter" and "template" into what the user calls them.
    """
    uses_variables = False
    if filter is not None:
        try:
            evaluator.check_program(spell("filter"), programs.bare(filter))
        except ExpressionError:
            evaluator.check_program(spell("filter"), programs.bare(filter, with_variables=True))
            uses_variables = True
    if template is not None:
        evaluator.check_program(spell("template"), programs.bare(template, with_variables=True))
    rules = {"filter": filter, "template": template}
    if given := [spell(rule) for rule, expression in rules.items() if expression is not None]:
        evaluator.check_program(" with ".join(given), programs.for_subscription(filter, template))
    return uses_variables


def _blame(item: Item, error: ExpressionError) -> ExpressionError:
    """A limit's text does not depend on the item, so it has to name it."""
    return ExpressionError(f"item {item.id}: {error}") if isinstance(error, LimitError) else error
