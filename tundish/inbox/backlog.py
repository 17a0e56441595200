"""What an agent has yet to be given: its due items, after filters. It changes nothing."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import reader_of
from tundish.delivery.offer import POSTPONED, RETRY, UNREAD, Candidate
from tundish.errors import EvaluatorError, ExpressionError
from tundish.evaluator.guard import CutShortError, Evaluator
from tundish.evaluator.rule_program import RuleProgram
from tundish.inbox.subscribers import Subscriber
from tundish.records import Item
from tundish.store import history, items
from tundish.store.candidates import Candidates
from tundish.store.engine import Engine
from tundish.store.pending import Pending, Reader

_MOST_JUDGED = 5000  # for one subscription. Past that, or out of time, items count as waiting.


class Backlog:
    def __init__(
        self, db: Engine, evaluator: Evaluator, who: Subscriber, most_ids: int = 0
    ) -> None:
        self._db, self._evaluator, self._who, self._most_ids = db, evaluator, who, most_ids
        self.count = 0
        self.ids: list[int] = []  # of the first few
        self.problems: list[str] = []

    def add(self, pending: Pending) -> None:
        name, rules, cursor = pending.name, pending.rules, pending.cursor
        self._error: str | None = None
        if cursor.last_error is not None:
            reader = reader_of(rules.share, self._who.name)
            with self._db.read():
                if cursor.errors or history.ends_in_an_error(
                    self._db, name, reader, self._who.name
                ):
                    self._error = cursor.last_error
        sources = {
            RETRY: pending.any_retries,
            POSTPONED: pending.any_postponed,
            UNREAD: pending.any_unread,
        }
        count = sum(self._count(pending, source) for source, has in sources.items() if has)
        self.count += min(count, rules.limit or count) if rules.select == "latest" else count
        if self._error is not None:
            self.problems.append(f"the filter of {name} fails: {self._error}")

    def _count(self, pending: Pending, source: str) -> int:
        db, rules, who = self._db, pending.rules, self._who
        candidates = Candidates(db, pending, Reader(who.name))
        filter = None if source == RETRY else rules.filter
        after, count = pending.cursor.position if source == UNREAD else 0, 0
        program = filter and RuleProgram(
            self._evaluator,
            filter,
            None,
            {"subscriber": who.name, "repo": who.repo, "branch": who.branch},
        )
        most = _MOST_JUDGED if program else self._most_ids
        try:
            for _ in range(0, most, items.LARGEST_PAGE):
                with db.read():
                    page = candidates.page(
                        source, after, MAX_INTEGER, items.LARGEST_PAGE, None, True
                    )()
                for item in page:
                    if item.passed_as is None and self._matches(program or None, item):
                        count += 1
                        self.ids += [item.id][: self._most_ids - len(self.ids)]
                    after = item.id
                if len(page) < items.LARGEST_PAGE:
                    return count
        except CutShortError:
            pass
        except EvaluatorError as error:
            self._error = str(error)
        with db.read():
            return count + candidates.count(source, after)()

    def _matches(self, program: RuleProgram | None, item: Candidate) -> bool:
        if program is None:
            return True
        whole: Item | None = item
        if len(item.payload_json) < item.size:
            with self._db.read():
                whole = items.get(self._db, item.id)
        verdict = whole is not None and next(program.matches([whole]))
        if isinstance(verdict, ExpressionError):
            self._error = verdict.verbatim
        return verdict is True
