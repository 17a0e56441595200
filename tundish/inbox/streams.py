"""Gathering the entries of a stream into batches."""

from __future__ import annotations

from tundish.hints import Callable, Iterable, Sequence, Stopwatch
from tundish.store.items import Entry

# An item is to be visible within 100 ms, and a batch's size is all the memory that a stream needs.
_BATCH_SECONDS = 0.03
_BATCH_ITEMS = 5000
_BATCH_CHARACTERS = 4 << 20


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
