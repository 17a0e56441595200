"""Time limits, on the monotonic clock."""

from __future__ import annotations

import time

from tundish.config.values import parse_digits
from tundish.errors import DeadlineError

NEVER = float("inf")


class Deadline:
    """When a pull must have committed, and when it must stop evaluating to get there."""

    def __init__(self, seconds: float = NEVER, spent: float = 0.0) -> None:
        self.seconds = seconds
        ends = time.monotonic() - spent + seconds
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

    @classmethod
    def at(cls, moment: float) -> Deadline:
        """One that passes at this time on the monotonic clock, with no margin."""
        deadline = cls(moment - time.monotonic())
        deadline.commit_by = deadline.evaluate_by = moment
        return deadline

    def left(self) -> float:
        return self.commit_by - time.monotonic()

    def check(self, doing: str = "before the commit") -> None:
        if self.left() <= 0:
            raise DeadlineError(
                f"the deadline of {self.seconds * 1000:.0f} ms passed {doing}; nothing was consumed"
            )
