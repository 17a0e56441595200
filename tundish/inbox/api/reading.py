from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.hints import Duration, Iterable, Iterator
from tundish.inbox.part import Base
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.expressions import Matches

DEFAULT_LIST_LIMIT = 50
DEFAULT_RECALL_LIMIT = 10


class Reading(Base):
    def show(self, item_id: int, *, wait: Duration | None = None) -> Item:
        """With `wait`, once the item has an ack. DeadlineError says that none came."""
        from tundish.inbox.items import show, show_once_acked

        values.check_number("an id", item_id)
        with self.pool.borrow() as db:
            if wait is None:
                return show(db, item_id)
            return show_once_acked(db, item_id, values.parse_duration("--wait", wait))

    def query(self, item_id: int, jq: str, *, wait: Duration | None = None) -> str:
        """An expression's outputs for the item and its acks, printed as a template's are."""
        from tundish.inbox.expressions import check_query, query

        if wait is not None:
            check_query(jq)  # Or a slip would show only after the wait.
        return query(self.show(item_id, wait=wait), jq).decode()

    def queues(self) -> dict[str, int]:
        """How many items each queue holds."""
        from tundish.inbox.items import count_queues

        with self.pool.borrow() as db:
            return count_queues(db)

    def items(
        self,
        queue: str,
        *,
        key: str | None = None,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Iterator[Item]:
        """The newest `limit` items, oldest first; -1 gives all. They are read as they are taken."""
        from tundish.inbox.items import check_listing, newest, select

        check_listing(unacked, subscription, limit)
        return newest(self.pool, select(self.pool, queue, key, unacked, subscription), limit)

    def matching(
        self,
        queue: str,
        filter: str,
        *,
        subscriber: str | Subscriber | None = None,
        key: str | None = None,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Matches:
        """Like `items`, but only those that pass the filter count towards `limit`."""
        from tundish.inbox.expressions import find_matches
        from tundish.inbox.items import check_listing, select

        check_listing(unacked, subscription, limit)
        who = None if subscriber is None else identify(subscriber)
        selection = select(self.pool, queue, key, unacked, subscription)
        return find_matches(self.pool, selection, filter, who, limit)

    def render(
        self, items: Iterable[Item], template: str, *, subscriber: str | Subscriber | None = None
    ) -> Iterator[str]:
        """Each item's lines, as an on-read pull with this template prints them."""
        from tundish.inbox.expressions import render

        who = None if subscriber is None else identify(subscriber)
        return map(bytes.decode, render(self.pool, items, template, who))

    def brief(self, item: Item) -> str:
        """The item's lines, as a pull with `brief` prints them."""
        from tundish.delivery.brief.form import brief_form

        return brief_form(item).decode()

    def recall(
        self,
        name: str | None,
        subscriber: str | Subscriber,
        *,
        limit: int = DEFAULT_RECALL_LIMIT,
        unacked: bool = False,
        max_bytes: int | None = None,
    ) -> str:
        """The newest items that one subscription gave, or with None any, printed again."""
        from tundish.inbox.pull.request import check_budget
        from tundish.inbox.recall import recall

        who, budget = identify(subscriber), check_budget(max_bytes)
        with self.pool.borrow() as db:
            return recall(db, name, who, limit, unacked, budget).decode()

    def unacked_tags(
        self, subscriber: str | Subscriber, deadline: Deadline | None = None
    ) -> list[str]:
        """The tags of the newest ten items that wait for the subscriber's ack, oldest first."""
        from tundish.inbox.given import unacked_tags

        name = identify(subscriber).name
        with self.pool.borrow() as db:
            return unacked_tags(db, name, DEFAULT_RECALL_LIMIT, deadline)
