"""Trying filters and templates on stored items.

No transaction is open while jq runs. The connection is borrowed before the evaluator starts, since
a fork closes those that are idle.
"""

from __future__ import annotations

from tundish.config import values
from tundish.delivery import forms
from tundish.errors import ExpressionError
from tundish.evaluator.guard import Evaluator
from tundish.evaluator.rule_program import RuleProgram, Variables, check_rules
from tundish.hints import Duration, Iterable, Iterator
from tundish.inbox.items import (
    DEFAULT_LIST_LIMIT,
    Items,
    check_listing,
    select,
    with_acks,
    with_ids,
)
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Item
from tundish.store import places
from tundish.store.engine import Engine
from tundish.store.items import LARGEST_PAGE
from tundish.store.listing import Selection
from tundish.store.pool import Pool
from tundish.text import escape_controls

_FIRST_PAGE = 16


class Matches:
    """The items that passed a filter, oldest first, and what it took to find them."""

    def __init__(self, pool: Pool, queue: str) -> None:
        self._pool, self._queue = pool, queue
        self.ids: list[int] = []
        self.examined = 0
        self.errors = 0
        self.last_error: tuple[int, str] | None = None  # the newest failure's item and message
        self.lacks_subscriber = False  # the filter uses variables, and they were all null

    def __iter__(self) -> Iterator[Item]:
        with self._pool.borrow() as db:
            yield from with_ids(db, self._queue, self.ids, acked=True)


class Expressions(Items):
    def query(self, item_id: int, jq: str, *, wait: Duration | None = None) -> str:
        """An expression's outputs for the item and its acks, printed as a template's are."""
        if wait is not None:
            with Evaluator() as evaluator:
                _compile_query(evaluator, jq)  # Or a slip would show only after the wait.
        item = self.show(item_id, wait=wait)
        with Evaluator() as evaluator:
            program = _compile_query(evaluator, jq)
            try:
                output = program.render(item)
            except ExpressionError as error:
                raise ExpressionError(f"--jq failed: {error.verbatim}") from None
        return forms.template_form(item, output, False, escape_controls).decode() if output else ""

    def matching(
        self,
        queue: str,
        filter: str,
        *,
        subscriber: str | Subscriber | None = None,
        key: str | None = None,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Matches:
        """Like `items`, but only those that pass the filter count towards `limit`."""
        check_listing(unacked, subscription, limit)
        matches = Matches(self.pool, queue)
        with self.pool.borrow() as db, Evaluator() as evaluator:
            variables = _variables(db, subscriber)
            selection = select(db, queue, key, unacked, subscription)
            values.check_expression("--filter", filter)
            matches.lacks_subscriber = check_rules(evaluator, filter, None) and subscriber is None
            program = RuleProgram(evaluator, filter, None, variables)
            verdicts = (
                (item.id, verdict)
                for page in _pages_backwards(db, selection)
                for item, verdict in zip(page, program.matches(page))
            )
            for item_id, verdict in verdicts if limit else ():
                matches.examined += 1
                if isinstance(verdict, ExpressionError):
                    matches.errors += 1
                    matches.last_error = matches.last_error or (item_id, verdict.verbatim)
                elif verdict:
                    matches.ids.append(item_id)
                    if len(matches.ids) == limit:
                        break
        matches.ids.reverse()
        return matches

    def render(
        self, items: Iterable[Item], template: str, *, subscriber: str | Subscriber | None = None
    ) -> Iterator[str]:
        """Each item's lines, as an on-read pull with this template prints them."""
        values.check_expression("--template", template)
        with Evaluator() as evaluator:
            with self.pool.borrow() as db:
                check_rules(evaluator, None, template)
                program = RuleProgram(evaluator, None, template, _variables(db, subscriber))
            for item in items:
                yield _whole_form(program, item).decode()


def _pages_backwards(db: Engine, selection: Selection) -> Iterator[list[Item]]:
    through, size = values.MAX_INTEGER, _FIRST_PAGE
    while True:
        with db.read():
            page = with_acks(db, selection.page(db, 0, through, size, newest_first=True))
        if not page:
            return
        yield page
        through, size = page[-1].id - 1, min(4 * len(page), LARGEST_PAGE)


def _whole_form(program: RuleProgram, item: Item) -> bytes:
    try:
        return forms.template_form(item, program.render(item), False, escape_controls)
    except ExpressionError as error:
        return forms.default_form(item, error.verbatim, escape_controls)


def _compile_query(evaluator: Evaluator, expression: str) -> RuleProgram:
    check_rules(evaluator, None, values.check_expression("--jq", expression), lambda _: "--jq")
    return RuleProgram(evaluator, None, expression, {})


def _variables(db: Engine, subscriber: str | Subscriber | None) -> Variables:
    if subscriber is None:
        return {}
    who = identify(subscriber)
    with db.read():
        return places.variables(db, who.name, who.repo, who.branch)()
