"""What a pull does to the model. It tries every batch size, where tundish has to be clever."""

from model.expressions import TEMPLATES, FailedError
from model.reference import Lease, Opening, compact, require

SCAN_LIMIT = 1000
COUNTS = ("parked", "errors", "dropped")
HOUR, DAY = 3600, 86400
REPEATS = 3  # after which an item is only named


def pull(model, name, subscriber, max_bytes, event=None):
    """The output. With `max_bytes` None it is JSON, which has no budget.

    An event is a session, or None for a hook that keeps no receipts, and a moment.
    """
    model.see(subscriber)
    session, moment = event or (None, None)
    for s in model.subscriptions.values():
        for who, reader in s.readers.items():
            take_receipts(reader, who == subscriber, session, moment, model.now)
    held = [s for s in model.subscriptions.values() if subscriber in s.readers]
    held = [model.find(name, subscriber)] if name else held
    require(held)
    turns = [Turn(model, s, subscriber, max_bytes is None, event, bool(name)) for s in held]
    output = b""
    for turn in sorted(turns, key=Turn.place):
        if turn.is_due or turn.owed:
            room = max_bytes - len(output) if max_bytes else float("inf")
            output += turn.take(room, is_first=not output)
    room = (max_bytes or 0) - len(output)
    return output + name_the_owed(turns, room)


def take_receipts(reader, is_own, session, moment, now):
    for id, opening in list(reader.open.items()):
        is_of_session = session and opening.session == session
        is_overdue = opening.named_at is not None and now - opening.named_at >= DAY
        if is_own and is_of_session and moment in ("tool", "stop"):
            del reader.open[id]
        elif is_own and is_overdue and moment in ("start", "prompt"):
            del reader.open[id]
            reader.cursor.counts["dropped"] += 1
        elif is_of_session and moment in ("start", "prompt"):
            is_spared = opening.at_start and moment == "prompt"
            opening.session, opening.at_start = session if is_spared else None, False


def name_the_owed(turns, room):
    """One line, with as many of their ids as fit. The others wait for any event."""

    def line(ids):
        start = "tundish: you may have missed these items; read each with: "
        return (start + "; ".join(f"tundish show {id}" for id in ids) + "\n").encode() * bool(ids)

    ids = sorted({id for turn in turns for id in turn.named})
    while ids and len(line(ids)) > room:
        ids.pop()
    for turn in turns:
        for id in turn.named:
            opening = turn.reader.open[id]
            opening.session = turn.session if id in ids else None
            opening.at_start = turn.moment == "start"
            opening.named_at = opening.named_at or turn.now
    return line(ids)


