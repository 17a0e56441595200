"""The API's pulls."""

from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import UsageError
from tundish.hints import TYPE_CHECKING, Callable, Collection, Duration
from tundish.inbox.part import Part
from tundish.inbox.pull.attempt import attempt, is_idle, look
from tundish.inbox.pull.request import Memory, Request
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Delivery
from tundish.store.engine import LOCK_WAIT_SECONDS
from tundish.store.pending import Visit
from tundish.text import escape_controls

if TYPE_CHECKING:
    from tundish.inbox.sessions import Session

_TAGS = 10
_WAITER_LOCK_SECONDS = 1  # after which it asks whether to go on


class Pulls(Part):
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
        event: tuple[str, str] | Visit | None = None,
        mask: bool | None = None,
        held_back: Collection[str] = (),
    ) -> Delivery:
        """Pull one subscription, or with None all that are due.

        `emit` is given a delivery before its commit; if it raises, nothing is consumed. With
        `only_items`, counts are held back until there is an item to go with them. `json_bytes`
        limits a JSON pull to that size, or one whole item.

        A `thorough` pull, as one that waits is, looks past the limit on a scan while it has time,
        and never says only that there is more. `event` is a session's id and its moment (start,
        prompt, tool or stop), and keeps the delivery open until that session confirms it.
        `mask` leaves secrets out of the text, as is done for a branch or an event anyway. The items
        of the queues that are `held_back` are left for later.
        """
        if json and max_bytes is not None:
            raise UsageError("--json prints whole items, so it cannot be used with --max-bytes")
        who = identify(subscriber)
        visit = event if event is None or isinstance(event, Visit) else Visit(*event)
        request = Request(
            name,
            who,
            json_bytes if json else values.check_budget(max_bytes),
            deadline or Deadline(stopwatch=self.pool.stopwatch),
            is_json=json,
            peek=peek,
            only_items=only_items,
            thorough=thorough or wait is not None,
            visit=visit,
            masks=bool(who.is_here or visit) if mask is None else mask,
            held_back=held_back,
            lock_wait=LOCK_WAIT_SECONDS if wait is None else _WAITER_LOCK_SECONDS,
        )
        with self.pool.borrow() as db:
            if wait is not None:
                from tundish.inbox.pull.wait import wait_to_pull

                return wait_to_pull(db, request, emit, values.parse_duration("--wait", wait))
            memory = Memory()
            while True:
                # A turn writes only so many outcomes, so getting past more takes several attempts.
                done = attempt(db, request, emit, memory)
                goes_on = thorough and done.has_advanced and request.deadline.left_to_evaluate() > 0
                if done.delivery or not goes_on:
                    return done.delivery

    def confirm(self, session: str, deadline: Deadline | None = None) -> None:
        """Close the session's open deliveries, since its model has run."""
        from tundish.inbox.pull.chores import confirm

        with self.pool.borrow() as db:
            confirm(db, session, deadline)

    def attend(self, who: Subscriber, deadline: Deadline, visit: Visit | None = None) -> None:
        """Do a pull's chores and take no item. Raises NotFoundError if it then holds nothing."""
        with self.pool.borrow() as db:
            look(db, Request(None, who, None, deadline, visit=visit), Memory())

    def is_idle(self, subscriber: str | Subscriber, deadline: Deadline | None = None) -> bool:
        """True only if a due pull with no `event` would print nothing. It runs no expression."""
        with self.pool.borrow() as db:
            return is_idle(db, Request(None, identify(subscriber), None, deadline))

    def wait_for_news(
        self,
        subscriber: str | Subscriber,
        keep_waiting: Callable[[], bool],
        max_bytes: int | None = None,
        held_back: Collection[str] = (),
        session: Session | None = None,
    ) -> bool:
        """Wait until a due pull would deliver an item or attempt that no such wait has yet found.

        It consumes nothing, and returns False once `keep_waiting` does.
        """
        from tundish.inbox.pull.wait import wait_for_news

        who, budget = identify(subscriber), values.check_budget(max_bytes)
        deadline = Deadline(stopwatch=self.pool.stopwatch)
        request = Request(
            None,
            who,
            budget,
            deadline,
            only_items=True,
            is_waker=True,
            held_back=held_back,
            lock_wait=_WAITER_LOCK_SECONDS,
        )
        with self.pool.borrow() as db:
            return wait_for_news(db, request, keep_waiting, session)

    def unacked_tags(
        self, subscriber: str | Subscriber, deadline: Deadline | None = None
    ) -> list[str]:
        """The tags of the newest ten items that wait for the subscriber's ack, oldest first."""
        from tundish.store import listing, subscriptions

        name = identify(subscriber).name
        with self.pool.borrow() as db, db.read(deadline):
            rules = subscriptions.held_by(db, name)
            found = listing.newest_given(db, rules, name, _TAGS, unacked=True, current=True)
        tags = {item_id: f"[{rules[giver].queue}#{item_id}]" for item_id, giver in found}
        return [escape_controls(tags[item_id]) for item_id in sorted(tags)[-_TAGS:]]
