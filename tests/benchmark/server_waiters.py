"""200 waiting pulls on PostgreSQL, each on a queue of its own, while others publish."""

import statistics
import time

from support.postgres import Server, cpu_seconds
from support.user import finish, wait_until

from benchmark.timing import milliseconds, print_table

WAITERS = 200
PUBLISHES_A_SECOND = 6
SECONDS = 10


def measure(bench):
    columns = {f"`max_connections` {most}": _crowd(bench.user(), most) for most in (300, 100)}
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    print_table([f"{WAITERS} waiters", *columns], rows)


def _crowd(user, max_connections):
    with Server(max_connections=max_connections) as server:
        db = server.new_database()
        user.connect(db)
        with db.inbox() as inbox:
            names = [f"w{n}" for n in range(WAITERS)]
            for name in names:
                inbox.subscribe(name, name, name)
            waiters = [user.start("pull", name, "--as", name, "--wait", "5m") for name in names]
            wait_until(lambda: all(map(_has_started, waiters)))
            time.sleep(3)
            return {
                "Their share of a core, with the server's": f"{_share(db, inbox, waiters):.0%}",
                "Connections that they hold": db.sessions() - 1,
                **_new_writers(user),
                **_delays(inbox, dict(zip(names, waiters))),
            }


def _has_started(process):
    with open(f"/proc/{process.pid}/maps") as maps:
        return "libpq" in maps.read()


def _share(db, inbox, waiters):
    """While items go to a queue that none of them reads. The server's work on those counts too."""

    def used():
        return db.server.cpu_seconds() + sum(cpu_seconds(waiter.pid) for waiter in waiters)

    before, began = used(), time.perf_counter()
    for _ in range(SECONDS * PUBLISHES_A_SECOND):
        inbox.publish("unrelated", 1)
        time.sleep(1 / PUBLISHES_A_SECOND)
    return (used() - before) / (time.perf_counter() - began)


def _new_writers(user, count=20):
    times = []
    for _ in range(count):
        began = time.perf_counter()
        user("publish", "unrelated", 1)
        times.append(time.perf_counter() - began)
    return {f"The slowest of {count} `publish` commands": milliseconds(max(times))}


def _delays(inbox, waiters):
    """Every twentieth gets its item alone, and then all the rest get theirs."""
    delays = []
    for name in list(waiters)[::20]:
        began = time.perf_counter()
        inbox.publish(name, 1)
        assert waiters[name].stdout.read(1)
        delays.append(time.perf_counter() - began)
        finish(waiters.pop(name))
    for name in waiters:
        inbox.publish(name, 1)
    assert all("delivered=1" in finish(waiter).out for waiter in waiters.values())
    return {
        "From a call of `publish` to the output, median": milliseconds(statistics.median(delays)),
        "The same, longest": milliseconds(max(delays)),
    }
