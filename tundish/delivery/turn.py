"""One subscription's turn in a pull: what it prints, and where that leaves its cursor."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery import forms
from tundish.delivery.cursors import Cursor
from tundish.delivery.scan import SCAN_LIMIT, OutOfTimeError, Progress, Scan
from tundish.errors import ExpressionError
from tundish.records import Batch, Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tundish.delivery.rules import Rules
    from tundish.delivery.scan import Expressions

# A status line that only says "more is waiting" must leave this much for the start of an item.
_ROOM_FOR_AN_ITEM = 64


class Offer:
    """What a subscription has for a subscriber. The items are read only as they are needed."""

    def __init__(self, subscription: str, subscriber: str, rules: Rules, cursor: Cursor) -> None:
        self.subscription = subscription
        self.subscriber = subscriber
        self.rules = rules
        self.cursor = cursor
        self.retries: Iterable[Item] = ()  # under an expired lease, by id
        self.unread: Iterable[tuple[Item, bool]] = ()  # newest first for `latest`; see Scan
        self.count_unread: Callable[[], int] = lambda: 0
        self.unacked = 0
        self.newly_parked = 0
        self.held = 0  # the subscriber's live leases


class Budget:
    """The bytes that a pull may still print. `--json`, which has no budget, gives None."""

    def __init__(self, max_bytes: int | None) -> None:
        self.is_json = max_bytes is None
        self.room = MAX_INTEGER if max_bytes is None else max_bytes
        self.untouched = True

    def spend(self, output: bytes) -> None:
        self.room -= len(output)
        self.untouched &= not output


class Turn:
    """The outcome. A turn with no output has reported nothing, so its counts stay owed."""

    def __init__(self, offer: Offer, batch: Batch, progress: Progress) -> None:
        self.offer = offer
        self.batch = batch
        self.progress = progress
        self.output = b""
        self.passed_over = False  # it lacked room or time, so it goes first in the next due pull

    def cursor(self) -> Cursor:
        before, progress = self.offer.cursor, self.progress
        last_error = before.last_error if progress.last_error is None else progress.last_error
        if self.output:
            return Cursor(progress.position, last_error=last_error)
        errors = before.errors + progress.errors
        return Cursor(progress.position, before.parked, errors, before.dropped, last_error)


def plan(offer: Offer, expressions: Expressions, budget: Budget) -> Turn:
    return _Planner(offer, expressions, budget).plan()


def plan_fault(offer: Offer, fault: str, budget: Budget) -> Turn:
    """The turn of a subscription whose evaluator cannot start. It says so once, and stays put."""
    is_news = fault != offer.cursor.last_error
    return _report_only(offer, Progress(offer.cursor.position, is_news, fault), False, budget)


class _Planner:
    def __init__(self, offer: Offer, expressions: Expressions, budget: Budget) -> None:
        self._offer = offer
        self._rules = rules = offer.rules
        self._expressions = expressions
        self._budget = budget
        self._is_latest = rules.select == "latest"
        self._start = Progress(offer.cursor.position)
        self._scan = Scan(offer.cursor.position, offer.unread, expressions)
        self._free_leases = MAX_INTEGER if rules.max_held is None else rules.max_held - offer.held
        # Each chosen item's id and text, and the progress if the batch were to end with it.
        self._chosen: list[tuple[int, bytes, Progress]] = []
        self._size = 0
        self._template_out_of_time = False

    def plan(self) -> Turn:
        if self._free_leases <= 0:
            return _report_only(self._offer, self._start, False, self._budget)
        left = self._choose()
        progress, more = self._end_latest() if self._is_latest else self._end_in_order(left)
        if self._chosen:
            return self._deliver(progress, more)
        turn = _report_only(self._offer, progress, more, self._budget)
        out_of_time = self._scan.out_of_time or self._template_out_of_time
        turn.passed_over |= out_of_time and progress.position == self._start.position
        return turn

    def _candidates(self) -> Iterator[Item]:
        yield from self._offer.retries
        # Not `yield from`, which would close the scan when the batch stops early.
        for item in self._scan.matches:  # noqa: UP028
            yield item

    def _choose(self) -> Item | None:
        """Fill the batch, and return the first candidate that was left out of it."""
        limit = min(self._rules.limit or MAX_INTEGER, self._free_leases)
        for item in self._candidates():
            if len(self._chosen) == limit or self._is_full():
                return item
            try:
                text = self._render(item)
            except OutOfTimeError:
                self._template_out_of_time = True
                return item
            progress = self._scan.progress.past(item.id) if self._is_new(item.id) else self._start
            # The first candidate is taken whatever its size; `_deliver` cuts it or gives it back.
            if self._chosen and self._excess(len(self._chosen) + 1, progress) + len(text) > 0:
                return item
            self._chosen.append((item.id, text, progress))
            self._size += len(text)
            if self._is_latest and len(self._chosen) == limit:
                break
        return None

    def _is_full(self) -> bool:
        return self._size > (forms.JSON_BATCH_BYTES if self._budget.is_json else self._budget.room)

    def _is_new(self, item_id: int) -> bool:
        return item_id > self._start.position

    def _render(self, item: Item) -> bytes:
        if self._budget.is_json:
            return item.to_json().encode()
        # Making megabytes safe to print, only to cut them off, could outlast a deadline. This
        # much is still too long to fit, even if it is all CRLF.
        enough = 2 * self._budget.room + 2
        shown = Item(item.id, item.queue, item.key, item.payload_json[:enough], item.created_at)
        if self._rules.template is None:
            return forms.default_form(shown)
        try:
            output = self._expressions.render(item)[:enough]
        except ExpressionError as error:
            return forms.default_form(shown, error.verbatim)
        except OutOfTimeError:
            if not self._is_latest:
                raise
            # `latest` never comes back to an item, so it is now or never.
            return forms.default_form(shown, f"item {item.id}: the pull ran out of time")
        return forms.template_form(shown, output, tagged=self._rules.consume == "on_ack")

    def _end_in_order(self, left: Item | None) -> tuple[Progress, bool]:
        scan = self._scan
        if left is None:
            return scan.progress, scan.hit_limit or scan.out_of_time
        if self._is_new(left.id):
            # After a template runs out of time, its item must be the next pull's first.
            go_back = not self._template_out_of_time
        else:
            go_back = next(scan.matches, None) is not None
        return self._last_chosen() if go_back else scan.progress, True

    def _last_chosen(self) -> Progress:
        return self._chosen[-1][2] if self._chosen else self._start

    def _end_latest(self) -> tuple[Progress, bool]:
        scan = self._scan
        if self._rules.filter is not None and len(self._chosen) != self._rules.limit:
            # The budget stopped the batch, but errors count as far as the Nth match.
            for _ in zip(range((self._rules.limit or 0) - len(self._chosen) - 1), scan.matches):
                pass
        progress = scan.progress.past(scan.first_id)
        if self._chosen or not scan.out_of_time:
            return progress, False
        if not scan.decided:
            return self._start, True
        unseen = min(self._offer.count_unread(), SCAN_LIMIT) - scan.decided
        progress.errors += unseen
        progress.last_error = f"the pull ran out of time, and skipped {unseen} items unseen"
        return progress, False

    def _excess(self, delivered: int, progress: Progress) -> int:
        """By how many bytes the chosen items and their status line overrun the budget."""
        status = forms.status_line(_batch(self._offer, delivered, progress, more=False))
        return len(status) + self._size - self._budget.room

    def _deliver(self, progress: Progress, more: bool) -> Turn:
        # Errors that were found after the last item can lengthen the status line.
        while len(self._chosen) > 1 and self._excess(len(self._chosen), progress) > 0:
            item_id, text, _ = self._chosen.pop()
            self._size -= len(text)
            if not self._is_latest:
                progress, more = self._last_chosen() if self._is_new(item_id) else progress, True
        excess = self._excess(len(self._chosen), progress)
        if excess > 0 and not self._budget.untouched:
            turn = _report_only(self._offer, self._start, True, self._budget, _ROOM_FOR_AN_ITEM)
            turn.passed_over = True
            return turn

        chosen = self._chosen[::-1] if self._is_latest else self._chosen
        batch = _batch(self._offer, len(chosen), progress, more and len(chosen) < self._free_leases)
        batch.ids = [item_id for item_id, _, _ in chosen]
        texts = [text for _, text, _ in chosen]
        if excess > 0:
            texts = [forms.cut(texts[0], batch.ids[0], len(texts[0]) - excess)]
        turn = Turn(self._offer, batch, progress)
        turn.output = _print(batch, texts, self._budget)
        return turn


def _report_only(
    offer: Offer, progress: Progress, more: bool, budget: Budget, spare: int = 0
) -> Turn:
    """A turn without items: a status line, if there is anything to say and room to say it."""
    batch = _batch(offer, 0, progress, more)
    turn = Turn(offer, batch, progress)
    if more or batch.parked or batch.errors or batch.dropped:
        output = _print(batch, [], budget)
        if len(output) + spare <= budget.room:
            turn.output = output
        else:
            turn.passed_over = True
    return turn


def _batch(offer: Offer, delivered: int, progress: Progress, more: bool) -> Batch:
    batch = Batch(offer.subscription, offer.subscriber)
    batch.delivered = delivered
    batch.more = more
    batch.parked = offer.cursor.parked + offer.newly_parked
    batch.errors = offer.cursor.errors + progress.errors
    batch.dropped = offer.cursor.dropped
    if delivered:
        batch.unacked = offer.unacked
        batch.lease = offer.rules.lease if offer.rules.takes_leases else 0
    return batch


def _print(batch: Batch, texts: list[bytes], budget: Budget) -> bytes:
    if budget.is_json:
        return forms.json_line(batch, texts)
    return b"".join([forms.status_line(batch), *texts])
