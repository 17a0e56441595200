"""Running a subscription's filter over the items that it has not yet decided."""

from __future__ import annotations

from tundish.delivery.offer import (
    ERROR,
    FILTERED,
    UNREAD,
    Candidate,
    Evaluation,
    Outcome,
    OutOfTimeError,
    Pages,
)
from tundish.hints import Iterator, Sequence

SCAN_LIMIT = 1000


class Progress:
    """A point that a scan reached: its position, and how many outcomes and errors lie behind."""

    def __init__(
        self, position: int, outcomes: int = 0, errors: int = 0, last_error: str | None = None
    ) -> None:
        self.position = position
        self.outcomes = outcomes
        self.errors = errors
        self.last_error = last_error


class Scan:
    """Finds matches one at a time, so that no item is evaluated before it is wanted."""

    def __init__(
        self,
        position: int,
        sources: Sequence[Pages],
        evaluation: Evaluation,
        goes_on: bool,
    ) -> None:
        """`goes_on` says whether to look past the limit, as far as a first match."""
        self.outcomes: list[Outcome] = []
        self.decided = 0
        self.last_unread = 0  # the id of the unread item that was decided last
        self.hit_limit = False
        self.out_of_time = False
        self._position = position  # it passes a match when the next one is asked for
        self._errors = 0
        self._last_error: str | None = None
        self._goes_on = goes_on
        self.matches = self._find(sources, evaluation)

    def progress(self, past: int = 0) -> Progress:
        position = max(self._position, past)
        return Progress(position, len(self.outcomes), self._errors, self._last_error)

    def note(self, outcome: Outcome, was_delayed: bool = False) -> None:
        self.outcomes.append(outcome)
        if outcome.message is not None:
            # One that was postponed for want of time has been counted.
            self._errors += outcome.source == UNREAD or (was_delayed and outcome.verdict == ERROR)
            self._last_error = outcome.message

    def _find(self, sources: Sequence[Pages], evaluation: Evaluation) -> Iterator[Candidate]:
        try:
            for pages in sources:
                for page in pages:
                    yield from self._find_in(page, evaluation)
                    if self.hit_limit:
                        return
        except OutOfTimeError:
            self.out_of_time = True

    def _find_in(self, page: Sequence[Candidate], evaluation: Evaluation) -> Iterator[Candidate]:
        verdicts = evaluation.judge([item for item in page if item.passed_as is None])
        for item in page:
            # Each outcome is a row to write, so their number is limited however far the scan goes.
            if self.decided >= SCAN_LIMIT and (
                len(self.outcomes) >= SCAN_LIMIT or not self._goes_on
            ):
                self.hit_limit = True
                return
            verdict = False if item.passed_as else next(verdicts)
            self.decided += 1
            if item.source == UNREAD:
                self.last_unread = item.id
            if verdict is True:
                self._goes_on = False
                yield item
            elif verdict is not False:
                self.note(Outcome.of_failure(item, verdict), bool(item.due_at) or not item.wake)
            elif item.passed_as or item.source != UNREAD:
                self.note(
                    Outcome(item.id, item.source, item.passed_as or FILTERED, None, item.due_at)
                )
            self._position = max(self._position, item.id)
