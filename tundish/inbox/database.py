"""The database as a whole: looking it over, and copying one snapshot of it in one transaction."""

from __future__ import annotations

import contextlib

from tundish import system
from tundish.errors import UsageError
from tundish.hints import Callable, Location
from tundish.inbox.part import Part
from tundish.inbox.rust import RustInbox
from tundish.store import tables
from tundish.store.databases import engine_for
from tundish.store.engine import Engine
from tundish.store.sqlite.rust import VERSION as RUST_VERSION
from tundish.system import stdio


class Database(Part):
    def inspect(self) -> str:
        """Describe the database, after looking it over for damage."""
        with self.pool.borrow() as db, db.read():
            return db.inspect()

    def check_writable(self, lock_wait: float = 2) -> None:
        """Change nothing, but raise what a write would: LockedError, or another DatabaseError."""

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

    def copy_to(self, database: Location, warn: Callable[[str], object] = stdio.complain) -> int:
        """Copy the whole inbox into an empty database, and return the number of items.

        `warn` is told of each expression in the Rust program's inbox that does not compile here.
        """
        target = engine_for(system.fspath(database))
        with self.pool.borrow() as source, contextlib.closing(target):
            # Both are looked at before either is held, since they may be one and the same.
            with source.read_as_stored():
                if _is_unused(source):
                    raise UsageError(f"{source.name} is empty, so there is nothing to copy")
            with target.read_as_stored():
                _require_unused(target)
            with source.read_as_stored():
                rust = RustInbox(source) if source.version == RUST_VERSION else None
                with target.write(create=True):
                    target.lock_everything()
                    _require_unused(target)
                    count = rust.copy_to(target) if rust else _copy_tables(source, target)
                    if last_id := source.last_id():
                        target.set_last_id(last_id)
        for fault in rust.faults if rust else ():
            warn(fault)
        return count


def _is_unused(db: Engine) -> bool:
    return db.version == 0 or (tables.are_empty(db) and not db.last_id())


def _require_unused(target: Engine) -> None:
    if not _is_unused(target):
        raise UsageError(f"{target.name} is not empty; copy-to needs a new database")


def _copy_tables(source: Engine, target: Engine) -> int:
    ours = tables.stored(target)  # A tool for backups may have added tables of its own.
    counts = {
        name: tables.copy(source, table, target)
        for name, table in tables.stored(source).items()
        if name in ours
    }
    tables.fill_in(target, source.version)
    return counts["items"]
