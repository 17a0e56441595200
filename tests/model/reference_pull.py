"""What a pull does to the model. It tries every batch size, where tundish has to be clever."""

from model.expressions import TEMPLATES, FailedError
from model.reference import Lease, compact, require

SCAN_LIMIT = 1000
COUNTS = ("parked", "errors", "dropped")


def pull(model, name, subscriber, max_bytes):
    """The output. With `max_bytes` None it is JSON, which has no budget."""
    if name:
        due = [model.find(name, subscriber)]
    else:
        held = [
            (not reader.was_refused, reader.next_at, s.name, s)
            for s in model.subscriptions.values()
            if (reader := s.readers.get(subscriber))
        ]
        require(held)
        due = [s for had_room, at, _, s in sorted(held) if at <= model.now or not had_room]
    output = b""
    for s in due:
        room = max_bytes - len(output) if max_bytes else float("inf")
        output += Turn(model, s, subscriber, max_bytes is None).take(room, is_first=not output)
    return output


class Turn:
    def __init__(self, model, s, subscriber, as_json):
        self.items, self.now, self.s, self.rules = model.items, model.now, s, s.rules
        self.subscriber, self.as_json = subscriber, as_json
        self.reader = s.readers[subscriber]
        self.cursor = self.reader.cursor
        self.is_latest = s.rules.select == "latest"
        self.gives_leases = s.shared and s.rules.consume == "on-ack"

        holding = sum(s.leases[id].owner == subscriber for id in s.leased("held", self.now))
        self.cap = (s.rules.max_held or float("inf")) - holding
        unseen = model.ids(s.rules.queue, after=self.cursor.position) if self.cap > 0 else []
        self.has_beyond = len(unseen) > SCAN_LIMIT and not self.is_latest
        self.scanned = (unseen[::-1] if self.is_latest else unseen)[:SCAN_LIMIT]
        self.matches, self.failures = [], []
        for id in self.scanned:
            if self.is_latest and len(self.matches) == s.rules.limit:
                break
            verdict = not (s.shared and id in s.acks) and s.rules.verdict(self.items[id])
            if verdict:
                self.matches.append(id)
            elif verdict is None:
                self.failures.append(id)
        self.candidates = (s.leased("waiting", self.now) if self.cap > 0 else []) + self.matches

    def take(self, room, is_first):
        self.reader.was_refused = False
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

        most = min(len(self.candidates), self.rules.limit or SCAN_LIMIT * 2, self.cap)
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
        self.scanned, self.failures = [], []
        output = self.report([])
        return self.commit([], output) if len(output) + 64 <= room else b""

    def position_after(self, batch):
        if not self.is_latest and set(self.matches) - set(batch):
            return max([self.cursor.position, *batch])
        return max(self.scanned, default=self.cursor.position)

    def errors_passed(self, batch):
        position = self.position_after(batch)
        return sum(id <= position for id in self.failures)

    def fields(self, batch):
        more = len(batch) < len(self.candidates) or self.has_beyond
        unacked = 0
        if batch and not self.s.shared and self.rules.consume == "on-ack":
            unacked = sum(id in self.items and id not in self.s.acks for id in self.reader.shown)
        return {
            "subscription": self.s.name,
            "subscriber": self.subscriber,
            "delivered": len(batch),
            "more": more and len(batch) < self.cap and not (batch and self.is_latest),
            "unacked": unacked,
            "parked": self.cursor.counts["parked"] + self.s.unreported(self.now),
            "errors": self.cursor.counts["errors"] + self.errors_passed(batch),
            "dropped": self.cursor.counts["dropped"],
            "lease": self.rules.lease if batch and self.gives_leases else 0,
        }

    def report(self, batch):
        fields, items = self.fields(batch), [self.items[id] for id in sorted(batch)]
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
        self.cursor.position = self.position_after(batch)

    def commit(self, batch, output):
        self.advance(batch)
        self.cursor.counts.clear()
        self.s.park(self.now)
        for id in self.s.leased("parked", self.now):
            self.s.leases[id].reported = True
        for id in batch:
            self.reader.next_at = self.now + (self.rules.every or 0)
            earlier = self.s.leases.pop(id, None)
            if self.gives_leases:
                attempts = earlier.attempts + 1 if earlier else 1
                self.s.leases[id] = Lease(self.subscriber, attempts, self.now + self.rules.lease)
            elif self.s.shared:
                self.s.acks[id] = (self.subscriber, self.now)
            elif self.rules.consume == "on-ack":
                self.reader.shown.add(id)
        return output
