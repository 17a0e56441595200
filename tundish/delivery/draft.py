"""Filling a batch within the byte budget."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER, OWN_QUEUES
from tundish.delivery import forms
from tundish.delivery.offer import (
    DELIVERED,
    REPEAT,
    Budget,
    Candidate,
    Evaluation,
    Offer,
    Outcome,
    TooSlowError,
)
from tundish.delivery.scan import SCAN_LIMIT, Progress
from tundish.delivery.turn import Turn, report_only
from tundish.errors import ExpressionError
from tundish.records import Item
from tundish.text import secrets

# A status line that only says "more is waiting" must leave this much for the start of an item.
_ROOM_FOR_AN_ITEM = 64


class Draft:
    def __init__(self, offer: Offer, evaluation: Evaluation, budget: Budget) -> None:
        self.offer = offer
        self.evaluation = evaluation
        self.budget = budget
        self.start = Progress(offer.cursor.position)
        # Each item's outcome and text, and the progress if the batch were to end with it.
        self.chosen: list[tuple[Outcome, bytes, Progress]] = []
        self._whole: dict[int, Item] = {}
        self._size = 0
        self._claims = 0  # A repeat takes no lease.
        # Leases that ran out together can be any number, and each is a row to write.
        self._most_items = min(offer.rules.limit or MAX_INTEGER, 2 * SCAN_LIMIT)
        self._most_bytes = min(
            budget.room, forms.JSON_BATCH_BYTES if budget.is_json else MAX_INTEGER
        )

    def is_closed_to(self, item: Candidate) -> bool:
        return (
            len(self.chosen) == self._most_items
            or self._size > self._most_bytes
            or (item.source != REPEAT and self._claims >= self.offer.free_leases)
        )

    def render(self, item: Candidate) -> bytes:
        """Raises OutOfTimeError or TooSlowError."""
        rules = self.offer.rules
        if self.budget.is_json:
            whole = self._whole[item.id] = self.evaluation.whole(item)
            return whole.to_json().encode()
        if rules.brief:
            from tundish.delivery.brief.form import brief_form

            return brief_form(self.evaluation.load(item))
        try:
            output = (
                self._own_text(item) if rules.template is None else self.evaluation.render(item)
            )
        except TooSlowError:
            raise
        except ExpressionError as error:
            return self._default_form(item, error.verbatim)
        if not output:
            return self._default_form(item)
        # Making megabytes safe to print, only to cut them off, could outlast a deadline. This much
        # is still too long to fit, even if it is all CRLF.
        length = 2 * self.budget.room + 2
        start = secrets.read_masked(lambda _: output, length) if self.budget.masks else output
        tagged = rules.consume == "on_ack" or rules.template is None
        return forms.template_form(item, start[:length], tagged)

    def _own_text(self, item: Candidate) -> str | None:
        if item.queue not in OWN_QUEUES:
            return None
        from tundish.delivery.messages import text_of

        return text_of(self.evaluation.load(item), self.offer.now)

    def render_now(self, item: Candidate, cause: str) -> bytes:
        """For an item that cannot be put off, whose own form there is no time for."""
        rules, room = self.offer.rules, self.budget.room
        masks, error = self.budget.masks or rules.brief, cause if rules.template else None
        payload = item.payload_json[: room + secrets.REACH]
        is_whole = len(payload) >= item.size
        if masks:
            payload = secrets.mask(payload) if is_whole else secrets.mask_start(payload)
        if not is_whole and len(payload) < room:
            payload += f" … tundish show {item.id}"
        if masks:
            return forms.masked_form(item, payload, error)
        shown = Item(item.id, item.queue, item.key, payload, item.created_at)
        return forms.default_form(shown, error)

    def _default_form(self, item: Candidate, template_error: str | None = None) -> bytes:
        load, room = self.evaluation.load, self.budget.room
        if not self.budget.masks:
            return forms.default_form(load(item, room), template_error)
        payload = secrets.read_masked(lambda length: load(item, length).payload_json, room)
        return forms.masked_form(item, payload, template_error)

    def add(self, item: Candidate, text: bytes, progress: Progress) -> bool:
        """Say whether it fitted. The first is taken whatever its size; `finish` deals with it."""
        self.chosen.append((Outcome(item.id, item.source, DELIVERED), text, progress))
        self._size += len(text)
        self._claims += item.source != REPEAT
        if self.overruns(progress):
            self.drop_last()
            return False
        return True

    def overruns(self, progress: Progress) -> bool:
        return len(self.chosen) > 1 and self._excess(progress) > 0

    def drop_last(self) -> Outcome:
        outcome, text, _ = self.chosen.pop()
        self._size -= len(text)
        self._claims -= outcome.source != REPEAT
        return outcome

    def last_progress(self) -> Progress:
        return self.chosen[-1][2] if self.chosen else self.start

    def has_no_room(self, progress: Progress) -> bool:
        """Whether the first item must wait, since only the first of the whole output is cut."""
        return bool(self.chosen) and not self.budget.untouched and self._excess(progress) > 0

    def refuse(self) -> Turn:
        turn = report_only(self.offer, self.start, True, self.budget, _ROOM_FOR_AN_ITEM)
        turn.passed_over = True
        return turn

    def finish(self, progress: Progress, more: bool, passed: list[Outcome]) -> Turn:
        if not self.chosen:
            turn = report_only(self.offer, progress, more, self.budget)
        else:
            more = more and self._claims < self.offer.free_leases
            turn = Turn(self.offer, progress, len(self.chosen), more)
            turn.batch.ids = ids = [outcome.item_id for outcome, _, _ in self.chosen]
            texts = [text for _, text, _ in self.chosen]
            if self.budget.is_json:
                turn.whole_items = [self._whole[item_id] for item_id in ids]
            elif (excess := self._excess(progress)) > 0:
                texts = [forms.cut(texts[0], ids[0], len(texts[0]) - excess)]
            turn.output = turn.printed(texts, self.budget)
        turn.outcomes = passed + [outcome for outcome, _, _ in self.chosen]
        return turn

    def _excess(self, progress: Progress) -> int:
        """By how many bytes the chosen items and their status line overrun the budget."""
        if self.budget.room > MAX_INTEGER // 2:
            return 0
        count = len(self.chosen)
        status = Turn(self.offer, progress, count, more=False).printed([], self.budget)
        commas = count - 1 if self.budget.is_json else 0
        return len(status) + self._size + commas - self.budget.room
