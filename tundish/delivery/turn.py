"""One subscription's turn in a pull: what it prints, and what became of each item."""

from __future__ import annotations

from tundish.delivery import forms
from tundish.delivery.cursors import Cursor
from tundish.delivery.offer import Budget, Offer, Outcome
from tundish.delivery.scan import Progress
from tundish.records import Batch, Item


class Turn:
    """A turn with no output has reported nothing, so its counts stay owed."""

    def __init__(self, offer: Offer, progress: Progress, delivered: int, more: bool) -> None:
        self.offer = offer
        self.progress = progress
        self.outcomes: list[Outcome] = []
        self.skipped_through = 0  # `latest` went past the unread items up to this id, unseen
        self.output = b""
        self.whole_items: list[Item] = []  # those in an output that is JSON
        self.passed_over = False  # it lacked room or time, so it goes first in the next due pull
        self.batch = batch = Batch(offer.subscription, offer.subscriber)
        batch.delivered = delivered
        batch.more = more
        batch.parked = offer.cursor.parked + offer.newly_parked
        batch.errors = offer.cursor.errors + progress.errors
        batch.dropped = offer.cursor.dropped
        if delivered:
            batch.unacked = offer.unacked
            batch.lease = offer.rules.lease if offer.rules.takes_leases else 0

    @property
    def has_counts(self) -> bool:
        return bool(self.batch.parked or self.batch.errors or self.batch.dropped)

    @property
    def has_advanced(self) -> bool:
        """Whether it got somewhere, but stopped short of something more."""
        has_moved = self.progress.position != self.offer.cursor.position
        return bool((has_moved and self.batch.more) or self.outcomes)

    def printed(self, texts: list[bytes], budget: Budget) -> bytes:
        if budget.is_json:
            return forms.json_line(self.batch, texts)
        return b"".join([forms.status_line(self.batch), *texts])

    def cursor(self) -> Cursor:
        before, progress = self.offer.cursor, self.progress
        last_error = before.last_error if progress.last_error is None else progress.last_error
        if self.output:
            return Cursor(progress.position, last_error=last_error)
        errors = before.errors + progress.errors
        return Cursor(progress.position, before.parked, errors, before.dropped, last_error)


def report_only(
    offer: Offer, progress: Progress, more: bool, budget: Budget, spare: int = 0
) -> Turn:
    """A turn without items: a status line, if there is anything to say and room to say it."""
    turn = Turn(offer, progress, 0, more)
    if more or turn.has_counts:
        output = turn.printed([], budget)
        if len(output) + spare <= budget.room:
            turn.output = output
        else:
            turn.passed_over = True
    return turn
