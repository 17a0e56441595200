"""A poller's side of the inbox: whom it serves, what it knew, and publishing what has changed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tundish.config import values
from tundish.inbox.part import Part
from tundish.inbox.publish import append
from tundish.inbox.subscribers import Subscriber
from tundish.intake.objects import serialize
from tundish.rules import Rules
from tundish.store import health, places, source_states, subscriptions

# Longer than an `--auto` subscriber lasts, so that one who returns is not told everything again.
_STATE_SECONDS = 30 * 86400


class Update(NamedTuple):
    subject: str
    revision: int  # of the state that the poll began from
    state: str
    items: Mapping[str, object]  # payloads by key


class Feed:
    def __init__(self, inbox: Part, queue: str) -> None:
        self.queue = values.check_queue(queue)
        self._pool = inbox.pool
        self._retention = inbox.config.retention(queue)

    def offer_subscription(self, rules: Rules) -> None:
        """Make a subscription with the queue's name, unless there is one."""
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            db.lock_subscriptions([self.queue])
            if subscriptions.get(db, self.queue) is None:
                subscriptions.save(db, self.queue, rules)
                db.announce(None)

    def see(self, who: Subscriber) -> None:
        with self._pool.borrow() as db, db.write(create=True):
            places.record(db, who.name, who.host, who.repo, who.branch, db.now())

    def readers(self, seen_within: int) -> list[tuple[str, str, str, str]]:
        """The name, host, repository and branch of each `@here` subscriber that has them all."""
        with self._pool.borrow() as db, db.read():
            return sorted(source_states.branches_seen_since(db, db.now() - seen_within))

    def states(self, subjects: Iterable[str]) -> dict[str, tuple[int, str | None]]:
        with self._pool.borrow() as db, db.read():
            return source_states.get(db, self.queue, subjects)

    def retained(self, keys: Iterable[str]) -> set[str]:
        with self._pool.borrow() as db, db.read():
            return source_states.retained_keys(db, self.queue, keys)

    def latest_payloads(self, key_prefix: str) -> dict[str, str]:
        with self._pool.borrow() as db, db.read():
            return source_states.latest_payloads(db, self.queue, key_prefix)

    def commit(self, updates: Sequence[Update]) -> tuple[list[tuple[int, str]], set[str]]:
        """Store each state with its items, if it is still at the revision that its poll began from.

        Returns the ids and keys of the items, and the subjects of which another poller has
        meanwhile stored something else. The revision rises even when there is no news: what a
        slower poller saw may have come and gone unseen by this one.
        """
        entries = {
            update.subject: list(zip(update.items, serialize([*update.items.values()])))
            for update in updates
        }
        with self._pool.borrow() as db:
            with db.write(create=True):
                db.lock_queue(self.queue)
                stored = source_states.get(db, self.queue, entries)
                standing = [u for u in updates if stored[u.subject][0] == u.revision]
                news = [entry for update in standing for entry in entries[update.subject]]
                ids, sweep = append(db, self.queue, self._retention, news)
                states = [(u.subject, u.revision + 1, u.state) for u in standing]
                source_states.save(db, self.queue, states, db.now() + _STATE_SECONDS)
            sweep()
        disputed = {u.subject for u in updates if stored[u.subject][1] != u.state}
        published = [(item_id, key) for item_id, (key, _) in zip(ids, news)]
        return published, disputed - {update.subject for update in standing}

    def promise(self, seconds: int) -> None:
        """As `publish --expect-every` does."""
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            health.renew_promise(db, self.queue, min(seconds, values.MAX_SECONDS))
