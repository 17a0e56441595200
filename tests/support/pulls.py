"""Short ways to publish and pull through the Python API."""

import contextlib
import json


def publish(inbox, *payloads, queue="q", key=None):
    ids = []
    lines = "\n".join(map(json.dumps, payloads)).encode()
    inbox.publish_input(queue, [lines], ids.extend, each=True, key=key)
    return ids


def ids_in(delivery):
    return [item_id for batch in delivery.batches for item_id in batch.ids]


def pulled(inbox, subscriber="ann", **options):
    return ids_in(inbox.pull(None, subscriber, **options))


def verdict(inbox, item_id, subscriber="ann"):
    (fate,) = inbox.why(item_id, subscriber)
    return fate.verdict


@contextlib.contextmanager
def locked(inbox, **options):
    """Holds the lock that a pull of `s` needs."""
    with inbox.pool.borrow() as db, db.write(**options):
        db.lock_subscriptions(["s"])
        db.value("SELECT 1")  # A server is sent the lock with the first query.
        yield
