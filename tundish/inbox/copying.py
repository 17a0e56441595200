"""`copy-to`: one snapshot of the source, written to the target in one transaction."""

from __future__ import annotations

from tundish.errors import UsageError
from tundish.store import items, tables
from tundish.store.engines import engine_for
from tundish.store.tables import SMALL_ROW_TABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine, Row

_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 4 << 20


def copy(source: Engine, database: str) -> int:
    target = engine_for(database)
    try:
        # Both are looked at before either is held, since they may be one and the same.
        with source.read():
            if _is_unused(source):
                raise UsageError(f"{source.name} is empty, so there is nothing to copy")
        with target.read():
            _require_unused(target)
        with target.write(create=True):
            target.lock_everything()
            _require_unused(target)
            with source.read():
                return _copy_all(source, target)
    finally:
        target.close()


def _is_unused(db: Engine) -> bool:
    return tables.are_empty(db) and not db.last_id()


def _require_unused(target: Engine) -> None:
    if not _is_unused(target):
        raise UsageError(f"{target.name} is not empty; copy-to needs a new database")


def _copy_all(source: Engine, target: Engine) -> int:
    copied = sum(_copy_items(source, target, queue) for queue in items.counts(source))
    for table in SMALL_ROW_TABLES:
        if table != "queues":  # Adding the items has counted them.
            for rows in tables.pages(source, table):
                target.insert(table, rows)
    if last_id := source.last_id():
        target.set_last_id(last_id)
    return copied


def _copy_items(source: Engine, target: Engine, queue: str) -> int:
    rows: list[Row] = []
    size = 0
    for item, _ in items.scan(source, queue, after=0):
        if len(rows) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            items.add(target, queue, *zip(*rows))
            rows, size = [], 0
        rows.append((item.id, item.key, item.created_at, item.payload_json))
        size += len(item.payload_json)
    items.add(target, queue, *zip(*rows))
    return items.count(target, queue)
