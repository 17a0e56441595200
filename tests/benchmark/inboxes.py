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


def open_inbox(user, **options):
    return Inbox(user.server.url if user.server else user.database, user.config, **options)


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


def publish_logs(user, count):
    """Each is 1 MiB of an Actions job: colours, times, warnings, and a failure before the end."""
    lines = ["##[group]Run make -k test", "shell: /usr/bin/bash -e {0}", "##[endgroup]"]
    for n in range(4750):
        lines.append(f"\x1b[32m✓\x1b[0m tests/part_{n}/test_orders.py::test_case_{n} ({n % 97} ms)")
        if n % 10 == 0:
            lines.append(f"src/part_{n}.c:{n}:9: warning: unused variable 'total' [-Wunused]")
        lines.append(
            f"cc -O2 -Wall -c /home/runner/work/shop/shop/src/part_{n}.c -o out/part_{n}.o"
        )
    lines.insert(-200, "src/price.c:42:7: error: 'totl' undeclared")
    lines += ["##[error]Process completed with exit code 2.", "Post job cleanup."]
    log = "".join(f"2030-01-01T00:11:00.1234567Z {line}\n" for line in lines)
    with open_inbox(user) as inbox:
        inbox.publish_many("logs", [log] * count)


def subscribe_idly(inbox, subscriber, **rules):
    """Three subscriptions of different kinds, with nothing to read."""
    kinds = {
        "failures": {"filter": FILTER},
        "reviews": {"consume": "on-ack"},
        "checks": {"select": "latest-per-key", "brief": True},
    }
    for name, kind in kinds.items():
        inbox.subscribe(name, subscriber, "events", start="new", **kind, **rules)
