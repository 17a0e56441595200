"""Publishing: read and check with no lock held, then insert and trim in one transaction."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.config.settings import Config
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
from tundish.inbox.subscribers import Subscriber
from tundish.intake import reader_for
from tundish.store import dedupe, items
from tundish.store.engine import Engine
from tundish.store.items import Entry, Envelope
from tundish.store.retention import stated_limits

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0


class Publishing(Part):
    def publish(
        self,
        queue: str,
        payload: object,
        key: str | None = None,
        *,
        to: str | None = None,
        after: Duration | None = None,
        wake: bool = True,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
    ) -> int:
        """Publish anything that `json.dumps` takes, and return its id."""
        return self.publish_many(
            queue,
            [payload],
            key,
            to=to,
            after=after,
            wake=wake,
            dedupe=dedupe,
            if_changed=if_changed,
            expect_every=expect_every,
        )[0]

    def publish_many(
        self,
        queue: str,
        payloads: Iterable[object],
        key: str | Callable[[Any], str | None] | None = None,
        *,
        to: str | Callable[[Any], str | None] | None = None,
        after: Duration | None = None,
        wake: bool = True,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
    ) -> list[int]:
        """Publish all or none, and return the ids. `key` and `to` may be functions of a payload."""
        from tundish.intake.objects import serialize

        if if_changed and key is None:
            raise UsageError("if_changed needs a key")
        if isinstance(payloads, (str, bytes, dict)):
            raise UsageError(f"payloads must be a list or the like, not {type(payloads).__name__}")
        payloads = list(payloads)
        with self.pool.borrow() as db:
            publisher = Publisher(
                db, self.config, queue, after, wake, dedupe, if_changed, expect_every
            )
            keys, tos = (
                [check(given(p)) for p in payloads]
                if callable(given)
                else [check(given)] * len(payloads)
                for check, given in ((_checked, key), (publisher.address, to))
            )
            entries: list[Any] = list(zip(keys, serialize(payloads), tos))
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
        to: str | None = None,
        to_from: str | None = None,
        after: Duration | None = None,
        wake: bool = True,
        dedupe: Duration | None = None,
        if_changed: bool = False,
        expect_every: Duration | None = None,
        keep_going: Callable[[TundishError], object] | None = None,
        stalled: Callable[[DatabaseError], object] | None = None,
        garbled: Callable[[int], object] | None = None,
        unheard: Callable[[str], object] | None = None,
    ) -> None:
        """Publish bytes as the command does. `committed` is given the ids of each commit.

        `keep_going` is given each bad value's error, in place of its being raised. With `each`,
        an iterator is a stream, which outlasts locks and outages: `stalled` is given the error
        before every new try, and may raise it to give up. `garbled` is given the number of the
        first line of `text` in which a bad byte became U+FFFD. `unheard` is given, once, each
        addressee that has no subscription on the queue.
        """
        if _checked(key) is not None and key_from is not None:
            raise UsageError("--key and --key-from cannot be used together")
        if to is not None and to_from is not None:
            raise UsageError("--to and --to-from cannot be used together")
        if if_changed and key is None and key_from is None:
            raise UsageError("--if-changed needs --key or --key-from")
        if keep_going is not None and not each:
            raise UsageError("--keep-going needs --each")
        with self.pool.borrow() as db:
            publisher = Publisher(
                db, self.config, queue, after, wake, dedupe, if_changed, expect_every
            )
            publisher.stalled, publisher.unheard = stalled, unheard
            addressee = publisher.address(to)
            is_stream = each and hasattr(chunks, "__next__")
            commit = publisher.commit_patiently if is_stream else publisher.commit
            batcher = Batcher(commit, committed, db.stopwatch)
            if jq is None and key_from is None and to_from is None:
                for payloads in reader_for(each, text, keep_going, bool(key), garbled).read(chunks):
                    batcher.take((key, payload, addressee) for payload in payloads)
            else:
                from tundish.inbox.transforms import Shaper

                shaper = Shaper(jq, batcher, keep_going)
                shaper.label("--key-from", key_from, key, _checked)
                shaper.label("--to-from", to_from, addressee, publisher.address)
                shaper.publish(chunks, each, text, bool(key), garbled)


class Publisher:
    """One run's way of publishing to one queue."""

    stalled: Callable[[DatabaseError], object] | None = None
    unheard: Callable[[str], object] | None = None

    def __init__(
        self,
        db: Engine,
        config: Config,
        queue: str,
        after: Duration | None,
        wake: bool,
        dedupe: Duration | None,
        if_changed: bool,
        expect_every: Duration | None,
    ) -> None:
        if values.check_queue(queue) in values.OWN_QUEUES:
            raise UsageError(f"the queue {queue} is tundish's own; for a message, use tundish send")
        self.db, self.queue, self._config = db, queue, config
        self._envelope = Envelope(check_delay(db, config, queue, after), wake)
        self._expect_every = _seconds("--expect-every", expect_every)
        self._repeats = None
        if dedupe is not None or if_changed:
            self._repeats = Repeats(_seconds("--dedupe", dedupe), if_changed)
        self._agents: dict[str, Subscriber] = {}  # by how they were written, and by name
        self._told: set[str] = set()
        self.ids_in_commit: Sequence[int] = []  # for finding out afterwards whether it happened

    def address(self, agent: str | Subscriber | None) -> str:
        """The subscriber that is meant, as an entry has it."""
        if agent is None:
            return ""
        if (written := repr(agent)) not in self._agents:
            from tundish.inbox.names import find_agent

            found = find_agent(self.db, agent)
            self._agents[written] = self._agents[found.name] = found
        return self._agents[written].name

    def commit(self, entries: Sequence[Entry]) -> Sequence[int]:
        """One transaction, for input that held a value. Expressions may have left no entry."""
        db, queue = self.db, self.queue
        if not entries and self._expect_every is None:
            return []
        unheard: list[str] = []
        with db.write(create=True):
            db.lock_queue(queue)
            if self._agents:
                from tundish.inbox.bindings import prepare_addressees

                addressees = [self._agents[to] for to in {to for _, _, to in entries} if to]
                unheard = prepare_addressees(db, queue, addressees)
            ids, sweep = append(db, self._config, queue, entries, self._envelope, self._repeats)
            if self._expect_every is not None:
                from tundish.store import health

                health.renew_promise(db, queue, self._expect_every)
            self.ids_in_commit = ids
        for name in sorted({*unheard} - self._told):
            self._told.add(name)
            if self.unheard is not None:
                self.unheard(name)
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
        item_id, (key, payload, _) = max(zip(self.ids_in_commit, entries), key=lambda pair: pair[0])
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
    config: Config,
    queue: str,
    entries: Sequence[Entry],
    envelope: Envelope,
    repeats: Repeats | None = None,
) -> tuple[Sequence[int], Callable[[], None]]:
    """Add to a queue that is locked. Returns an id for each entry, and the sweep to call later."""
    trimmer = Trimmer(db, queue, config)

    def insert(fresh: Sequence[Entry]) -> Sequence[int]:
        ids = db.later_ids(len(fresh))() if fresh else []
        if fresh:
            has_keys = items.add(db, queue, ids, fresh, envelope)
            if has_keys:
                dedupe.forget_last_payloads(db, queue, ids[0], ids[-1])
            db.announce(queue)
        trimmer.trim(len(ids), db.now())
        return ids

    ids = insert(entries) if repeats is None else repeats.skip(db, queue, entries, insert)
    return ids, trimmer.sweep


def check_delay(db: Engine, config: Config, queue: str, after: Duration | None) -> int | None:
    seconds = _seconds("--after", after)
    if seconds is None:
        return None
    limits = config.retention(queue)
    if db.needs_locks and queue not in config.queues:
        with db.read():
            limits = stated_limits(db, queue)() or limits
    if seconds > values.LONGEST_DELAY:
        raise UsageError("--after can be at most 7d")
    if limits.max_age is not None and seconds > limits.max_age:
        most = values.spell_duration(limits.max_age, 4)
        raise UsageError(f"--after can be at most the queue's max_age, which is {most}")
    return seconds


def _checked(key: object) -> str | None:
    return None if key is None else values.check_key(key)


def _seconds(flag: str, duration: Duration | None) -> int | None:
    return None if duration is None else values.parse_duration(flag, duration)
