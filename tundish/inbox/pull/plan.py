"""Making each subscription's offer, and planning its turn."""

from __future__ import annotations

from tundish.delivery import selection
from tundish.delivery.offer import POSTPONED, REPEAT, RETRY, UNREAD, Budget, Candidate, Offer
from tundish.delivery.scan import Progress
from tundish.delivery.turn import Turn
from tundish.errors import EvaluatorError
from tundish.hints import Callable, Sequence
from tundish.inbox.pull.evaluation import Evaluation
from tundish.inbox.pull.pages import Pager
from tundish.inbox.pull.request import Memory, Request
from tundish.store.candidates import Candidates
from tundish.store.engine import Engine
from tundish.store.pending import Pending

Plan = list[tuple[Pending, Turn]]
Sift = Callable[[Pending, Sequence[Candidate]], Sequence[Candidate]]

_AT_A_TIME = 128  # The first pages of this many subscriptions are read together.


class Planner:
    def __init__(
        self,
        db: Engine,
        request: Request,
        seen: list[Pending],
        memory: Memory,
        kept: int = 0,
        sift: Sift | None = None,
    ) -> None:
        """`kept` bytes of the budget are not for items. `sift` sees each page before its turn."""
        self._budget = Budget(
            request.max_bytes and request.max_bytes - kept, request.is_json, request.masks
        )
        self._sift = sift
        self._db = db
        self._request = request
        self._seen = seen
        self._evaluation = Evaluation(db, request, memory)
        self._pager = Pager(db, request, self._evaluation)
        self._asked: set[str] = set()

    def ask_ahead(self, start: int = 0, from_the_cursor: bool = False) -> None:
        """Ask for first pages, all in one round trip. Call it within a transaction."""
        group = self._seen[start : start + _AT_A_TIME]
        self._asked.update(pending.name for pending in group)
        if any(self._request.evaluates(pending) for pending in group):
            self._evaluation.ask_for_variables()
        self._pager.ask_for_first_pages(group, from_the_cursor)

    def plan(self, now_pending: list[Pending] | None = None) -> Plan:
        """`now_pending` is what has become of the subscriptions since they were seen."""
        request = self._request
        self._seen = self._seen if now_pending is None else now_pending
        budget = self._budget
        planned = []
        with self._evaluation:
            for index, pending in enumerate(self._seen):
                if pending.name not in self._asked:
                    if index and request.deadline.left_to_evaluate() <= 0:
                        planned.append((pending, self._put_off(pending)))
                        continue
                    with self._db.read(request.deadline):
                        self.ask_ahead(index)
                turn = self._plan_turn(pending, budget)
                budget.spend(turn.output)
                planned.append((pending, turn))
        return planned

    def _plan_turn(self, pending: Pending, budget: Budget) -> Turn:
        offer = self._offer(pending)
        self._evaluation.start_turn(pending)
        try:
            return selection.plan(offer, self._evaluation, budget, self._request.thorough)
        except EvaluatorError as fault:
            if self._request.name is not None:
                raise
            return selection.plan_fault(offer, str(fault), budget)

    def _put_off(self, pending: Pending) -> Turn:
        offer = self._offer(pending)
        turn = Turn(offer, Progress(offer.cursor.position), 0, more=True)
        turn.passed_over = True
        return turn

    def _offer(self, pending: Pending) -> Offer:
        cursor = pending.cursor
        offer = Offer(pending.name, self._request.reader.subscriber, pending.rules, cursor)
        offer.now = pending.now
        pages = self._pager.sources(pending)
        if sift := self._sift:
            pages = {
                source: (sift(pending, page) for page in each) for source, each in pages.items()
            }
        offer.repeats, offer.retries = pages.get(REPEAT, ()), pages.get(RETRY, ())
        offer.postponed, offer.unread = pages.get(POSTPONED, ()), pages.get(UNREAD, ())
        offer.has_unread = pending.has_unread
        offer.newly_parked = pending.newly_parked
        offer.free_leases = pending.free_leases
        if pending.rules.share == "all" and pending.rules.consume == "on_ack":
            offer.unacked = pending.unacked

        def unread_before(item_id: int, count: int) -> list[int]:
            with self._db.read(self._request.deadline):
                return Candidates(self._db, pending, self._request.reader).unread_ids(
                    cursor.position, item_id, count
                )

        offer.unread_before = unread_before
        return offer
