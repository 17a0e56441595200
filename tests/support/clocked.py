"""An inbox in the tests' own process, whose time the test sets."""

from support.stopwatches import Stopwatch
from tundish import Inbox
from tundish.inbox.subscribers import Subscriber
from tundish.store.items import UNSETTLED

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
START = 50 * YEAR
POOL = {"share": "one", "consume": "on-ack"}


class ClockedInbox(Inbox):
    def __init__(self, database, folder, limits="{}"):
        """`limits` is the retention of the queue q."""
        config = folder / "config.yml"
        config.write_text(f"format: 1\nqueues:\n  q: {limits}\n")
        self.now, self.stopwatch = START, Stopwatch()
        super().__init__(database, config, lambda: self.now, self.stopwatch)

    def fill(self, *payloads, key=None):
        return [self.publish("q", payload, key) for payload in payloads]

    def take(self, subscriber, **options):
        """The ids that a due pull delivers."""
        return [n for batch in self.pull(None, subscriber, **options).batches for n in batch.ids]

    def kept(self):
        return [item.id for item in self.items("q", limit=-1)]

    def dropped(self):
        return {line.subscriber: line.dropped for line in self.status()}

    def verdicts(self, subscriber):
        return [self.why(item_id, subscriber)[0].verdict for item_id in self.kept()]

    def rows(self, table):
        with self.pool.borrow() as db, db.read():
            return db.value(f"SELECT COUNT(*) FROM {table}")

    def unsettled(self):
        return self.rows(f"outcomes WHERE {UNSETTLED}")

    def sql(self, statement):
        with self.pool.borrow() as db, db.write():
            db.send(statement)

    def postpone(self, item_id, reader, name="s"):
        """Leave what a pull would, had it run short of time on an item that it has passed."""
        self.sql(f"""INSERT INTO outcomes (subscription, item_id, subscriber, verdict, message,
            retry_at) VALUES ('{name}', {item_id}, '{reader}', 'postponed', 'slow', {self.now})""")


def branch(name):
    """What `@here` gives on a branch of acme/widgets."""
    return Subscriber(f"widgets:{name}", True, "example.org", "acme/widgets", name)
