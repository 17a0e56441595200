"""What a pull is asked for, which is a value, and what it remembers between attempts."""

from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import ExpressionError
from tundish.hints import Callable, Collection
from tundish.inbox.subscribers import Subscriber
from tundish.records import Delivery
from tundish.store.engine import LOCK_WAIT_SECONDS
from tundish.store.pending import Pending, Reader, Visit

Emit = Callable[[Delivery], object]


class Request:
    """`Pulls.pull` explains the options."""

    def __init__(
        self,
        name: str | None,
        who: Subscriber,
        max_bytes: int | None = None,
        deadline: Deadline | None = None,
        *,
        is_json: bool = False,
        peek: bool = False,
        only_items: bool = False,
        thorough: bool = False,
        visit: Visit | None = None,
        masks: bool = False,
        is_waker: bool = False,
        held_back: Collection[str] = (),
        lock_wait: float = LOCK_WAIT_SECONDS,
    ) -> None:
        self.name = None if name is None else values.check_name("subscription", name)
        self.who = who
        self.max_bytes = max_bytes
        self.deadline = deadline or Deadline()
        self.is_json = is_json
        self.peek = peek
        self.only_items = only_items
        self.thorough = thorough
        self.visit = visit
        self.masks = masks
        self.held_back = held_back  # queues whose items are left for later
        self.reader = Reader(who.name, visit, is_waker)
        self.lock_wait = lock_wait

    def has_work(self, pending: Pending) -> bool:
        reports = pending.has_counts and not self.only_items
        has_work = pending.has_items or pending.passed_over or reports
        return has_work and pending.rules.queue not in self.held_back

    def evaluates(self, pending: Pending) -> bool:
        """Whether its turn can take long, and so must not be planned under a lock."""
        rules = pending.rules
        is_shaped = not self.is_json and (rules.brief or rules.template is not None)
        return pending.has_items and (is_shaped or rules.filter is not None)


class Memory:
    """What one pull carries from each of its attempts to the next."""

    def __init__(self) -> None:
        self.has_looked = False
        # By subscription: its filter, and the verdicts so far, so that no item is evaluated twice.
        self.verdicts: dict[str, tuple[str, dict[int, bool | ExpressionError]]] = {}
        self.owes_greeting = False
        self.missed = ""  # the tags that other sessions were given, a line each
        self.lost: list[tuple[str, str, int]] = []  # leases: subscription, queue and id

    @property
    def notes(self) -> bool:
        return bool(self.missed or self.lost)
