"""An inbox in memory, written for the reader and not for speed. It shares no code with tundish."""

import copy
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
    overhear: bool = False

    def is_for(self, reader, item):
        """With None for a reader, whether it is for all of them."""
        return self.overhear or self.share == "one" or item.get("to") in (None, reader)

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
    has_missed: bool = False  # Items went while its reader was retired.
    verdicts: dict = field(default_factory=dict)  # on the items that it passed undelivered
    delayed: set = field(default_factory=set)  # passed too soon, or at a stop, and yet to come

    def catch_up(self):
        """It is told once, however many they were."""
        self.counts["dropped"] += self.has_missed
        self.has_missed = False


@dataclass
class Opening:
    """A delivery that waits for its receipt. With no session, any event is to repeat it."""

    session: Optional[str]
    at_start: bool
    repeats: int
    given_at: int
    named_at: Optional[int] = None  # when it was first given by its id alone


@dataclass
class Reader:
    cursor: Cursor
    next_at: int = 0
    was_refused: bool = False
    shown: set = field(default_factory=set)
    open: dict = field(default_factory=dict)
    retire_at: float = float("inf")

    def see(self, now, expire):
        self.cursor.catch_up()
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
    has_one_story: bool = True  # neither its share nor `overhear` has ever changed

    def present(self, now):
        return {name: reader for name, reader in self.readers.items() if reader.retire_at > now}

    def leave(self, subscriber):
        """What it took under `share one` stays on record, since the others did not get it."""
        if not self.shared:
            self.given = Counter({k: n for k, n in self.given.items() if k[0] != subscriber})
        return self.readers.pop(subscriber)

    def cursors(self):
        """By subscriber. The shared one is nobody's."""
        return (
            {None: self.shared} if self.shared else {n: r.cursor for n, r in self.readers.items()}
        )

    def unconfirmed(self, cursor):
        return {id for r in self.readers.values() if r.cursor is cursor for id in r.open}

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
        self.items, self.last_id, self.last_removed = {}, 0, Counter()
        self.subscriptions, self.sightings, self.last_payloads = {}, {}, {}

    def ids(self, queue, after=0):
        return [id for id, item in self.items.items() if item["queue"] == queue and id > after]

    def ids_for(self, s, reader, after=0):
        return [
            id for id in self.ids(s.rules.queue, after) if s.rules.is_for(reader, self.items[id])
        ]

    def key_of(self, id):
        """A key belongs to its addressee."""
        item = self.items[id]
        return item["key"] and (item["key"], item.get("to"))

    def is_early(self, id):
        return self.items[id].get("due_at", 0) > self.now

    def is_replaced(self, s, id):
        key = self.key_of(id)
        later = self.ids(s.rules.queue, after=id) if s.rules.select == "latest-per-key" else []
        return bool(key) and any(self.key_of(other) == key for other in later)

    def see(self, subscriber):
        for s in self.subscriptions.values():
            if subscriber in s.readers:
                s.readers[subscriber].see(self.now, s.rules.expire)

    def find(self, name, subscriber=None):
        require(name in self.subscriptions)
        require(subscriber is None or subscriber in self.subscriptions[name].readers)
        return self.subscriptions[name]

    def publish(self, queue, entries, key, dedupe, if_changed, after, wake):
        """Each entry is a payload and its addressee."""
        limits = self.limits.get(queue, {"max_items": 10_000})
        known = {name for s in self.subscriptions.values() for name in s.readers}
        require(all(to in (None, *known) for _, to in entries))
        require((after or 0) <= limits.get("max_age", float("inf")))
        insert, ids = self._insert_if_changed if if_changed else self._insert, []
        for payload, to in entries:
            item = {"queue": queue, "key": key, "payload": payload, "created_at": self.now}
            item.update({"to": to} if to else {})
            item.update({"due_at": self.now + after} if after else {})
            item.update({} if wake else {"wake": False})
            ids.append(insert(item, (queue, key, to), dedupe))
        self._trim(queue, **limits)
        return ids

    def _insert(self, item, place, dedupe):
        identity = (*place, compact(item["payload"]) if item["key"] is None else None)
        id, seen_at = self.sightings.get(identity, (None, None))
        if not (dedupe and id and self.now - seen_at < dedupe):
            id = self.last_id = self.last_id + 1
            self.items[id] = {"id": id, **item}
            self.last_payloads.pop(place, None)
        if dedupe:
            self.sightings[identity] = (id, self.now)
        return id

    def _insert_if_changed(self, item, place, _dedupe):
        """Only what was given with the flag is remembered beyond its item."""
        queue, key, to = place
        stored = [
            (i, self.items[i]["payload"]) for i in self.ids(queue) if self.key_of(i) == (key, to)
        ]
        id, last = self.last_payloads.get(place, stored[-1] if stored else (None, None))
        if item["payload"] != last:
            id = self._insert(item, place, None)
        self.last_payloads[place] = (id, item["payload"])
        return id

    def purge(self, queue, older_than):
        return self._trim(queue, max_age=older_than or float("-inf"))

    def _trim(self, queue, max_items=float("inf"), max_age=float("inf")):
        """Items go only from the oldest end. `max_items` stops at the first that is wanted."""
        subscriptions = [s for s in self.subscriptions.values() if s.rules.queue == queue]
        ids, going = self.ids(queue), []
        wanted = [id for id in ids if self.is_early(id)]
        for s in subscriptions:
            for name, reader in s.present(self.now).items():
                wanted += s.leased("held", self.now) + s.leased("waiting", self.now)
                wanted += [*reader.open, *reader.cursor.delayed]
                wanted += self.ids_for(s, name, after=reader.cursor.position)
        floor = min(wanted, default=float("inf"))
        for id in ids:
            is_old = self.items[id]["created_at"] < self.now - max_age
            if not (is_old or (len(ids) - len(going) > max_items and id < floor)):
                break
            going.append(id)
        for s in subscriptions if going else ():
            self._lose(s, going)
        for id in going:
            del self.items[id]
            self.last_removed[queue] = id
        return len(going)

    def _lose(self, s, going):
        for name, cursor in s.cursors().items():
            unconfirmed = s.unconfirmed(cursor)
            own = [id for id in going if s.rules.is_for(name, self.items[id])]
            unread = {id for id in own if id > cursor.position}
            # No count is kept for a retired reader, unless one of the items is its own business.
            is_addressed = any(self.items[id].get("to") == name for id in unread)
            is_its_own = is_addressed or (unconfirmed | cursor.delayed).intersection(going)
            if name and name not in s.present(self.now) and not is_its_own:
                cursor.has_missed |= bool(unread)
                continue
            if unread or is_its_own:
                cursor.catch_up()
            if s.shared:
                unread -= {*s.acks, *s.leases}
            for id in own:
                is_to_come = id in unread or id in cursor.delayed
                is_owed = id in unconfirmed and id not in s.leases
                is_lost = is_owed or (is_to_come and s.rules.verdict(self.items[id]))
                cursor.counts["dropped"] += bool(is_lost and not self.is_replaced(s, id))
            cursor.delayed -= set(going)
        for id in going:
            lease = s.leases.pop(id, None)
            if lease and not lease.reported and s.state(lease, self.now) == "parked":
                s.shared.counts["parked"] += 1
            elif lease and not lease.reported:
                s.shared.counts["dropped"] += not self.is_replaced(s, id)
            s.acks.pop(id, None)
            for reader in s.readers.values():
                reader.open.pop(id, None)

    def subscribe(self, name, subscriber, rules=None):
        change = self._define(name, rules) if rules else None
        s = self.find(name)
        is_new = subscriber not in s.readers
        if is_new:
            s.readers[subscriber] = Reader(s.shared or self._start(s.rules))
        if rules or is_new or subscriber not in s.present(self.now):
            reader = s.readers[subscriber]
            reader.retire_at, earlier = float("inf"), 0 if is_new else reader.retire_at
            reader.see(self.now, s.rules.expire)
            reader.retire_at = max(reader.retire_at, earlier)
        return change, is_new

    def _start(self, rules):
        skipped = self.ids(rules.queue) if rules.start == "new" else []
        return Cursor(max(skipped, default=0), verdicts=dict.fromkeys(skipped, "skipped"))

    def change(self, name, changes):
        self._define(name, replace(self.find(name).rules, **changes))

    def seek(self, name, id, subscriber):
        s = self.find(name, subscriber)
        cursor = s.readers[subscriber].cursor
        end = max(self.ids(s.rules.queue), default=0)
        cursor.catch_up()
        position = min(id - 1, max(end, cursor.position))
        # What is unsettled is given up by going forward, and is unread again if it now lies ahead.
        kept_through = 0 if position > cursor.position else position
        for passed in self.ids(s.rules.queue, after=cursor.position):
            cursor.verdicts[passed] = "skipped"
        cursor.verdicts.update(dict.fromkeys(cursor.delayed, "skipped"))
        cursor.delayed = {n for n in cursor.delayed if n <= kept_through}
        for reader in s.readers.values():
            if reader.cursor is cursor:
                reader.open = {n: o for n, o in reader.open.items() if n <= kept_through}
        cursor.position = position
        return id - 1 > end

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
        for cursor in s.cursors().values() if old.share != rules.share else ():
            cursor.catch_up()
        if old.queue != rules.queue:
            s.shared, s.acks, s.leases, s.given = shared, {}, {}, Counter()
            for reader in s.readers.values():
                reader.cursor, reader.shown, reader.open = shared or self._start(rules), set(), {}
            return "moved"
        s.has_one_story &= (old.share, old.overhear) == (rules.share, rules.overhear)
        if (old.share, rules.share) == ("one", "all"):
            s.shared.counts["parked"] += unreported
            for reader in s.readers.values():
                reader.cursor = copy.deepcopy(s.shared)
            s.shared, s.leases = None, {}
        if (old.share, rules.share) == ("all", "one"):
            positions = [cursor.position for cursor in s.cursors().values()]
            shared.position = min(positions, default=shared.position)
            for reader in s.readers.values():
                shared.counts |= reader.cursor.counts
                shared.has_failed |= reader.cursor.has_failed
                shared.delayed |= {n for n in reader.cursor.delayed if n <= shared.position}
                reader.cursor = shared
                reader.open = {n: o for n, o in reader.open.items() if n <= shared.position}
            s.shared = shared
        for reader, cursor in s.cursors().items():
            cursor.delayed &= set(self.ids_for(s, reader))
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
        if s.shared and id in s.shared.delayed:
            s.shared.delayed.remove(id)
            s.shared.verdicts[id] = "skipped"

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
                unread = set(self.ids_for(s, subscriber, after=cursor.position))
                if s.shared:
                    unread = (unread - set(s.acks) - set(s.leases)) | set(
                        s.leased("waiting", self.now)
                    )
                yield {
                    "subscription": name,
                    "subscriber": subscriber,
                    "queue": s.rules.queue,
                    "cursor": cursor.position,
                    "unread": len(unread | cursor.delayed),
                    "next_at": reader.next_at,
                    "dropped": cursor.counts["dropped"],
                    "errors": cursor.counts["errors"],
                    "parked": len(s.leased("parked", self.now)),
                    "last_error": cursor.has_failed,
                }

    def why(self, id):
        """Verdicts by subscription and subscriber, where there is one story. None is no line."""
        require(id in self.items)
        verdicts = {}
        for name, s in self.subscriptions.items():
            if s.rules.queue != self.items[id]["queue"] or not s.has_one_story:
                continue
            is_taken = s.shared and any(each == id for _, each in s.given)
            for subscriber, reader in s.present(self.now).items():
                if not s.rules.is_for(subscriber, self.items[id]):
                    verdicts[name, subscriber] = None
                elif id in reader.cursor.delayed and not is_taken:
                    verdicts[name, subscriber] = ("unread", None)
                elif times := s.given[subscriber, id]:
                    verdicts[name, subscriber] = ("delivered", times)
                elif id > reader.cursor.position and not (is_taken and id in {*s.acks, *s.leases}):
                    verdicts[name, subscriber] = ("unread", None)
                else:
                    passed_as = "taken" if is_taken else reader.cursor.verdicts[id]
                    if passed_as == "filtered" and s.shared and not s.rules.filter and id in s.acks:
                        passed_as = "taken"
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
