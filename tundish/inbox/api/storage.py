from __future__ import annotations

import posix

from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike


class Storage(Base):
    def inspect(self) -> str:
        """Describe the database, after looking it over for damage."""
        with self.pool.borrow() as db, db.read():
            return db.inspect()

    def copy_to(self, database: str | PathLike[str]) -> int:
        """Copy the whole inbox into an empty database, and return the number of items."""
        from tundish.inbox.copying import copy

        with self.pool.borrow() as db:
            return copy(db, posix.fspath(database))
