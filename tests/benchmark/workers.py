"""Programs that publish and work on tasks, beside the same work on simplebroker."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmark import inboxes
from benchmark.timing import Job, interleave, milliseconds, print_table

_WORKER = Path(__file__).with_name("worker.py")
_CYCLES = 10
_PUBLISHERS = 16


def measure(bench):
    user = bench.user()
    rows = []
    for work, size in {"A task on its own": 1, "A task in a batch of 100": 100}.items():
        rounds = _seconds_a_task(bench, size)
        ratio = statistics.median(ours / theirs for ours, theirs in rounds)
        medians = map(statistics.median, zip(*rounds))
        rows.append([work, *(f"{seconds * 1000:.3f} ms" for seconds in medians), f"{ratio:.2f}"])

    user("subscribe", "tasks", "--as=worker", "--queue=tasks")
    user("write", "other", "hello", program=bench.simplebroker / "broker")
    ours = Job(user, [user.program, "pull", "tasks", "--as=worker"])
    theirs = Job(user, [bench.simplebroker / "broker", "read", "tasks"], exit_code=2)
    interleave([ours, theirs], max(bench.rounds // 5, 1))
    figures = [milliseconds(ours.cpu), milliseconds(theirs.cpu), f"{ours.ratio(theirs):.2f}"]
    rows.append(["A command that finds no task", *figures])
    print_table(["CPU for", "tundish", "simplebroker", "Ratio"], rows)


def _seconds_a_task(bench, size):
    """A pair for each round: on tundish, and on simplebroker."""
    payloads = json.dumps([inboxes.event(run) for run in range(size)])
    python, env = bench.simplebroker / "python", {"PYTHONPATH": str(bench.program)}
    arguments = _WORKER, _CYCLES, max(bench.rounds // 4, 1)
    return json.loads(bench.user()(*arguments, program=python, env=env, stdin=payloads))


def race(bench):
    user = bench.user()
    inboxes.fill(user, 10_000)

    def publish(_):
        started = time.perf_counter()
        user("publish", "builds", "{}")
        return time.perf_counter() - started

    with ThreadPoolExecutor(_PUBLISHERS) as pool:
        waits = list(pool.map(publish, range(bench.rounds * 4)))
    figures = [milliseconds(statistics.median(waits)), milliseconds(max(waits))]
    header = [f"{_PUBLISHERS} publishers at once", "Median", "Longest"]
    print_table(header, [[f"Elapsed time of {len(waits)} commands", *figures]])
