"""`copy-to`: one snapshot of the source, written to the target in one transaction."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from tundish.errors import UsageError
from tundish.inbox.rust import RustInbox
from tundish.store import tables
from tundish.store.databases import engine_for
from tundish.store.engine import Engine
from tundish.store.sqlite.rust import VERSION as RUST_VERSION


def copy(source: Engine, database: str, warn: Callable[[str], object]) -> int:
    with contextlib.closing(engine_for(database)) as target:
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
