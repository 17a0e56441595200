"""The commands that run all day, against the floor F and against simplebroker."""

import json
import shutil

from benchmark import inboxes
from benchmark.timing import Job, interleave, print_table

FLOOR = "import _sqlite3,sys;_sqlite3.connect(sys.argv[1]).execute('SELECT * FROM t').fetchall()"
MAKE_FLOOR = (
    "import sqlite3,sys;sqlite3.connect(sys.argv[1])"
    ".executescript('PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS t(x)')"
)


def floor(user):
    """The same interpreter importing `_sqlite3`, opening a WAL database and running one SELECT."""
    python = str(user.bin / "python3")
    Job(user, [python, "-ISc", MAKE_FLOOR, "floor.db"]).run()
    return Job(user, [python, "-ISc", FLOOR, "floor.db"])


def commands(user):
    settings = json.loads(user("install", "claude", "--as", "idle", "--print"))
    hook = ["/bin/sh", "-c", settings["hooks"]["PostToolBatch"][0]["hooks"][0]["command"]]
    for name, size in (("small.json", 500), ("large.json", 1 << 20)):
        fields = {"session_id": "1", "hook_event_name": "PostToolBatch", "output": "x" * size}
        (user.work / name).write_text(json.dumps(fields))
    program = str(user.program)
    pull = [program, "pull", "--due", "--as"]
    publish = [program, "publish", "builds", inboxes.event(1).decode()]
    return {
        "Idle `pull --due`": Job(user, [*pull, "idle"]),
        "Idle `hook claude`": Job(user, hook, user.work / "small.json", piped=True),
        "Idle `hook claude`, 1 MiB event": Job(user, hook, user.work / "large.json", piped=True),
        "`publish`, with a trim": Job(user, publish, expect=b"\n"),
        # Five whole events do not fit in the default budget.
        "Pull of 5": Job(user, [*pull, "plain", "--max-bytes=2000"], expect=b"delivered=5"),
        "Pull of 5, filter and template": Job(user, [*pull, "shaped"], expect=b"delivered=5"),
    }


def measure(bench):
    bench.print_for_each_python("Command", lambda user: _against_the_floor(user, bench.rounds))


def _against_the_floor(user, rounds):
    inboxes.fill(user, 10_000)
    base, jobs = floor(user), commands(user)
    interleave([base, *jobs.values()], rounds)
    return {"F": f"{base.cpu * 1000:.1f} ms", **{n: job.against(base) for n, job in jobs.items()}}


def at_scale(bench):
    small, large = bench.user(), bench.user()
    inboxes.fill(small, 10_000)
    inboxes.fill(large, 1_000_000, others=100)
    before, after = commands(small), commands(large)
    interleave([*before.values(), *after.values()], bench.rounds)
    # Last, because it gives the idle subscriber something to read.
    small("subscribe", "abandoned", "--as", "gone", "--queue", "events")  # So that neither trims.
    name, publish = "`publish` to the abandoned queue", [bench.program, "publish", "events", "{}"]
    before[name], after[name] = (Job(each, publish, expect=b"\n") for each in (small, large))
    interleave([before[name], after[name]], bench.rounds)
    shutil.rmtree(large.root)
    print_table(["Command", "Ratio"], [[n, after[n].against(before[n])] for n in before])
