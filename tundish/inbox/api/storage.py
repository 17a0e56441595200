from __future__ import annotations

from tundish import system
from tundish.hints import Callable
from tundish.inbox.part import Base
from tundish.system import stdio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike


class Storage(Base):
    def inspect(self) -> str:
        """Describe the database, after looking it over for damage."""
        with self.pool.borrow() as db, db.read():
            return db.inspect()

    def check_writable(self, lock_wait: float = 2) -> None:
        """Change nothing, but raise what a write would: LockedError, or another DatabaseError."""
        from tundish.store import tables

        with self.pool.borrow() as db:
            with db.read():
                queues, subscriptions = tables.lockable_names(db)
            with db.write(lock_wait=lock_wait):
                db.check_writable()
            # One at a time, so that waiting for a lock keeps no other from its users.
            for queue in queues if db.needs_locks else ():
                with db.write(lock_wait=lock_wait):
                    db.lock_queue(queue)
            for name in subscriptions if db.needs_locks else ():
                with db.write(lock_wait=lock_wait):
                    db.lock_subscriptions([name])

    def copy_to(
        self, database: str | PathLike[str], warn: Callable[[str], object] = stdio.complain
    ) -> int:
        """Copy the whole inbox into an empty database, and return the number of items.

        `warn` is told of each expression in the Rust program's inbox that does not compile here.
        """
        from tundish.inbox.copies import copy

        with self.pool.borrow() as db:
            return copy(db, system.fspath(database), warn)
