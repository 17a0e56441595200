"""What must hold of any history. It goes by what the inbox was told and gave, not by the model."""

from collections import Counter, defaultdict, namedtuple

Promise = namedtuple("Promise", "queue to due_at wake")


class Promises:
    def __init__(self, inbox):
        self.inbox = inbox
        self.made = {}
        self.given = defaultdict(Counter)  # ids, by subscription and subscriber
        self.dropped = Counter()
        self.ever_given = set()

    def make(self, id, *promise):
        self.made.setdefault(id, Promise(*promise))  # A duplicate gets the first one's id.

    def check_pull(self, delivery, now, is_a_stop):
        """An item that was rightly given may come again, whatever the clock and the rules do."""
        for batch in delivery.batches:
            reader = batch.subscription, batch.subscriber
            for id in batch.ids:
                _, to, due_at, wake = self.made[id]
                assert now >= (due_at or 0) or id in self.ever_given, f"{id} came early"
                assert wake or not is_a_stop, f"{id} kept a stop going"
                if to not in (None, batch.subscriber) and id not in self.given[reader]:
                    assert self.hears_all(batch.subscription), f"{id} is for {to}, not {reader}"
            self.given[reader].update(batch.ids)
            self.dropped[reader] += batch.dropped
            self.ever_given.update(batch.ids)

    def hears_all(self, name):
        (rules,) = (each.rules for each in self.inbox.subscriptions() if each.name == name)
        return rules.overhear or rules.share == "one"

    def check_nothing_is_lost(self, name, subscriber, queue, now):
        """Once a plain reader has read all, each item has come once, is not due, or was counted."""
        given, stored = self.given[name, subscriber], self.inbox.items(queue, limit=-1)
        own = {id for id, p in self.made.items() if p.queue == queue and p.to in (None, subscriber)}
        missing = own - given.keys()
        waiting = missing & {item.id for item in stored}
        assert set(given.values()) <= {1}
        assert [id for id in waiting if now >= (self.made[id].due_at or 0)] == []
        assert len(missing - waiting) == self.dropped[name, subscriber]
