from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import UsageError
from tundish.hints import Callable, Duration
from tundish.inbox.part import Base
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Delivery


class Pulling(Base):
    def pull(
        self,
        name: str | None,
        subscriber: str | Subscriber,
        *,
        max_bytes: int | None = None,
        json: bool = False,
        json_bytes: int | None = None,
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
        `only_items`, counts are held back until there is an item to go with them. `json_bytes`
        limits a JSON pull to that size, or one whole item.

        A `thorough` pull, as one that waits is, looks past the limit on a scan while it has time,
        and never says only that there is more. `event` is a session's id and its moment (start,
        prompt, tool or stop), and keeps the delivery open until that session confirms it.
        """
        from tundish.inbox.pull.request import Pull, check_budget

        if json and max_bytes is not None:
            raise UsageError("--json prints whole items, so it cannot be used with --max-bytes")
        pull = Pull(
            name,
            identify(subscriber),
            json_bytes if json else check_budget(max_bytes),
            deadline or Deadline(stopwatch=self.pool.stopwatch),
            is_json=json,
            peek=peek,
            only_items=only_items,
            thorough=thorough or wait is not None,
            event=event,
        )
        seconds = None if wait is None else values.parse_duration("--wait", wait)
        with self.pool.borrow() as db:
            if seconds is None:
                return pull.persist(db, emit) if thorough else pull.attempt(db, emit)
            from tundish.inbox.waiters import wait_to_pull

            return wait_to_pull(db, pull, emit, seconds)

    def confirm(self, session: str, deadline: Deadline | None = None) -> None:
        """Close the session's open deliveries, since its model has run."""
        from tundish.inbox.pull.chores import confirm

        with self.pool.borrow() as db:
            confirm(db, session, deadline)

    def is_idle(self, subscriber: str | Subscriber, deadline: Deadline | None = None) -> bool:
        """True only if a due pull with no `event` would print nothing. It runs no expression."""
        from tundish.inbox.pull.request import Pull

        with self.pool.borrow() as db:
            return Pull(None, identify(subscriber), None, deadline).is_idle(db)

    def wait_for_news(
        self,
        subscriber: str | Subscriber,
        keep_waiting: Callable[[], bool],
        max_bytes: int | None = None,
    ) -> bool:
        """Wait until a due pull would deliver an item or attempt that no such wait has yet found.

        It consumes nothing, and returns False once `keep_waiting` does.
        """
        from tundish.inbox.pull.request import Pull, check_budget
        from tundish.inbox.pull.wakes import wait_for_news

        deadline = Deadline(stopwatch=self.pool.stopwatch)
        pull = Pull(None, identify(subscriber), check_budget(max_bytes), deadline, only_items=True)
        with self.pool.borrow() as db:
            return wait_for_news(db, pull, keep_waiting)
