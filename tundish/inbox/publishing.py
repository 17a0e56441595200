"""Publishing: read and check with no lock held, then insert and trim in one transaction."""

from __future__ import annotations

import time
from itertools import repeat

from tundish.config import values
from tundish.errors import InputError, UsageError
from tundish.inbox.retention import trim
from tundish.store import dedupe as dedupe_memory
from tundish.store import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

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
        self._dedupe = None if dedupe is None else values.parse_duration("--dedupe", dedupe)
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
        fingerprints = [] if self._dedupe is None else [_fingerprint(*entry) for entry in batch]
        with db.write(create=True):
            db.lock_queue(queue)
            now = db.now()
            if self._dedupe is None:
                ids = self._insert(batch, now)
            else:
                ids = self._insert_unseen(batch, fingerprints, self._dedupe, now)
            dedupe_memory.forget_lapsed(db, queue, now, most=len(batch) + _SPARE_CLEANING)
            trim(db, queue, self._retention, now)
        self._committed(list(ids))

    def _insert(self, batch: list[tuple[str | None, str]], now: int) -> Sequence[int]:
        if not batch:
            return []
        keys, payloads = zip(*batch)
        ids = self._db.take_ids(len(batch))
        items.add(self._db, self._queue, ids, keys, [now] * len(batch), payloads)
        self._db.announce(self._queue)
        return ids

    def _insert_unseen(
        self, batch: list[tuple[str | None, str]], fingerprints: list[str], seconds: int, now: int
    ) -> list[int]:
        ids = dedupe_memory.recall(self._db, self._queue, fingerprints, since=now - seconds)
        unseen: dict[str, tuple[str | None, str]] = {}
        for fingerprint, entry in zip(fingerprints, batch):
            if fingerprint not in ids:
                unseen.setdefault(fingerprint, entry)
        ids.update(zip(unseen, self._insert(list(unseen.values()), now)))
        dedupe_memory.record(self._db, self._queue, ids, now, until=now + seconds)
        return [ids[fingerprint] for fingerprint in fingerprints]


def _fingerprint(key: str | None, payload: str) -> str:
    from hashlib import sha256

    return sha256((f"payload:{payload}" if key is None else f"key:{key}").encode()).hexdigest()
