"""Time limits. They run on a stopwatch: the monotonic clock, unless a test gives its own."""

from __future__ import annotations

import time

from tundish.config.values import parse_digits
from tundish.errors import DeadlineError
from tundish.hints import Stopwatch

NEVER = float("inf")


class Deadline:
    """When a pull must have committed, and when it must stop evaluating to get there."""

    def __init__(
        self, seconds: float = NEVER, spent: float = 0.0, stopwatch: Stopwatch = time.monotonic
    ) -> None:
        self.seconds = seconds
        self.stopwatch = stopwatch
        ends = stopwatch() - spent + seconds
        self.commit_by = ends - min(seconds / 4, 0.1)
        # The margin pays for ending an evaluator that has grown large, and for the writes.
        self.evaluate_by = self.commit_by - min(seconds / 6, 0.25)

    @classmethod
    def from_gaff(cls, milliseconds: str) -> Deadline:
        """The deadline of a handler, whose time has been running since its process began."""
        allowed = parse_digits(milliseconds)
        if allowed is None:
            return cls()
        from tundish.system import process_age

        return cls(allowed / 1000, spent=process_age.seconds())

    def for_evaluating(self) -> Deadline:
        """One that passes when evaluating must stop."""
        deadline = Deadline(self.seconds, stopwatch=self.stopwatch)
        deadline.commit_by = deadline.evaluate_by = self.evaluate_by
        return deadline

    def left(self) -> float:
        return self.commit_by - self.stopwatch()

    def left_to_evaluate(self) -> float:
        return self.evaluate_by - self.stopwatch()

    def check(self, doing: str = "before the commit") -> None:
        if self.left() <= 0:
            raise DeadlineError(
                f"the deadline of {self.seconds * 1000:.0f} ms passed {doing}; nothing was consumed"
            )
