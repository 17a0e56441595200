"""Publishing: read and check with no lock held, then insert and trim in one transaction."""

from __future__ import annotations

import time
from itertools import repeat

from tundish.config import values
from tundish.errors import InputError, UsageError
from tundish.inbox.appending import append

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tundish.config.settings import Retention
    from tundish.intake.reader import Reader
    from tundish.store.engines.base import Engine

# An item is to be visible within 100 ms, and a batch's size is all the memory that a stream needs.
_BATCH_SECONDS = 0.03
_BATCH_ITEMS = 5000
_BATCH_CHARACTERS = 4 << 20
_SPARE_CLEANING = 1000


def serialize(payload: object) -> bytes:
    import json

    try:
        text = json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    except RecursionError:
        limit = values.MAX_NESTING
        raise InputError(f"the payload is nested deeper than the limit of {limit}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the payload is not JSON: {error}") from None
    # A lone surrogate becomes its escape, which the reader mends.
    return text.encode(errors="backslashreplace")


def reader_for(each: bool, text: bool) -> Reader:
    if text:
        from tundish.intake.text_reader import TextReader

        return TextReader(each)
    from tundish.intake.json_reader import JsonReader

    return JsonReader(each)


class Publisher:
    """Gathers items into batches, and commits each."""

    def __init__(
        self,
        db: Engine,
        queue: str,
        retention: Retention,
        dedupe: int | str | None,
        committed: Callable[[list[int]], object],
    ) -> None:
        self._db = db
        self._queue = queue
        self._retention = retention
        self._repeats = None
        if dedupe is not None:
            from tundish.inbox.repeats import Repeats

            self._repeats = Repeats(values.parse_duration("--dedupe", dedupe), False)
        self._committed = committed
        self._batch: list[tuple[str | None, str]] = []  # keys and payloads

    def publish(
        self,
        reader: Reader,
        chunks: Iterable[bytes],
        jq: str | None,
        key: str | None,
        key_from: str | None,
    ) -> None:
        if key is not None:
            values.check_key(key)
            if key_from is not None:
                raise UsageError("--key and --key-from cannot be used together")
        if jq is None and key_from is None:
            self._drain(zip(repeat(key), payloads) for payloads in reader.read(chunks))
            return
        from tundish.inbox.shaping import Shaper

        with Shaper(jq, key, key_from, when_slow=self._commit) as shaper:
            self._drain(shaper.shape(payloads, reader.line) for payloads in reader.read(chunks))

    def _drain(self, arrivals: Iterable[Iterable[tuple[str | None, str]]]) -> None:
        """Commit all that each read brought, before the next read can wait for input."""
        for entries in arrivals:
            try:
                self._gather(entries)
            finally:
                self._commit()

    def _gather(self, entries: Iterable[tuple[str | None, str]]) -> None:
        batch, size = self._batch, 0
        commit_at = time.monotonic() + _BATCH_SECONDS
        for entry in entries:
            batch.append(entry)
            size += len(entry[1])
            if (
                len(batch) >= _BATCH_ITEMS
                or size > _BATCH_CHARACTERS
                or time.monotonic() > commit_at
            ):
                self._commit()
                size, commit_at = 0, time.monotonic() + _BATCH_SECONDS

    def _commit(self) -> None:
        db, queue = self._db, self._queue
        batch = self._batch[:]
        if not batch:
            return
        self._batch.clear()
        with db.write(create=True):
            ids, sweep = append(db, queue, self._retention, batch, self._repeats)
        self._committed(list(ids))
        sweep()
