"""What a pull is asked for. It is a value: what an attempt learns, it returns."""

from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import ExpressionError
from tundish.hints import Callable
from tundish.inbox.subscribers import Subscriber
from tundish.records import Delivery
from tundish.store.engine import LOCK_WAIT_SECONDS
from tundish.store.pending import Pending, Reader

Emit = Callable[[Delivery], object]
# By subscription: its filter, and the verdicts so far, so that no item is evaluated twice.
Verdicts = dict[str, tuple[str, dict[int, "bool | ExpressionError"]]]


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
        event: tuple[str, str] | None = None,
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
        self.reader = Reader(who.name, who.is_here, *(event or ("", "")))
        self.lock_wait = lock_wait

    def has_work(self, pending: Pending) -> bool:
        reports = pending.has_counts and not self.only_items
        return pending.has_items or pending.passed_over or reports

    def evaluates(self, pending: Pending) -> bool:
        """Whether its turn can take long, and so must not be planned under a lock."""
        rules = pending.rules
        is_shaped = not self.is_json and (rules.brief or rules.template is not None)
        return pending.has_items and (is_shaped or rules.filter is not None)
