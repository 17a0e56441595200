"""Bringing over the inbox of the Rust program of the same name."""

from __future__ import annotations

from collections.abc import Iterator

from tundish.errors import ExpressionError
from tundish.evaluator.guard import Evaluator
from tundish.evaluator.rule_program import RuleProgram, check_rules
from tundish.rules import Rules
from tundish.store import acks, cursors, rust, subscriptions, tables
from tundish.store.engine import Engine

_NO_VARIABLES = dict.fromkeys(("subscriber", "repo", "branch"))
_IDS_AT_ONCE = 500


class RustInbox:
    """Lives inside one read of the source. All of its jq runs before the target is locked."""

    def __init__(self, source: Engine) -> None:
        self.faults: list[str] = []
        self._source = source
        self._rules = rust.subscriptions(source)
        self._awaited: dict[tuple[str, str], list[int]] = {}
        with Evaluator() as evaluator:
            for name, rules in self._rules.items():
                can_filter = self._compiles(evaluator, name, rules.filter, None)
                self._compiles(evaluator, name, None, rules.template)
                if can_filter and (rules.share, rules.consume) == ("all", "on_ack"):
                    self._find_awaited(evaluator, name, rules)

    def copy_to(self, target: Engine) -> int:
        counts = {table.name: tables.copy(self._source, table, target) for table in rust.TABLES}
        for name, rules in self._rules.items():
            subscriptions.save(target, name, rules)
            for reader, cursor in rust.cursors(self._source, name, rules).items():
                cursors.save(target, name, reader, cursor)
        for (name, subscriber), ids in self._awaited.items():
            for start in range(0, len(ids), _IDS_AT_ONCE):
                acks.expect(target, name, subscriber, ids[start : start + _IDS_AT_ONCE])
        tables.fill_in(target, rust.AS_VERSION)
        return counts["items"]

    def _compiles(
        self, evaluator: Evaluator, name: str, filter: str | None, template: str | None
    ) -> bool:
        try:
            check_rules(evaluator, filter, template)
        except ExpressionError as error:
            rule = "filter" if template is None else "template"
            remedy = f"it delivers nothing until you run tundish change {name} --{rule} <jq>"
            self.faults.append(str(ExpressionError(f"subscription {name}: {error}; {remedy}")))
            return False
        return True

    def _find_awaited(self, evaluator: Evaluator, name: str, rules: Rules) -> None:
        """That program works out `unacked` at every pull, where this one keeps a list."""
        if ranges := rust.ranges_read(self._source, name):
            _, origins, positions = zip(*ranges)
            ids = list(self._matches(evaluator, name, rules, min(origins), max(positions)))
            for subscriber, after, through in ranges:
                self._awaited[name, subscriber] = [n for n in ids if after < n <= through]

    def _matches(
        self, evaluator: Evaluator, name: str, rules: Rules, after: int, through: int
    ) -> Iterator[int]:
        program = rules.filter and RuleProgram(evaluator, rules.filter, None, _NO_VARIABLES)
        for page in rust.unacked(self._source, name, after, through):
            verdicts = program.matches(page) if program else [True] * len(page)
            yield from (item.id for item, verdict in zip(page, verdicts) if verdict is True)
