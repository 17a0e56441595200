"""An inbox in memory, written for the reader and not for speed. It shares no code with tundish."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Optional

from model.expressions import FILTERS, FailedError


class RefusedError(Exception):
    """Its arguments are the exit code and, for a conflict, the line that is printed."""


def require(condition):
    if not condition:
        raise RefusedError(2)


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


@dataclass
class Rules:
    queue: str
    filter: Optional[str] = None
    select: str = "since-last-read"
    limit: Optional[int] = None
    consume: str = "on-read"
    share: str = "all"
    every: Optional[int] = None
    template: Optional[str] = None
    lease: int = 600
    max_attempts: int = 3
    start: str = "all"
    max_held: Optional[int] = None
    priority: int = 0
    expire: Optional[int] = None

    def verdict(self, item):
        """True, False, or None for a filter error."""
        try:
            return self.filter is None or FILTERS[self.filter](item)
        except FailedError:
            return None


@dataclass
class Cursor:
    """Each subscriber has one under `share all`, and the subscription has one under `share one`."""

    position: int
    counts: Counter = field(default_factory=Counter)  # not yet reported
    has_failed: bool = False
    verdicts: dict = field(default_factory=dict)  # on the items that it passed undelivered


@dataclass
class Opening:
    """A delivery that waits for its receipt. With no session, any event is to repeat it."""

    session: Optional[str]
    at_start: bool
    repeats: int


@dataclass
class Reader:
    cursor: Cursor
    next_at: int = 0
    was_refused: bool = False
    shown: set = field(default_factory=set)
    open: dict = field(default_factory=dict)
    retire_at: float = float("inf")

    def see(self, now, expire):
        if expire and not now + expire < self.retire_at < float("inf"):
            self.retire_at = now + expire + expire // 10


@dataclass
class Lease:
    owner: str
    attempts: int
    until: int
    parked: bool = False  # for good, whatever the clock and the rules do next
    reported: bool = False


@dataclass
class Subscription:
    name: str
    rules: Rules
    shared: Optional[Cursor]  # under `share one`, the cursor of every reader
    readers: dict = field(default_factory=dict)
    acks: dict = field(default_factory=dict)
    leases: dict = field(default_factory=dict)
    given: Counter = field(default_factory=Counter)  # how often each subscriber got each id
    has_one_story: bool = True  # its share has never changed

    def present(self, now):
        return {name: reader for name, reader in self.readers.items() if reader.retire_at > now}

    def leave(self, subscriber):
        """What it took under `share one` stays on record, since the others did not get it."""
        if not self.shared:
            self.given = Counter({k: n for k, n in self.given.items() if k[0] != subscriber})
        return self.readers.pop(subscriber)

    def cursors(self):
        return [self.shared] if self.shared else [r.cursor for r in self.readers.values()]

    def state(self, lease, now):
        if lease.parked:
            return "parked"
        if lease.until > now:
            return "held"
        return "parked" if lease.attempts >= self.rules.max_attempts else "waiting"

    def leased(self, state, now):
        return sorted(id for id, lease in self.leases.items() if self.state(lease, now) == state)

    def park(self, now):
        for id in self.leased("parked", now):
            self.leases[id].parked = True

    def unreported(self, now):
        return sum(not self.leases[id].reported for id in self.leased("parked", now))


class Model:
    def __init__(self, limits, now):
        self.limits, self.now = limits, now
        self.items, self.last_id = {}, 0
        self.subscriptions, self.sightings, self.last_payloads = {}, {}, {}

    def ids(self, queue, after=0):
        return [id for id, item in self.items.items() if item["queue"] == queue and id > after]

    def key_of(self, id):
        return self.items[id]["key"]

    def is_replaced(self, s, id):
        key = self.key_of(id)
        later = self.ids(s.rules.queue, after=id) if s.rules.select == "latest-per-key" else []
        return bool(key) and any(self.key_of(other) == key for other in later)

    def see(self, subscriber):
        for s in self.subscriptions.values():
            if subscriber in s.readers:
                s.readers[subscriber].see(self.now, s.rules.expire)

    def confirm(self, session):
        for s in self.subscriptions.values():
            for reader in s.readers.values():
                reader.open = {id: o for id, o in reader.open.items() if o.session != session}

    def find(self, name, subscriber=None):
        require(name in self.subscriptions)
        require(subscriber is None or subscriber in self.subscriptions[name].readers)
        return self.subscriptions[name]

    def publish(self, queue, payloads, key, dedupe, if_changed):
        insert = self._insert_if_changed if if_changed else self._insert
        ids = [insert(queue, payload, key, dedupe) for payload in payloads]
        self._trim(queue, **self.limits.get(queue, {"max_items": 10_000}))
        return ids

    def _insert(self, queue, payload, key, dedupe):
        identity = (queue, key, compact(payload) if key is None else None)
        id, seen_at = self.sightings.get(identity, (None, None))
        if not (dedupe and id and self.now - seen_at < dedupe):
            id = self.last_id = self.last_id + 1
            item = {"id": id, "queue": queue, "key": key, "payload": payload}
            self.items[id] = {**item, "created_at": self.now}
            self.last_payloads.pop((queue, key), None)
        if dedupe:
            self.sightings[identity] = (id, self.now)
        return id

    def _insert_if_changed(self, queue, payload, key, _dedupe):
        """Only what was given with the flag is remembered beyond its item."""
        stored = [(i, self.items[i]["payload"]) for i in self.ids(queue) if self.key_of(i) == key]
        id, last = self.last_payloads.get((queue, key), stored[-1] if stored else (None, None))
        if payload != last:
            id = self._insert(queue, payload, key, None)
        self.last_payloads[queue, key] = (id, payload)
        return id

    def purge(self, queue, older_than):
        return self._trim(queue, max_age=older_than or float("-inf"))

    def _trim(self, queue, max_items=float("inf"), max_age=float("inf")):
        subscriptions = [s for s in self.subscriptions.values() if s.rules.queue == queue]
        floor = float("inf")
        for s in subscriptions:
            for reader in s.present(self.now).values():
                is_open = s.leased("held", self.now) + s.leased("waiting", self.now)
                floor = min(floor, *is_open, *reader.open, reader.cursor.position + 1)
        ids, removed = self.ids(queue), 0
        for id in ids:
            is_old = self.items[id]["created_at"] < self.now - max_age
            if not (is_old or (len(ids) - removed > max_items and id < floor)):
                break
            for s in subscriptions:
                self._lose(s, self.items[id])
            del self.items[id]
            removed += 1
        return removed

    def _lose(self, s, item):
        id = item["id"]
        lease, ack, is_news = (
            s.leases.pop(id, None),
            s.acks.pop(id, None),
            not self.is_replaced(s, id),
        )
        if lease and not lease.reported:
            is_parked = s.state(lease, self.now) == "parked"
            s.shared.counts["parked" if is_parked else "dropped"] += is_parked or is_news
        unconfirmed = [r.cursor for r in s.readers.values() if r.open.pop(id, None)]
        for cursor in s.cursors():
            is_unread = id > cursor.position and not (s.shared and (ack or lease))
            is_open = any(each is cursor for each in unconfirmed) and not lease
            cursor.counts["dropped"] += bool(
                is_news and (is_open or (is_unread and s.rules.verdict(item)))
            )
            cursor.position = max(cursor.position, id)

    def subscribe(self, name, subscriber, rules=None):
        change = self._define(name, rules) if rules else None
        s = self.find(name)
        is_new = subscriber not in s.readers
        if is_new:
            s.readers[subscriber] = Reader(s.shared or self._start(s.rules))
        if rules or is_new or subscriber not in s.present(self.now):
            s.readers[subscriber].retire_at = float("inf")
            s.readers[subscriber].see(self.now, s.rules.expire)
        return change, is_new

    def _start(self, rules):
        skipped = self.ids(rules.queue) if rules.start == "new" else []
        return Cursor(max(skipped, default=0), verdicts=dict.fromkeys(skipped, "skipped"))

    def change(self, name, changes):
        self._define(name, replace(self.find(name).rules, **changes))

    def seek(self, name, id, subscriber):
        s = self.find(name, subscriber)
        cursor = s.readers[subscriber].cursor
        for passed in self.ids(s.rules.queue, after=cursor.position):
            cursor.verdicts[passed] = "skipped"
        for reader in s.readers.values():
            if reader.cursor is cursor:
                is_forward = id - 1 > cursor.position
                reader.open = {n: o for n, o in reader.open.items() if n < id and not is_forward}
        cursor.position = id - 1
        return cursor.position > max(self.ids(s.rules.queue), default=0)

    def _define(self, name, rules):
        require(rules.select != "latest" or (rules.limit and rules.share == "all"))
        require(not rules.max_held or (rules.share, rules.consume) == ("one", "on-ack"))
        shared = self._start(rules) if rules.share == "one" else None
        if name not in self.subscriptions:
            self.subscriptions[name] = Subscription(name, rules, shared)
            return "created"
        s = self.subscriptions[name]
        s.park(self.now)
        unreported = s.unreported(self.now)
        old, s.rules = s.rules, rules
        if old.queue != rules.queue:
            s.shared, s.acks, s.leases, s.given = shared, {}, {}, Counter()
            for reader in s.readers.values():
                reader.cursor, reader.shown, reader.open = shared or self._start(rules), set(), {}
            return "moved"
        s.has_one_story &= old.share == rules.share
        if (old.share, rules.share) == ("one", "all"):
            s.shared.counts["parked"] += unreported
            for reader in s.readers.values():
                reader.cursor = Cursor(s.shared.position, +s.shared.counts, s.shared.has_failed)
            s.shared, s.leases = None, {}
        if (old.share, rules.share) == ("all", "one"):
            shared.position = min((c.position for c in s.cursors()), default=shared.position)
            for reader in s.readers.values():
                shared.counts |= reader.cursor.counts
                shared.has_failed |= reader.cursor.has_failed
                reader.cursor = shared
                reader.open = {n: o for n, o in reader.open.items() if n <= shared.position}
            s.shared = shared
        return "replaced"

    def unsubscribe(self, name, subscriber):
        self.find(name, subscriber).leave(subscriber)

    def delete(self, name, force):
        require(not self.find(name).present(self.now) or force)
        del self.subscriptions[name]

    def _claim(self, id, subscriber, name):
        """The one subscription in which this subscriber may act on this item."""
        require(id in self.items)
        found = [
            s
            for s in self.subscriptions.values()
            if subscriber in s.readers
            and s.rules.queue == self.items[id]["queue"]
            and name in (None, s.name)
        ]
        require(len(found) == 1)
        s, lease = found[0], found[0].leases.get(id)
        if lease and lease.owner != subscriber and s.state(lease, self.now) == "held":
            raise RefusedError(3, f"leased by {lease.owner} until {lease.until}")
        return s

    def ack(self, id, subscriber, name):
        s = self._claim(id, subscriber, name)
        owner, at = s.acks.setdefault(id, (subscriber, self.now))
        if owner != subscriber:
            raise RefusedError(3, f"already acked by {owner} at {at}")
        s.leases.pop(id, None)
        for reader in s.readers.values():
            reader.open.pop(id, None)

    def _own_lease(self, id, subscriber, name):
        s = self._claim(id, subscriber, name)
        if id in s.acks:
            raise RefusedError(3, "already acked by {} at {}".format(*s.acks[id]))
        require(id in s.leases and s.leases[id].owner == subscriber)
        return s, s.leases[id]

    def release(self, id, subscriber, name):
        _, lease = self._own_lease(id, subscriber, name)
        lease.until = min(lease.until, self.now)

    def extend(self, id, subscriber, name, seconds):
        s, lease = self._own_lease(id, subscriber, name)
        require(s.state(lease, self.now) != "parked")
        held = [id for id in s.leased("held", self.now) if s.leases[id].owner == subscriber]
        require(id in held or len(held) < (s.rules.max_held or float("inf")))
        lease.until = max(lease.until, self.now + (seconds or s.rules.lease))
        return lease.until

    def retry(self, name, ids):
        s = self.find(name)
        parked = s.leased("parked", self.now)
        require(set(ids or ()) <= set(parked))
        for id in ids or parked:
            s.leases[id] = Lease(s.leases[id].owner, 0, min(s.leases[id].until, self.now))
        return ids or parked

    def leases(self):
        return [
            (name, id, s.state(lease, self.now), lease.owner, lease.attempts, lease.until)
            for name, s in sorted(self.subscriptions.items())
            for id, lease in sorted(s.leases.items())
        ]

    def status(self):
        for name, s in sorted(self.subscriptions.items()):
            for subscriber, reader in sorted(s.present(self.now).items()):
                cursor = reader.cursor
                unread = set(self.ids(s.rules.queue, after=cursor.position))
                if s.shared:
                    unread = (unread - set(s.acks) - set(s.leases)) | set(
                        s.leased("waiting", self.now)
                    )
                yield {
                    "subscription": name,
                    "subscriber": subscriber,
                    "queue": s.rules.queue,
                    "cursor": cursor.position,
                    "unread": len(unread),
                    "next_at": reader.next_at,
                    "dropped": cursor.counts["dropped"],
                    "errors": cursor.counts["errors"],
                    "parked": len(s.leased("parked", self.now)),
                    "last_error": cursor.has_failed,
                }

    def why(self, id):
        """Verdicts by subscription and subscriber, where the share has never changed."""
        require(id in self.items)
        verdicts = {}
        for name, s in self.subscriptions.items():
            if s.rules.queue != self.items[id]["queue"] or not s.has_one_story:
                continue
            is_taken = s.shared and any(each == id for _, each in s.given)
            for subscriber, reader in s.present(self.now).items():
                if times := s.given[subscriber, id]:
                    verdicts[name, subscriber] = ("delivered", times)
                elif id > reader.cursor.position and not (is_taken and id in {*s.acks, *s.leases}):
                    verdicts[name, subscriber] = ("unread", None)
                else:
                    passed_as = "taken" if is_taken else reader.cursor.verdicts[id]
                    verdicts[name, subscriber] = (passed_as, None)
        return verdicts

    def queues(self):
        return sorted(Counter(item["queue"] for item in self.items.values()).items())

    def recall(self, name, subscriber, limit, unacked):
        s = self.find(name, subscriber)
        if not unacked:
            ids = [id for id in self.items if s.given[subscriber, id]]
        elif s.shared:
            ids = [id for id in s.leased("held", self.now) if s.leases[id].owner == subscriber]
        else:
            ids = sorted(s.readers[subscriber].shown & self.items.keys() - s.acks.keys())
        return ids[-limit:] if not unacked or s.rules.consume == "on-ack" else []

    def list(self, rules, key, unacked, name, limit):
        require(name is None or (unacked and self.find(name)))
        lines = []
        for id in self.ids(rules.queue):
            if key not in (None, self.items[id]["key"]) or not rules.verdict(self.items[id]):
                continue
            acks = [
                {"subscription": s.name, "owner": s.acks[id][0], "at": s.acks[id][1]}
                for _, s in sorted(self.subscriptions.items())
                if id in s.acks
            ]
            if not (unacked and any(name in (None, ack["subscription"]) for ack in acks)):
                lines.append(compact({**self.items[id], **({"acks": acks} if acks else {})}))
        return lines if limit < 0 else lines[max(len(lines) - limit, 0) :]
