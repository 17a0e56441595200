"""Making each subscription's offer, and planning its turn."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery import selecting
from tundish.delivery.cursors import Cursor
from tundish.delivery.offer import POSTPONED, REPEAT, RETRY, UNREAD, Budget, Candidate, Offer
from tundish.delivery.scan import Progress
from tundish.delivery.turn import Turn
from tundish.errors import EvaluatorError
from tundish.inbox.evaluating import Evaluation
from tundish.store.candidates import Candidates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tundish.inbox.pulling import Pull
    from tundish.store.engines.base import Engine, Row
    from tundish.store.pending import Pending

    Plan = list[tuple[Pending, Turn]]

# The first pages of this many subscriptions are read together, and share this many rows.
_AT_A_TIME = 128
_LARGEST_PAGE = 256
_LARGEST_FIRST_PAGE = 32


def evaluates(pull: Pull, pending: Pending) -> bool:
    """Whether its turn can take long, and so must not be planned under a lock."""
    rules = pending.rules
    is_shaped = not pull.is_json and (rules.brief or rules.template is not None)
    return pending.has_items and (is_shaped or rules.filter is not None)


class Planner:
    def __init__(self, db: Engine, pull: Pull, seen: list[Pending]) -> None:
        self._db = db
        self._pull = pull
        self._seen = seen
        self._evaluation = Evaluation(db, pull)
        self._first_pages: dict[tuple[str, str], tuple[int, Callable[[], list[Row]]]] = {}
        self._asked: set[str] = set()

    def ask_ahead(self, start: int = 0, from_the_cursor: bool = False) -> None:
        """Ask for first pages, all in one round trip. Call it within a transaction."""
        group = self._seen[start : start + _AT_A_TIME]
        share = max(2, _LARGEST_PAGE // len(group))
        for pending in group:
            self._asked.add(pending.name)
            if evaluates(self._pull, pending):
                self._evaluation.ask_for_variables()
            count = min(share, _LARGEST_PAGE if self._pull.is_json else _LARGEST_FIRST_PAGE)
            if pending.rules.filter is None:
                count = min(count, (pending.rules.limit or MAX_INTEGER) + 1)
            for source, start_id in _sources(pending).items():
                after = None if from_the_cursor and source == UNREAD else start_id
                page = self._page(pending, source, after, MAX_INTEGER, count)
                self._first_pages[pending.name, source] = (count, page)

    def plan(self, now_pending: list[Pending] | None = None) -> Plan:
        """`now_pending` is what has become of the subscriptions since they were seen."""
        pull = self._pull
        self._seen = self._seen if now_pending is None else now_pending
        budget = Budget(pull.max_bytes, pull.is_json)
        planned = []
        with self._evaluation:
            for index, pending in enumerate(self._seen):
                if pending.name not in self._asked:
                    if index and pull.deadline.left_to_evaluate() <= 0:
                        planned.append((pending, self._put_off(pending)))
                        continue
                    with self._db.read(pull.deadline):
                        self.ask_ahead(index)
                turn = self._plan_turn(pending, budget)
                budget.spend(turn.output)
                planned.append((pending, turn))
        return planned

    def _plan_turn(self, pending: Pending, budget: Budget) -> Turn:
        offer = self._offer(pending)
        self._evaluation.start_turn(pending)
        try:
            return selecting.plan(offer, self._evaluation, budget, self._pull.thorough)
        except EvaluatorError as fault:
            if self._pull.name is not None:
                raise
            return selecting.plan_fault(offer, str(fault), budget)

    def _put_off(self, pending: Pending) -> Turn:
        offer = self._offer(pending)
        turn = Turn(offer, Progress(offer.cursor.position), 0, more=True)
        turn.passed_over = True
        return turn

    def _offer(self, pending: Pending) -> Offer:
        cursor = Cursor(*pending.cursor_fields)
        offer = Offer(pending.name, self._pull.subscriber, pending.rules, cursor)
        pages = {source: self._pages(pending, source, n) for source, n in _sources(pending).items()}
        offer.repeats, offer.retries = pages.get(REPEAT, ()), pages.get(RETRY, ())
        offer.postponed, offer.unread = pages.get(POSTPONED, ()), pages.get(UNREAD, ())
        offer.has_unread = pending.has_unread
        offer.newly_parked = pending.newly_parked
        offer.free_leases = pending.free_leases
        if pending.rules.share == "all" and pending.rules.consume == "on_ack":
            offer.unacked = pending.unacked

        def unread_before(item_id: int, count: int) -> list[int]:
            with self._db.read(self._pull.deadline):
                return candidates_of(self._db, self._pull, pending).unread_ids(
                    cursor.position, item_id, count
                )

        offer.unread_before = unread_before
        return offer

    def _pages(self, pending: Pending, source: str, after: int) -> Iterator[list[Candidate]]:
        """Pages start small, because most pulls want few items."""
        queue, before = pending.rules.queue, MAX_INTEGER
        count, first = self._first_pages.pop((pending.name, source), (_LARGEST_FIRST_PAGE, None))
        while True:
            if first is None:
                rows = self._evaluation.read(self._page, pending, source, after, before, count)
            else:
                rows, first = first(), None
            yield [Candidate(source, queue, *row) for row in rows]
            if len(rows) < count:
                return
            if pending.rules.select == "latest" and source in (UNREAD, POSTPONED):
                before = rows[-1][0]
            else:
                after = rows[-1][0]
            count = min(count * 8, _LARGEST_PAGE)

    def _page(
        self, pending: Pending, source: str, after: int | None, before: int, count: int
    ) -> Callable[[], list[Row]]:
        pull = self._pull
        # The default form prints no more of a payload than the budget, so no more is fetched.
        clip = None if pull.is_json or evaluates(pull, pending) else min(pull.max_bytes or 0, 2**30)
        return candidates_of(self._db, pull, pending).page(source, after, before, count, clip)


def candidates_of(db: Engine, pull: Pull, pending: Pending) -> Candidates:
    return Candidates(db, pending, pull.subscriber, pull.session, pull.again)


def _sources(pending: Pending) -> dict[str, int]:
    """Where the subscription has candidates, and the id after which each source starts."""
    has = {
        REPEAT: pending.has_repeats,
        RETRY: pending.has_retries,
        POSTPONED: pending.has_postponed,
    }
    sources = {source: 0 for source, has_some in has.items() if has_some}
    return {**sources, UNREAD: pending.cursor_fields[0]} if pending.has_unread else sources
