"""A subscriber whose agent has just started."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.inbox.pull.request import Pull
from tundish.inbox.subscribers import Subscriber
from tundish.store import source_states

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox import Inbox


def join(inbox: Inbox, subscriber: Subscriber, deadline: Deadline) -> None:
    """Join what its next pull would. Raises NotFoundError if it then holds nothing."""
    with inbox.pool.borrow() as db:
        Pull(None, subscriber, None, deadline).look(db)


def hears_github(inbox: Inbox, subscriber: Subscriber, deadline: Deadline) -> bool:
    with inbox.pool.borrow() as db, db.read(deadline):
        return source_states.feeds(db, subscriber.name)
