"""Keeping a stream alive while its database is locked or away. Its input waits in the pipe."""

from __future__ import annotations

import time

from tundish.errors import CommitUnknownError, DatabaseError, LockedError, UnreachableError
from tundish.hints import Callable, Sequence
from tundish.store import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.appending import Entry
    from tundish.inbox.publish import Publisher

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2.0


def commit_patiently(
    publisher: Publisher,
    stalled: Callable[[DatabaseError], object] | None,
    entries: Sequence[Entry],
) -> Sequence[int]:
    pause, is_in_doubt = _FIRST_PAUSE, False
    while True:
        try:
            if is_in_doubt and _was_committed(publisher, entries):
                return publisher.ids_in_commit
            is_in_doubt = False
            return publisher.commit(entries)
        except (LockedError, UnreachableError, CommitUnknownError) as error:
            is_in_doubt |= isinstance(error, CommitUnknownError)
            if stalled is not None:
                stalled(error)
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)


def _was_committed(publisher: Publisher, entries: Sequence[Entry]) -> bool:
    """If retention has been quicker than this look, the batch is published twice, never lost."""
    if not entries:
        return False
    db = publisher.db
    item_id, (key, payload) = max(zip(publisher.ids_in_commit, entries), key=lambda pair: pair[0])
    with db.write():
        db.lock_queue(publisher.queue)  # The lost connection may still be committing.
        item = items.get(db, item_id)
    # A server that crashed can give an id that was never committed to somebody else.
    return item is not None and (item.queue, item.key, item.payload_json) == (
        publisher.queue,
        key,
        payload,
    )
