from __future__ import annotations

from tundish.config import values
from tundish.errors import DatabaseError, TundishError, UsageError
from tundish.hints import Any, Callable, Duration, Iterable
from tundish.inbox.part import Base


class Publishing(Base):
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
        from tundish.inbox.publish import Publisher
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
    ) -> None:
        """Publish bytes as the command does. `committed` is given the ids of each commit.

        `keep_going` is given each bad value's error, in place of its being raised. With `each`,
        an iterator is a stream, which outlasts locks and outages: `stalled` is given the error
        before every new try, and may raise it to give up.
        """
        from tundish.inbox.publish import Batcher, Publisher
        from tundish.intake import reader_for

        retention = self.config.retention(values.check_queue(queue))
        if _checked(key) is not None and key_from is not None:
            raise UsageError("--key and --key-from cannot be used together")
        if if_changed and key is None and key_from is None:
            raise UsageError("--if-changed needs --key or --key-from")
        if keep_going is not None and not each:
            raise UsageError("--keep-going needs --each")
        with self.pool.borrow() as db:
            publisher = Publisher(db, queue, retention, dedupe, if_changed, expect_every)
            if each and hasattr(chunks, "__next__"):
                from tundish.inbox.streams import commit_patiently

                batcher = Batcher(
                    lambda batch: commit_patiently(publisher, stalled, batch),
                    committed,
                    db.stopwatch,
                )
            else:
                batcher = Batcher(publisher.commit, committed, db.stopwatch)
            if jq is None and key_from is None:
                for payloads in reader_for(each, text, keep_going).read(chunks):
                    batcher.take((key, payload) for payload in payloads)
            else:
                from tundish.inbox.transforms import Shaper

                Shaper(jq, key, key_from, batcher, keep_going).publish(chunks, each, text)


def _checked(key: object) -> str | None:
    return None if key is None else values.check_key(key)
