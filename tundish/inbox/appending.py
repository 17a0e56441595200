"""Adding items to a queue and trimming it, inside a write that the caller has opened."""

from __future__ import annotations

from tundish.config.settings import Retention
from tundish.hints import Callable, Sequence
from tundish.inbox.retention import Trimmer
from tundish.store import dedupe, items
from tundish.store.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.dedupe import Repeats

    Entry = tuple[str | None, str]  # a checked key, and a payload as compact JSON


def append(
    db: Engine,
    queue: str,
    retention: Retention,
    entries: Sequence[Entry],
    repeats: Repeats | None = None,
) -> tuple[Sequence[int], Callable[[], None]]:
    """Returns an id for each entry, and the sweep to call after the commit."""
    db.lock_queue(queue)
    trimmer = Trimmer(db, queue, retention)

    def insert(fresh: Sequence[Entry]) -> Sequence[int]:
        ids = _insert(db, queue, fresh) if fresh else []
        trimmer.trim(len(ids), db.now())
        return ids

    ids = insert(entries) if repeats is None else repeats.skip(db, queue, entries, insert)
    return ids, trimmer.sweep


def _insert(db: Engine, queue: str, entries: Sequence[Entry]) -> Sequence[int]:
    ids = db.later_ids(len(entries))()
    keys, payloads = zip(*entries)
    items.add(db, queue, ids, keys, [db.now()] * len(ids), payloads)
    if any(keys):
        dedupe.forget_last_payloads(db, queue, ids[0], ids[-1])
    db.announce(queue)
    return ids
