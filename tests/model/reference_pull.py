"""What a pull does to the model. It tries every batch size, where tundish has to be clever."""

from model.expressions import TEMPLATES, FailedError
from model.reference import Lease, Opening, compact, require

SCAN_LIMIT = 1000
COUNTS = ("parked", "errors", "dropped")


def pull(model, name, subscriber, max_bytes, event=None):
    """The output. With `max_bytes` None it is JSON, which has no budget."""
    model.see(subscriber)
    if event and event[1] in ("tool", "stop"):
        model.confirm(event[0])
    held = [s for s in model.subscriptions.values() if subscriber in s.readers]
    held = [model.find(name, subscriber)] if name else held
    require(held)
    turns = [Turn(model, s, subscriber, max_bytes is None, event, bool(name)) for s in held]
    output = b""
    for turn in sorted(turns, key=Turn.place):
        if turn.is_due or turn.owed:
            room = max_bytes - len(output) if max_bytes else float("inf")
            output += turn.take(room, is_first=not output)
    return output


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
        self.repeats = [id for id in self.owed if self.can_repeat(id)]
        may_take = self.is_due and self.cap > 0
        self.waiting = s.leased("waiting", self.now) if may_take else []
        unseen = model.ids(s.rules.queue, after=self.cursor.position) if may_take else []
        if s.rules.select == "latest-per-key":
            last = {self.items[id]["key"] or id: id for id in unseen}
            unseen = sorted(last.values())
        self.has_beyond = len(unseen) > SCAN_LIMIT and not self.is_latest
        if self.is_latest and self.repeats:
            self.has_beyond, unseen = bool(unseen), []
        self.scanned = (unseen[::-1] if self.is_latest else unseen)[:SCAN_LIMIT]
        self.matches, self.failures, self.verdicts = [], [], {}
        for id in self.scanned:
            if self.is_latest and len(self.matches) == s.rules.limit:
                break
            is_claimed = s.shared and (id in s.acks or id in s.leases)
            verdict = not is_claimed and s.rules.verdict(self.items[id])
            if verdict:
                self.matches.append(id)
            elif verdict is None:
                self.failures.append(id)
            passed_as = "error" if verdict is None else "filtered"
            self.verdicts[id] = "skipped" if verdict or is_claimed else passed_as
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

    def is_owed(self, opening):
        if self.moment not in ("start", "prompt"):
            return bool(self.session) and opening.session is None
        return opening.session != self.session or (self.moment == "prompt" and not opening.at_start)

    def can_repeat(self, id):
        acker = self.s.acks.get(id, [None])[0]
        is_leased = self.gives_leases or id in self.s.leases
        is_own = (
            id in self.held if is_leased else acker in (None, self.s.shared and self.subscriber)
        )
        return (
            is_own and self.reader.open[id].repeats < 3 and not self.model.is_replaced(self.s, id)
        )

    def take(self, room, is_first):
        self.reader.was_refused = False
        for id in self.owed:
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
        self.scanned, self.failures, self.owed, self.waiting = [], [], [], []
        output = self.report([])
        return self.commit([], output) if len(output) + 64 <= room else b""

    def position_after(self, batch):
        if not self.is_latest and set(self.matches) - set(batch):
            return max([self.cursor.position, *set(batch) & set(self.matches)])
        return max(self.scanned, default=self.cursor.position)

    def errors_passed(self, batch):
        position = self.position_after(batch)
        return sum(id <= position for id in self.failures)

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
        errors = self.errors_passed(batch)
        self.cursor.counts["errors"] += errors
        self.cursor.has_failed |= errors > 0
        unseen = "replaced" if self.rules.select == "latest-per-key" else "skipped"
        for id in self.model.ids(self.rules.queue, after=self.cursor.position):
            self.cursor.verdicts[id] = self.verdicts.get(id, unseen)
        self.cursor.position = self.position_after(batch)
        # What is no longer to be given goes, as far as the first candidate that was left.
        for ids, kept, end in (
            (self.owed, self.repeats, self.reader.open.pop),
            (self.waiting, self.retries, self.end_lease),
        ):
            for id in ids:
                if id in kept and id not in batch:
                    return
                if id not in kept:
                    end(id)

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
                self.reader.open[id] = Opening(self.session, self.moment == "start", repeats)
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
