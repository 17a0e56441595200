"""Running a subscription's filter over its unread items."""

from __future__ import annotations

from tundish.errors import ExpressionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Protocol

    from tundish.records import Item

    class Expressions(Protocol):
        """A subscription's filter and template. Both raise ExpressionError or OutOfTimeError."""

        def matches(self, item: Item) -> bool: ...
        def render(self, item: Item) -> str: ...


SCAN_LIMIT = 1000


class OutOfTimeError(Exception):
    """The time for expressions ended before this item was decided."""


class Progress:
    """A position that a scan reached, with the filter errors on the way there."""

    def __init__(self, position: int, errors: int = 0, last_error: str | None = None) -> None:
        self.position = position
        self.errors = errors
        self.last_error = last_error

    def past(self, item_id: int, error: str | None = None) -> Progress:
        if error is None:
            return Progress(item_id, self.errors, self.last_error)
        return Progress(item_id, self.errors + 1, error)


class Scan:
    """Finds matches one at a time, so that only the item in hand is in memory."""

    def __init__(
        self, position: int, unread: Iterable[tuple[Item, bool]], expressions: Expressions
    ) -> None:
        """`unread` pairs each item with whether it is to be passed over as already acked."""
        self.progress = Progress(position)  # it passes a match when the next one is asked for
        self.decided = 0
        self.first_id = position
        self.hit_limit = False
        self.out_of_time = False
        self.matches = self._find(unread, expressions)

    def _find(
        self, unread: Iterable[tuple[Item, bool]], expressions: Expressions
    ) -> Iterator[Item]:
        for item, acked in unread:
            if self.decided == SCAN_LIMIT:
                self.hit_limit = True
                return
            error = None
            try:
                matched = not acked and expressions.matches(item)
            except ExpressionError as failure:
                # PostgreSQL cannot store NUL.
                matched, error = False, failure.verbatim.replace("\0", "\\u0000")
            except OutOfTimeError:
                self.out_of_time = True
                return
            if not self.decided:
                self.first_id = item.id
            self.decided += 1
            if matched:
                yield item
            self.progress = self.progress.past(item.id, error)
