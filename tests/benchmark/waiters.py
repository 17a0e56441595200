"""Fifty processes, each waiting on a queue of its own."""

import contextlib
import random
import statistics
import subprocess
import time
from pathlib import Path

from support.user import wait_until

from benchmark import inboxes
from benchmark.timing import milliseconds, print_table

_WAITERS = 50
_IDLE_SECONDS = 5
# It says when each write has returned, on the clock that all processes share.
_BROKER_WRITER = """import simplebroker, sys, time
queues = {}
for name in map(str.strip, sys.stdin):
    if name not in queues:
        queues[name] = simplebroker.Queue(name, persistent=True)
    queues[name].write('1')
    print(time.monotonic(), flush=True)"""


def measure(bench):
    rows = []
    for name, kind in {"`pull --wait`": _tundish, "simplebroker's `watch`": _simplebroker}.items():
        user = bench.user()
        with kind(bench, user) as (start, publish), contextlib.ExitStack() as stack:
            stack.callback(user.end_processes)
            rows.append([name, *_figures(start, publish, bench.rounds)])
    header = ["From a commit to the output", "The slowest tenth", "Of a core, each while idle"]
    print_table([f"{_WAITERS} waiters", *header], rows)


@contextlib.contextmanager
def _tundish(bench, user):
    def start(queue):
        inbox.subscribe(queue, queue, queue)
        return user.start("pull", "--due", "--as", queue, "--wait", "1h")

    def publish(queue):
        inbox.publish(queue, 1)
        return time.monotonic()

    with inboxes.open_inbox(user) as inbox:
        yield start, publish


@contextlib.contextmanager
def _simplebroker(bench, user):
    def start(queue):
        return user.start("-q", "watch", queue, program=bench.simplebroker / "broker")

    def publish(queue):
        print(queue, file=writer.stdin, flush=True)
        return float(writer.stdout.readline())

    command = [bench.simplebroker / "python", "-c", _BROKER_WRITER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=user.work, env=user.env, **pipes) as writer:
        publish("first")
        yield start, publish


def _figures(start, publish, rounds):
    waiters = {f"q{number}": _once_asleep(start(f"q{number}")) for number in range(_WAITERS)}
    time.sleep(1)
    before = _cpu_seconds(waiters.values())
    time.sleep(_IDLE_SECONDS)
    share = (_cpu_seconds(waiters.values()) - before) / _IDLE_SECONDS / _WAITERS
    delays = []
    for queue in random.choices(list(waiters), k=max(rounds // 2, 10)):
        waiter = waiters[queue]
        time.sleep(0.05)
        committed = publish(queue)
        assert waiter.stdout.read1()
        delays.append(time.monotonic() - committed)
        with contextlib.suppress(subprocess.TimeoutExpired):
            waiter.communicate(timeout=0.1)
            waiters[queue] = _once_asleep(start(queue))  # A pull ends with its delivery.
    slow = statistics.quantiles(delays, n=10)[-1]
    return milliseconds(statistics.median(delays)), f"over {milliseconds(slow)}", f"{share:.2%}"


def _once_asleep(process):
    """Neither kind sleeps before it has started to wait."""
    stat = Path(f"/proc/{process.pid}/stat")
    wait_until(lambda: stat.read_text().rpartition(") ")[2].startswith("S"))
    return process


def _cpu_seconds(processes):
    threads = (path for each in processes for path in Path(f"/proc/{each.pid}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
