"""What `run` asks before its command starts. It is no part of `Inbox`, which runs nothing."""

from __future__ import annotations

from tundish.inbox.messages import Messages
from tundish.inbox.names import find_agent
from tundish.inbox.subscribers import Subscriber


class Runs(Messages):
    def find(self, agent: str | Subscriber) -> Subscriber:
        """The agent that a name means here and now, for a message that is sent later."""
        with self.pool.borrow() as db:
            return find_agent(db, agent)

    def check_sendable(self) -> None:
        """Raise what sending would, if the database cannot be made or written."""
        with self.pool.borrow() as db, db.write(create=True, lock_wait=1):
            db.check_writable()
