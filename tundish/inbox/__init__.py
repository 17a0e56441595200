"""The Python API, of which the CLI is the first caller.

This package is the only one that opens transactions. Each method imports the module that does its
work, so that a command pays to load only what it uses.
"""

from __future__ import annotations

import _thread
import posix

from tundish.config import settings as configuration
from tundish.config import values
from tundish.errors import UsageError
from tundish.store.engines.pool import Pool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from os import PathLike

    from tundish.deadline import Deadline
    from tundish.records import Delivery, Item, Lease, Status, Subscribed

    Duration = int | str  # seconds, or text such as "10m"

DEFAULT_LIST_LIMIT = 50
_preloading = _thread.allocate_lock()


class Inbox:
    """An inbox, found as the CLI finds it. Threads may share one."""

    def __init__(
        self,
        database: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        """`database` and `config` are `--db` and `--config`. `clock` is for tests."""
        if __spec__ and not hasattr(__spec__.loader, "exec_module"):
            with _preloading:
                import tundish.inbox.preload  # noqa: F401
        self.config = configuration.load(
            None if config is None else posix.fspath(config),
            None if database is None else posix.fspath(database),
        )
        self._pool = Pool(self.config.database, clock)

    def __enter__(self) -> Inbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def publish(
        self, queue: str, payload: object, key: str | None = None, *, dedupe: Duration | None = None
    ) -> int:
        """Publish anything that `json.dumps` takes, and return its id."""
        from tundish.inbox.publishing import serialize

        ids: list[int] = []
        self.publish_input(queue, [serialize(payload)], ids.extend, key=key, dedupe=dedupe)
        return ids[0]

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
    ) -> None:
        """Publish bytes as the command does. `committed` is given the ids of each commit."""
        from tundish.inbox.publishing import Publisher, reader_for

        retention = self.config.retention(values.check_queue(queue))
        with self._pool.borrow() as db:
            publisher = Publisher(db, queue, retention, dedupe, committed)
            publisher.publish(reader_for(each, text), chunks, jq, key, key_from)

    def subscribe(
        self,
        name: str,
        subscriber: str,
        queue: str | None = None,
        *,
        filter: str | None = None,
        select: str | None = None,
        limit: int | None = None,
        consume: str | None = None,
        share: str | None = None,
        every: Duration | None = None,
        template: str | None = None,
        lease: Duration | None = None,
        max_attempts: int | None = None,
        start: str | None = None,
        max_held: int | None = None,
    ) -> Subscribed:
        """Bind a subscriber. With a queue, first create the subscription or replace its rules."""
        from tundish.inbox.subscribing import subscribe

        rules: dict[str, object] = {
            "filter": filter,
            "select": select,
            "limit": limit,
            "consume": consume,
            "share": share,
            "every": every,
            "template": template,
            "lease": lease,
            "max_attempts": max_attempts,
            "start": start,
            "max_held": max_held,
        }
        with self._pool.borrow() as db:
            return subscribe(db, name, subscriber, queue, rules)

    def unsubscribe(self, name: str, subscriber: str) -> None:
        from tundish.inbox.subscribing import unsubscribe

        with self._pool.borrow() as db:
            unsubscribe(db, name, subscriber)

    def delete(self, name: str, *, force: bool = False) -> None:
        from tundish.inbox.subscribing import delete

        with self._pool.borrow() as db:
            delete(db, name, force)

    def pull(
        self,
        name: str | None,
        subscriber: str,
        *,
        max_bytes: int | None = None,
        json: bool = False,
        peek: bool = False,
        wait: Duration | None = None,
        only_items: bool = False,
        emit: Callable[[Delivery], object] | None = None,
        deadline: Deadline | None = None,
    ) -> Delivery:
        """Pull one subscription, or with None all that are due.

        `emit` is given a delivery before its commit; if it raises, nothing is consumed. With
        `only_items`, counts are held back until there is an item to go with them.
        """
        from tundish.inbox.pulling import Pull

        if json and max_bytes is not None:
            raise UsageError("--json prints whole items, so it cannot be used with --max-bytes")
        pull = Pull(name, subscriber, max_bytes, json, deadline)
        seconds = None if wait is None else values.parse_duration("--wait", wait)
        with self._pool.borrow() as db:
            if seconds is None:
                return pull.attempt(db, emit, peek, only_items)
            from tundish.inbox.waiting import wait_to_pull

            return wait_to_pull(db, pull, lambda: pull.attempt(db, emit, peek, only_items), seconds)

    def is_idle(self, subscriber: str, deadline: Deadline | None = None) -> bool:
        """True only if a due pull would print nothing. It reads, and evaluates no expression."""
        from tundish.inbox.pulling import Pull

        with self._pool.borrow() as db:
            return not Pull(None, subscriber, None, False, deadline).look(db)

    def wait_for_news(
        self, subscriber: str, keep_waiting: Callable[[], bool], max_bytes: int | None = None
    ) -> bool:
        """Wait until a due pull would deliver an item or attempt that no such wait has yet found.

        It consumes nothing, and returns False once `keep_waiting` does.
        """
        from tundish.inbox.pulling import Pull
        from tundish.inbox.waiting import wait_for_news

        with self._pool.borrow() as db:
            return wait_for_news(db, Pull(None, subscriber, max_bytes, False, None), keep_waiting)

    def ack(self, item_id: int, subscriber: str, subscription: str | None = None) -> None:
        from tundish.inbox.leasing import ack

        with self._pool.borrow() as db:
            ack(db, item_id, subscriber, subscription)

    def release(self, item_id: int, subscriber: str, subscription: str | None = None) -> None:
        from tundish.inbox.leasing import release

        with self._pool.borrow() as db:
            release(db, item_id, subscriber, subscription)

    def extend(
        self,
        item_id: int,
        subscriber: str,
        subscription: str | None = None,
        duration: Duration | None = None,
    ) -> int:
        """Returns the time until which the lease now lasts."""
        from tundish.inbox.leasing import extend

        with self._pool.borrow() as db:
            return extend(db, item_id, subscriber, subscription, duration)

    def retry(self, name: str, item_ids: Iterable[int] | None = None) -> list[int]:
        """Offer these parked items again, or all of them, and return their ids."""
        from tundish.inbox.leasing import retry

        with self._pool.borrow() as db:
            return retry(db, name, item_ids)

    def leases(self, name: str | None = None) -> list[Lease]:
        from tundish.inbox.reading import list_leases

        with self._pool.borrow() as db:
            return list_leases(db, name)

    def show(self, item_id: int) -> Item:
        from tundish.inbox.reading import show

        with self._pool.borrow() as db:
            return show(db, item_id)

    def queues(self) -> dict[str, int]:
        """How many items each queue holds."""
        from tundish.inbox.reading import count_queues

        with self._pool.borrow() as db:
            return count_queues(db)

    def items(
        self,
        queue: str,
        *,
        unacked: bool = False,
        subscription: str | None = None,
        limit: int = DEFAULT_LIST_LIMIT,
    ) -> Iterator[Item]:
        """The newest `limit` items, oldest first; -1 gives all. They are read as they are taken."""
        from tundish.inbox.reading import list_items

        return list_items(self._pool, queue, unacked, subscription, limit)

    def status(self) -> list[Status]:
        from tundish.inbox.reading import status

        with self._pool.borrow() as db:
            return status(db)

    def check(self) -> list[str]:
        """What is wrong with the subscriptions' rules and expressions."""
        from tundish.inbox.subscribing import check

        with self._pool.borrow() as db:
            return check(db)

    def inspect(self) -> str:
        """Describe the database, after looking it over for damage."""
        with self._pool.borrow() as db, db.read():
            return db.inspect()

    def purge(self, queue: str, older_than: Duration | None = None) -> int:
        """Remove a queue's items, and return how many there were."""
        from tundish.inbox.retention import purge

        with self._pool.borrow() as db:
            return purge(db, queue, older_than)

    def copy_to(self, database: str | PathLike[str]) -> int:
        """Copy the whole inbox into an empty database, and return the number of items."""
        from tundish.inbox.copying import copy

        with self._pool.borrow() as db:
            return copy(db, posix.fspath(database))
