"""What a turn is planned from: a subscription's candidates, and the room that is left."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import Cursor
from tundish.errors import ExpressionError
from tundish.hints import Any, Callable, Iterable, Iterator, Protocol, Sequence
from tundish.records import Item
from tundish.rules import Rules

Pages = Iterable[Sequence["Candidate"]]  # Reading the next may raise OutOfTimeError.


class Evaluation(Protocol):
    """The costly work on items. All but `whole` may raise OutOfTimeError."""

    def whole(self, item: Candidate) -> Item:
        """The item with all of its payload, however long that takes."""

    def judge(self, items: Sequence[Candidate]) -> Iterator[bool | ExpressionError]:
        """The filter's verdict on each."""

    def render(self, item: Candidate) -> str:
        """The template's output. Raises ExpressionError."""

    def load(self, item: Candidate, characters: int = MAX_INTEGER) -> Item:
        """The item with this much of its payload. Raises TooSlowError."""


# Where a candidate comes from.
UNREAD = "unread"
POSTPONED = "postponed"  # passed undecided; also the verdict that makes it so
RETRY = "retry"  # its lease has run out
REPEAT = "repeat"  # delivered, but no model was seen to run after it

DELIVERED, FILTERED, ERROR = "delivered", "filtered", "error"
SKIPPED, REPLACED = "skipped", "replaced"
DELAYED = "delayed"  # It is not yet due, or not worth a wake. It waits as a postponed item does.
OWED = "owed"  # It has had its repeats, so only its id is given.
UNSEEN = "the pull ran out of time before this item; it will be tried again"


class OutOfTimeError(Exception):
    """The pull's time ended before this item was decided. The next pull tries it again."""


class TooSlowError(ExpressionError):
    """The item had a fair share of the time and needs more, so it must not keep others waiting."""


class Candidate(Item):
    """An item that a turn may deliver. `payload_json` can be short of `size`, or empty."""

    def __init__(self, source: str, size: int, passed_as: str | None, *item: Any) -> None:
        super().__init__(*item)
        self.source = source
        self.size = size
        self.passed_as = passed_as  # the verdict, if it is not to be delivered


class Outcome:
    """What a turn did with one item. An unread item that does not match has none."""

    def __init__(
        self,
        item_id: int,
        source: str,
        verdict: str,
        message: str | None = None,
        due_at: int | None = None,
    ) -> None:
        self.item_id = item_id
        self.due_at = due_at
        self.source = source
        self.verdict = verdict
        self.message = message and message.replace("\0", "\\u0000")  # PostgreSQL stores no NUL.

    @classmethod
    def of_failure(cls, item: Candidate, error: ExpressionError) -> Outcome:
        verdict = POSTPONED if isinstance(error, TooSlowError) else ERROR
        return cls(item.id, item.source, verdict, error.verbatim)


class Offer:
    """What a subscription has for a subscriber. The items are read only as they are needed."""

    def __init__(self, subscription: str, subscriber: str, rules: Rules, cursor: Cursor) -> None:
        self.subscription = subscription
        self.subscriber = subscriber
        self.rules = rules
        self.cursor = cursor
        # Each is in id order. Under `latest`, the last two are newest first.
        self.repeats: Pages = ()
        self.retries: Pages = ()
        self.postponed: Pages = ()
        self.unread: Pages = ()
        self.has_unread = False
        self.now = 0
        # The ids of so many unread items before an id, newest first.
        self.unread_before: Callable[[int, int], list[int]] = lambda _id, _count: []
        self.unacked = 0
        self.newly_parked = 0
        self.free_leases = MAX_INTEGER


class Budget:
    """The bytes that a pull may still print. JSON never cuts an item, and may have no limit."""

    def __init__(self, max_bytes: int | None, is_json: bool = False, masks: bool = False) -> None:
        self.is_json = is_json
        self.masks = masks  # A model reads it, so secrets are left out.
        self.room = MAX_INTEGER if max_bytes is None else max_bytes
        self.untouched = True

    def spend(self, output: bytes) -> None:
        self.room -= len(output)
        self.untouched &= not output
