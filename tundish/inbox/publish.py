"""Publishing: read and check with no lock held, then insert and trim in one transaction."""

from __future__ import annotations

from tundish.config import values
from tundish.config.settings import Retention
from tundish.hints import Callable, Duration, Iterable, Sequence, Stopwatch
from tundish.inbox.appending import append
from tundish.store.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.appending import Entry

# An item is to be visible within 100 ms, and a batch's size is all the memory that a stream needs.
_BATCH_SECONDS = 0.03
_BATCH_ITEMS = 5000
_BATCH_CHARACTERS = 4 << 20


class Publisher:
    """One run's way of publishing to one queue."""

    def __init__(
        self,
        db: Engine,
        queue: str,
        retention: Retention,
        dedupe: Duration | None,
        if_changed: bool,
        expect_every: Duration | None,
    ) -> None:
        self.db = db
        self.queue = queue
        self._retention = retention
        self._expect_every = _seconds("--expect-every", expect_every)
        self._repeats = None
        if dedupe is not None or if_changed:
            from tundish.inbox.dedupe import Repeats

            self._repeats = Repeats(_seconds("--dedupe", dedupe), if_changed)
        self.ids_in_commit: Sequence[int] = []  # for finding out afterwards whether it happened

    def commit(self, entries: Sequence[Entry]) -> Sequence[int]:
        """One transaction, for input that held a value. Expressions may have left no entry."""
        if not entries and self._expect_every is None:
            return []
        with self.db.write(create=True):
            ids, sweep = append(self.db, self.queue, self._retention, entries, self._repeats)
            if self._expect_every is not None:
                from tundish.store import expectations

                expectations.renew(self.db, self.queue, self._expect_every)
            self.ids_in_commit = ids
        sweep()
        return ids


class Batcher:
    """Gathers entries, and commits them in batches."""

    def __init__(
        self,
        commit: Callable[[Sequence[Entry]], Sequence[int]],
        committed: Callable[[list[int]], object],
        stopwatch: Stopwatch,
    ) -> None:
        self._commit = commit
        self._committed = committed
        self._stopwatch = stopwatch
        self._batch: list[Entry] = []
        self._has_read = False  # a value, since the last commit

    def take(self, entries: Iterable[Entry], has_read: bool = False) -> None:
        """Commit all that one read brought, even up to a fault, since the next read may wait."""
        self._has_read = has_read
        batch, size = self._batch, 0
        commit_at = self._stopwatch() + _BATCH_SECONDS
        try:
            for entry in entries:
                batch.append(entry)
                size += len(entry[1])
                if (
                    len(batch) >= _BATCH_ITEMS
                    or size > _BATCH_CHARACTERS
                    or self._stopwatch() > commit_at
                ):
                    self.flush()
                    size, commit_at = 0, self._stopwatch() + _BATCH_SECONDS
        finally:
            self.flush()

    def flush(self) -> None:
        batch, has_read = self._batch[:], self._has_read
        self._batch.clear()
        self._has_read = False
        if (batch or has_read) and (ids := self._commit(batch)):
            self._committed(list(ids))


def _seconds(flag: str, duration: Duration | None) -> int | None:
    return None if duration is None else values.parse_duration(flag, duration)
