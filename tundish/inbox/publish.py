"""Publishing: read and check with no lock held, then insert and trim in one transaction."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.config.settings import Retention
from tundish.errors import (
    CommitUnknownError,
    DatabaseError,
    LockedError,
    TundishError,
    UnreachableError,
    UsageError,
)
from tundish.hints import Any, Callable, Duration, Iterable, Sequence
from tundish.inbox.dedupe import Repeats
from tundish.inbox.part import Part
from tundish.inbox.retention import Trimmer
from tundish.inbox.streams import Batcher
from tundish.intake import reader_for
from tundish.store import dedupe, items
from tundish.store.engine import Engine
from tundish.store.items import Entry

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0


class Publishing(Part):
    def publish(
        self,
        queue: str,
        payload: object,
        key: str | None = None,
        *,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
    ) -> int:
        """Publish anything that `json.dumps` takes, and return its id."""
        return self.publish_many(
            queue, [payload], key, dedupe=dedupe, if_changed=if_changed, expect_every=expect_every
        )[0]

    def publish_many(
        self,
        queue: str,
        payloads: Iterable[object],
        key: str | Callable[[Any], str | None] | None = None,
        *,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
    ) -> list[int]:
        """Publish all or none, and return their ids. `key` may be a function of the payload."""
        from tundish.intake.objects import serialize

        retention = self.config.retention(values.check_queue(queue))
        if if_changed and key is None:
            raise UsageError("if_changed needs a key")
        if isinstance(payloads, (str, bytes, dict)):
            raise UsageError(f"payloads must be a list or the like, not {type(payloads).__name__}")
        payloads = list(payloads)
        if callable(key):
            keys = [_checked(key(payload)) for payload in payloads]
        else:
            keys = [_checked(key)] * len(payloads)
        entries = list(zip(keys, serialize(payloads)))
        with self.pool.borrow() as db:
            publisher = Publisher(db, queue, retention, dedupe, if_changed, expect_every)
            return list(publisher.commit(entries)) if entries else []

    def publish_input(
        self,
        queue: str,
        chunks: Iterable[bytes],
        committed: Callable[[list[int]], object],
        *,
        each: bool = False,
        text: bool = False,
        jq: str | None = None,
        key: str | None = None,
        key_from: str | None = None,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
        keep_going: Callable[[TundishError], object] | None = None,
        stalled: Callable[[DatabaseError], object] | None = None,
        garbled: Callable[[int], object] | None = None,
    ) -> None:
        """Publish bytes as the command does. `committed` is given the ids of each commit.

        `keep_going` is given each bad value's error, in place of its being raised. With `each`,
        an iterator is a stream, which outlasts locks and outages: `stalled` is given the error
        before every new try, and may raise it to give up. `garbled` is given the number of the
        first line of `text` in which a bad byte became U+FFFD.
        """

        retention = self.config.retention(values.check_queue(queue))
        if _checked(key) is not None and key_from is not None:
            raise UsageError("--key and --key-from cannot be used together")
        if if_changed and key is None and key_from is None:
            raise UsageError("--if-changed needs --key or --key-from")
        if keep_going is not None and not each:
            raise UsageError("--keep-going needs --each")
        with self.pool.borrow() as db:
            publisher = Publisher(db, queue, retention, dedupe, if_changed, expect_every)
            publisher.stalled = stalled
            is_stream = each and hasattr(chunks, "__next__")
            commit = publisher.commit_patiently if is_stream else publisher.commit
            batcher = Batcher(commit, committed, db.stopwatch)
            if jq is None and key_from is None:
                for payloads in reader_for(each, text, keep_going, bool(key), garbled).read(chunks):
                    batcher.take((key, payload) for payload in payloads)
            else:
                from tundish.inbox.transforms import Shaper

                Shaper(jq, key, key_from, batcher, keep_going).publish(chunks, each, text, garbled)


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
        self.stalled: Callable[[DatabaseError], object] | None = None
        self._repeats = None
        if dedupe is not None or if_changed:
            self._repeats = Repeats(_seconds("--dedupe", dedupe), if_changed)
        self.ids_in_commit: Sequence[int] = []  # for finding out afterwards whether it happened

    def commit(self, entries: Sequence[Entry]) -> Sequence[int]:
        """One transaction, for input that held a value. Expressions may have left no entry."""
        if not entries and self._expect_every is None:
            return []
        with self.db.write(create=True):
            ids, sweep = append(self.db, self.queue, self._retention, entries, self._repeats)
            if self._expect_every is not None:
                from tundish.store import health

                health.renew_promise(self.db, self.queue, self._expect_every)
            self.ids_in_commit = ids
        sweep()
        return ids

    def commit_patiently(self, entries: Sequence[Entry]) -> Sequence[int]:
        """For a stream, which outlasts locks and outages. Its input waits in the pipe."""
        pause, is_in_doubt = _FIRST_PAUSE, False
        while True:
            try:
                if is_in_doubt and self._was_committed(entries):
                    return self.ids_in_commit
                is_in_doubt = False
                return self.commit(entries)
            except (LockedError, UnreachableError, CommitUnknownError) as error:
                is_in_doubt |= isinstance(error, CommitUnknownError)
                if self.stalled is not None:
                    self.stalled(error)
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _was_committed(self, entries: Sequence[Entry]) -> bool:
        """If retention was quicker than this look, the batch is published twice, never lost."""
        if not entries:
            return False
        db = self.db
        item_id, (key, payload) = max(zip(self.ids_in_commit, entries), key=lambda pair: pair[0])
        with db.write():
            db.lock_queue(self.queue)  # The lost connection may still be committing.
            item = items.get(db, item_id)
        # A server that crashed can give an id that was never committed to somebody else.
        return item is not None and (item.queue, item.key, item.payload_json) == (
            self.queue,
            key,
            payload,
        )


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


def _checked(key: object) -> str | None:
    return None if key is None else values.check_key(key)


def _seconds(flag: str, duration: Duration | None) -> int | None:
    return None if duration is None else values.parse_duration(flag, duration)
