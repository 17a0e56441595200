from __future__ import annotations

from tundish.config import values
from tundish.errors import UsageError
from tundish.inbox.api.base import Base
from tundish.inbox.identity import Subscriber, identify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tundish.deadline import Deadline
    from tundish.inbox.api.base import Duration
    from tundish.records import Delivery


class Pulling(Base):
    def pull(
        self,
        name: str | None,
        subscriber: str | Subscriber,
        *,
        max_bytes: int | None = None,
        json: bool = False,
        peek: bool = False,
        wait: Duration | None = None,
        only_items: bool = False,
        emit: Callable[[Delivery], object] | None = None,
        deadline: Deadline | None = None,
        thorough: bool = False,
        event: tuple[str, str] | None = None,
    ) -> Delivery:
        """Pull one subscription, or with None all that are due.

        `emit` is given a delivery before its commit; if it raises, nothing is consumed. With
        `only_items`, counts are held back until there is an item to go with them.
        """
        from tundish.inbox.pulling import Pull

        if json and max_bytes is not None:
            raise UsageError("--json prints whole items, so it cannot be used with --max-bytes")
        pull = Pull(name, identify(subscriber).name, max_bytes, json, deadline)
        seconds = None if wait is None else values.parse_duration("--wait", wait)
        with self.pool.borrow() as db:
            if seconds is None:
                return pull.attempt(db, emit, peek, only_items)
            from tundish.inbox.waiting import wait_to_pull

            return wait_to_pull(db, pull, lambda: pull.attempt(db, emit, peek, only_items), seconds)

    def is_idle(self, subscriber: str | Subscriber, deadline: Deadline | None = None) -> bool:
        """True only if a due pull would print nothing. It reads, and evaluates no expression."""
        from tundish.inbox.pulling import Pull

        with self.pool.borrow() as db:
            return not Pull(None, identify(subscriber).name, None, False, deadline).look(db)

    def wait_for_news(
        self,
        subscriber: str | Subscriber,
        keep_waiting: Callable[[], bool],
        max_bytes: int | None = None,
    ) -> bool:
        """Wait until a due pull would deliver an item or attempt that no such wait has yet found.

        It consumes nothing, and returns False once `keep_waiting` does.
        """
        from tundish.inbox.pulling import Pull
        from tundish.inbox.waiting import wait_for_news

        with self.pool.borrow() as db:
            return wait_for_news(
                db, Pull(None, identify(subscriber).name, max_bytes, False, None), keep_waiting
            )
