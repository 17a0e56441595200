"""The inboxes that the benchmark measures."""

import json

from tundish import Inbox

FILTER = '.payload.state == "failed"'
TEMPLATE = '"\\(.payload.job) failed in run \\(.payload.run)"'
_AT_A_TIME = 50_000


def event(run):
    """200 bytes as a line of JSON."""
    fields = {"run": run, "job": "test", "state": "failed", "branch": "main", "seconds": 12.5}
    return {**fields, "log": "x" * (118 - len(str(run)))}


def as_json(payload):
    return json.dumps(payload, separators=(",", ":"))


def lines(count):
    return "".join(f"{as_json(event(run))}\n" for run in range(count)).encode()


def open_inbox(user):
    return Inbox(user.server.url if user.server else user.database, user.config)


def fill(user, size):
    """Two queues of `size` items, and the subscribers `idle`, `plain` and `shaped`.

    `events` is to pull from, and its keys keep coming back. `builds` has five items under each key,
    and every publish trims it.
    """
    user.configure(f"queues:\n  events:\n    max_items: {size}\n  builds:\n    max_items: {size}\n")
    with open_inbox(user) as inbox:
        publish(inbox, "events", size, lambda payload: f"job{payload['run'] % 1000}")
        publish(inbox, "builds", size, lambda payload: f"job{payload['run'] // 5}")
        subscribe_idly(inbox, "idle")
        inbox.subscribe("tasks", "idle", "events", start="new", share="one", consume="on-ack")
        inbox.subscribe("plain", "plain", "events", limit=5)
        inbox.subscribe("shaped", "shaped", "events", limit=5, filter=FILTER, template=TEMPLATE)
        inbox.subscribe("built", "builder", "builds", start="new")


def publish(inbox, queue, count, key=None):
    for start in range(0, count, _AT_A_TIME):
        inbox.publish_many(queue, map(event, range(start, min(start + _AT_A_TIME, count))), key)


def subscribe_idly(inbox, subscriber, **rules):
    """Three subscriptions of different kinds, with nothing to read."""
    kinds = {
        "failures": {"filter": FILTER},
        "reviews": {"consume": "on-ack"},
        "checks": {"select": "latest-per-key", "brief": True},
    }
    for name, kind in kinds.items():
        inbox.subscribe(name, subscriber, "events", start="new", **kind, **rules)
