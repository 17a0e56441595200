"""Commands on PostgreSQL, with fsync on and SCRAM: on loopback, and 10 ms away."""

import json
import statistics
import time

from support.postgres import Server
from support.proxy import Proxy

from benchmark import inboxes
from benchmark.startup import commands
from benchmark.timing import interleave, milliseconds, print_table

LATENCY = 0.01
RUNS = 7
EVENT = json.dumps({"session_id": "1", "hook_event_name": "PostToolBatch"})
LEASES = {"share": "one", "consume": "on-ack"}
HOLDINGS = {
    "1 subscription": (1, {}),
    "20 subscriptions": (20, {}),
    "20, with leases": (20, LEASES),
    "20, with filters": (20, {"filter": inboxes.FILTER}),
}


def measure(bench):
    with Server() as server:
        _print_commands(bench.user(), server.new_database(), max(bench.rounds // 3, 3))
        rows = [
            [name, *_from_afar(bench.user(), server.new_database(), *holding)]
            for name, holding in HOLDINGS.items()
        ]
    header = ["An item in each of", "A hook's round trips", "Its time", "A pull under gaff"]
    print_table([*header, "Whole, within 300 ms"], rows)


def _print_commands(user, db, rounds):
    user.connect(db)
    inboxes.fill(user, 10_000)
    jobs = commands(user)
    interleave(list(jobs.values()), rounds)
    rows = [[name, milliseconds(job.cpu), milliseconds(job.wall)] for name, job in jobs.items()]
    print_table(["Command", "Its CPU", "Its time"], rows)


def _from_afar(user, db, count, rules):
    with db.inbox() as inbox, Proxy(db, latency=LATENCY) as link:
        flags = ("--as", "agent", "--max-bytes", 9000, "--db", link.url)

        def timed(*command, **options):
            """The trips after the login, the seconds, and whether every item was printed."""
            ids = [inbox.publish(f"q{n}", {"state": "failed"}) for n in range(count)]
            started, results = time.perf_counter(), []
            trips = link.trips_of(lambda: results.append(user.run(*command, *flags, **options)))
            seconds = time.perf_counter() - started
            return len(trips), seconds, all(f"#{n}]" in results[0].out for n in ids)

        for n in range(count):
            inbox.subscribe(f"s{n}", "agent", f"q{n}", **rules)
        timed("pull", "--due")  # It fills the cache.
        hooks = [timed("hook", "claude", "--receipts", stdin=EVENT) for _ in range(RUNS)]
        pulls = [timed("pull", "--due", env={"GAFF_TIMEOUT_MS": "300"}) for _ in range(RUNS)]
    assert all(is_whole for _, _, is_whole in hooks)
    return (
        max(trips for trips, _, _ in hooks),
        *(milliseconds(statistics.median(s for _, s, _ in runs)) for runs in (hooks, pulls)),
        f"{sum(is_whole and seconds < 0.3 for _, seconds, is_whole in pulls)} of {RUNS}",
    )