class Turn:
    def __init__(self, model, s, subscriber, as_json, event, is_named):
        self.model, self.items, self.now = model, model.items, model.now
        self.s, self.rules = s, s.rules
        self.subscriber, self.as_json = subscriber, as_json
        self.session, self.moment = event or (None, None)
        self.reader = reader = s.readers[subscriber]
        self.cursor = reader.cursor
        self.is_latest = s.rules.select == "latest"
        self.gives_leases = s.shared and s.rules.consume == "on-ack"
        is_resting = self.now < reader.next_at <= self.now + (s.rules.every or 0)
        self.is_due = is_named or reader.was_refused or not is_resting

        self.held = [id for id in s.leased("held", self.now) if s.leases[id].owner == subscriber]
        self.cap = (s.rules.max_held or float("inf")) - len(self.held)
        self.owed = sorted(id for id, opening in reader.open.items() if self.is_owed(opening))
        self.still_owed = [id for id in self.owed if self.can_repeat(id)]
        self.repeats = [
            id for id in self.still_owed if not self.session or reader.open[id].repeats < REPEATS
        ]
        self.named = []
        may_take = self.is_due and self.cap > 0
        waiting = s.leased("waiting", self.now) if may_take else []
        self.waiting = [id for id in waiting if not self.is_too_quiet(id)]
        unseen = model.ids_for(s, subscriber, after=self.cursor.position) if may_take else []
        if s.rules.select == "latest-per-key":
            unseen = sorted({model.key_of(id) or id: id for id in unseen}.values())
        # Delayed items whose time has come are older than any that is unseen.
        ready = [id for id in sorted(self.cursor.delayed) if may_take and not self.must_wait(id)]
        to_scan = ready + unseen
        self.has_beyond = len(to_scan) > SCAN_LIMIT and not self.is_latest
        if self.is_latest and self.repeats:
            self.has_beyond, to_scan = bool(unseen), []
        self.verdicts, self.matches = {}, []  # each in the order of the scan
        for id in (to_scan[::-1] if self.is_latest else to_scan)[:SCAN_LIMIT]:
            if self.is_latest and len(self.matches) == s.rules.limit:
                break
            self.verdicts[id] = self.judge(id)
            self.matches += [id] * (self.verdicts[id] == "match")
        self.retries = [id for id in self.waiting if not model.is_replaced(s, id)]
        self.candidates = self.repeats + self.retries + self.matches

    def place(self):
        reader = self.reader
        return (
            -self.rules.priority,
            not self.owed,
            not reader.was_refused,
            reader.next_at,
            self.s.name,
        )

    def is_too_quiet(self, id):
        return self.moment == "stop" and not self.items[id].get("wake", True)

    def must_wait(self, id):
        return self.model.is_early(id) or self.is_too_quiet(id)

    def judge(self, id):
        if id in self.cursor.delayed and self.model.is_replaced(self.s, id):
            return "replaced"
        if self.s.shared and (id in self.s.acks or id in self.s.leases):
            return "skipped"
        if self.must_wait(id):
            return "delayed"
        return {True: "match", False: "filtered", None: "error"}[self.rules.verdict(self.items[id])]

    def is_owed(self, opening):
        if self.moment == "stop":
            return False
        if not self.session:
            return self.now - opening.given_at >= HOUR
        if self.moment == "tool":
            return opening.session is None
        return opening.session != self.session

    def can_repeat(self, id):
        acker = self.s.acks.get(id, [None])[0]
        is_leased = self.gives_leases or id in self.s.leases
        is_own = (
            id in self.held if is_leased else acker in (None, self.s.shared and self.subscriber)
        )
        return is_own and not self.model.is_replaced(self.s, id)

    def take(self, room, is_first):
        self.reader.was_refused = False
        for id in self.owed if self.session else ():
            self.reader.open[id].session = None
        if not self.candidates:
            output = self.report([])
            fields = self.fields([])
            if not any(fields[name] for name in ("more", *COUNTS)):
                output = b""
            if len(output) > room:
                self.reader.was_refused = True
                self.advance([])
                return b""
            return self.commit([], output)

        most = min(len(self.candidates), self.rules.limit or SCAN_LIMIT * 2)
        most = min(most, len(self.repeats) + max(self.cap, 0))
        size = most if self.as_json else 0
        while size < most and len(self.report(self.candidates[: size + 1])) <= room:
            size += 1
        batch = self.candidates[: size or 1]
        if size:
            return self.commit(batch, self.report(batch))
        if is_first:
            ending = f" … tundish show {batch[0]}\n".encode()
            start = self.report(batch)[: room - len(ending)].decode(errors="ignore").encode()
            return self.commit(batch, start + ending)

        self.reader.was_refused = True
        self.verdicts, self.owed, self.waiting = {}, [], []
        output = self.report([])
        return self.commit([], output) if len(output) + 64 <= room else b""

    def passed(self, batch):
        """What it is done with. If a match is left, that ends with the last one delivered."""
        ids = list(self.verdicts)
        if self.is_latest or set(self.matches) <= set(batch):
            return ids
        last = max(set(batch) & set(self.matches), default=0)
        return [id for id in ids if id <= last]

    def errors_passed(self, batch):
        return sum(self.verdicts[id] == "error" for id in self.passed(batch))

    def fields(self, batch):
        more = len(batch) < len(self.candidates) or self.has_beyond
        is_full = batch and len(set(batch) - set(self.repeats)) >= self.cap
        unacked = 0
        if batch and not self.s.shared and self.rules.consume == "on-ack":
            unacked = sum(id in self.items and id not in self.s.acks for id in self.reader.shown)
        return {
            "subscription": self.s.name,
            "subscriber": self.subscriber,
            "delivered": len(batch),
            "more": more and not is_full and not (self.is_latest and self.matches and batch),
            "unacked": unacked,
            "parked": self.cursor.counts["parked"] + self.s.unreported(self.now),
            "errors": self.cursor.counts["errors"] + self.errors_passed(batch),
            "dropped": self.cursor.counts["dropped"],
            "lease": self.rules.lease if batch and self.gives_leases else 0,
        }

    def report(self, batch):
        order = sorted(batch) if self.is_latest else batch
        fields, items = self.fields(batch), [self.items[id] for id in order]
        if self.as_json:
            lines = [compact({**fields, "items": items})]
        else:
            fields["more"] = int(fields["more"])
            status = " ".join(f"{name}={value}" for name, value in fields.items())
            lines = [f"tundish: {status}", *map(self.render, items)]
        return "".join(line + "\n" for line in lines).encode()

    def render(self, item):
        tag = f"[{item['queue']}#{item['id']}] "
        default = tag + (f"{item['key']} " if item["key"] else "") + compact(item["payload"])
        try:
            text = self.rules.template and TEMPLATES[self.rules.template](item)
        except FailedError as error:
            return f"{default} (template error: {error})"
        if not text:
            return default
        return tag + text if self.rules.consume == "on-ack" else text

    def advance(self, batch):
        cursor, passed, errors = self.cursor, self.passed(batch), self.errors_passed(batch)
        cursor.counts["errors"] += errors
        cursor.has_failed |= errors > 0
        position = max([cursor.position, *passed])
        for id in self.model.ids_for(self.s, self.subscriber, after=cursor.position):
            if id <= position and id not in self.verdicts:  # It was passed with no look.
                is_early = self.is_latest and self.model.is_early(id)
                unseen = "skipped" if self.is_latest else "replaced"
                self.mark(id, "delayed" if is_early else unseen)
        for id in passed:
            self.mark(id, self.verdicts[id])
        cursor.position = position
        if self.is_latest and (new := set(batch) & set(self.matches)):
            # An older item gives way, unless it is not yet due or only a stop kept it out.
            had_room = len(new) == len(self.matches) < self.rules.limit
            for id in [id for id in cursor.delayed if id < max(new)]:
                if not (self.must_wait(id) if had_room else self.model.is_early(id)):
                    self.mark(id, "skipped")
        # What is no longer to be given goes, as far as the first candidate that was left.
        for id in self.owed:
            if id in self.repeats and id not in batch:
                return
            if id not in self.still_owed:
                del self.reader.open[id]
            elif id not in self.repeats:
                self.named.append(id)
        for id in self.waiting:
            if id in self.retries and id not in batch:
                return
            if id not in self.retries:
                self.end_lease(id)

    def mark(self, id, verdict):
        self.cursor.verdicts[id] = "skipped" if verdict == "match" else verdict
        if verdict == "delayed":
            self.cursor.delayed.add(id)
        else:
            self.cursor.delayed.discard(id)

    def end_lease(self, id):
        for reader in self.s.readers.values():
            reader.open.pop(id, None)
        return self.s.leases.pop(id)

    def commit(self, batch, output):
        self.advance(batch)
        self.cursor.counts.clear()
        self.s.park(self.now)
        for id in self.s.leased("parked", self.now):
            self.s.leases[id].reported = True
        for id in batch:
            self.s.given[self.subscriber, id] += 1
            repeats = self.reader.open[id].repeats + 1 if id in self.repeats else 0
            earlier = self.end_lease(id) if id in self.waiting else None
            self.reader.open.pop(id, None)
            if self.session:
                self.reader.open[id] = Opening(
                    self.session, self.moment == "start", repeats, self.now
                )
            if repeats:
                continue
            self.reader.next_at = self.now + (self.rules.every or 0)
            if self.gives_leases:
                attempts = earlier.attempts + 1 if earlier else 1
                self.s.leases[id] = Lease(self.subscriber, attempts, self.now + self.rules.lease)
            elif self.s.shared:
                self.s.acks[id] = (self.subscriber, self.now)
            elif self.rules.consume == "on-ack":
                self.reader.shown.add(id)
        return output
