"""The inboxes that the benchmark measures."""

import json

from tundish import Inbox

FILTER = '.payload.state == "failed"'
TEMPLATE = '"\\(.payload.job) failed in run \\(.payload.run)"'


def event(number):
    """200 bytes of JSON, with its line end."""
    fields = {"run": number, "job": "test", "state": "failed", "branch": "main", "seconds": 12.5}
    text = json.dumps({**fields, "log": ""}, separators=(",", ":"))
    return f'{text[:-2]}{"x" * (199 - len(text))}"}}\n'.encode()


def fill(user, size, others=0):
    """Two queues of `size` items: `events` to pull from, and `builds`, which each publish trims.

    With `others`, that many more subscriptions read the two. One has acked every build, and one
    has abandoned every event.
    """
    user.configure(f"queues:\n  events:\n    max_items: {size}\n  builds:\n    max_items: {size}\n")
    with Inbox(user.server.url if user.server else user.database, user.config) as inbox:
        for queue in ("events", "builds"):
            chunks = (b"".join(map(event, range(n, n + 1000))) for n in range(0, size, 1000))
            inbox.publish_input(queue, chunks, lambda ids: None, each=True)
        inbox.subscribe("failures", "idle", "events", start="new", filter=FILTER)
        inbox.subscribe("reviews", "idle", "events", start="new", consume="on-ack")
        inbox.subscribe("tasks", "idle", "events", start="new", share="one", consume="on-ack")
        inbox.subscribe("plain", "plain", "events", limit=5)
        inbox.subscribe("shaped", "shaped", "events", limit=5, filter=FILTER, template=TEMPLATE)
        inbox.subscribe("built", "builder", "builds", start="new")
        if others:
            inbox.subscribe("abandoned", "gone", "events")
            inbox.subscribe("acked", "acker", "builds", share="one")
            while inbox.pull("acked", "acker", json=True):
                pass
        for number in range(others - 2):
            queue = ("events", "builds")[number % 2]
            inbox.subscribe(f"other{number}", f"agent{number}", queue, start="new")
