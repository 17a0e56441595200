"""The commands that run all day, against the floor F and against simplebroker."""

import json
import shutil
import sys
from pathlib import Path

from benchmark import inboxes
from benchmark.timing import Job, interleave, print_table

FLOOR = "import _sqlite3,sys;_sqlite3.connect(sys.argv[1]).execute('SELECT * FROM t').fetchall()"
MAKE_FLOOR = (
    "import sqlite3,sys;sqlite3.connect(sys.argv[1])"
    ".executescript('PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS t(x)')"
)


def floor(user):
    """The same interpreter importing `_sqlite3`, opening a WAL database and running one SELECT."""
    python = str((user.bin / "python3").resolve())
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


def against_the_floor(make_user, options):
    columns = {}
    for python in options.python:
        user = make_user(python=python)
        inboxes.fill(user, 10_000)
        base, jobs = floor(user), commands(user)
        interleave([base, *jobs.values()], options.rounds)
        version = user("-V", program="python3").split()[1]
        columns[version] = {
            "F": f"{base.cpu * 1000:.1f} ms ({base.wall * 1000:.1f} ms)",
            **{n: f"{j.cpu / base.cpu:.2f} ({j.wall / base.wall:.2f})" for n, j in jobs.items()},
        }
    works = next(iter(columns.values()))
    rows = [[work, *(column[work] for column in columns.values())] for work in works]
    print_table("CPU time as a multiple of F (wall time in brackets)", ["Work", *columns], rows)


def against_simplebroker(make_user, options):
    broker = shutil.which("broker", path=Path(sys.executable).parent)
    assert broker, "this needs simplebroker: pip install simplebroker"
    user = make_user()
    inboxes.fill(user, 10_000)
    Job(user, [broker, "write", "other", "hello"]).run()
    ours, theirs = (
        commands(user)["Idle `pull --due`"],
        Job(user, [broker, "read", "q"], exit_code=2),
    )
    interleave([ours, theirs], options.rounds)
    row = ["Empty `broker read`", f"{theirs.cpu / ours.cpu:.1f}", f"{theirs.wall / ours.wall:.1f}"]
    print_table("simplebroker as a multiple of the idle pull", ["Work", "CPU", "Wall"], [row])


def at_scale(make_user, options):
    small, large = make_user(), make_user()
    inboxes.fill(small, 10_000)
    inboxes.fill(large, 1_000_000, others=100)
    pairs = list(zip(commands(small).items(), commands(large).values()))
    interleave([job for (_, base), big in pairs for job in (base, big)], options.rounds)
    rows = [[n, f"{b.cpu / a.cpu:.2f}", f"{b.wall / a.wall:.2f}"] for (n, a), b in pairs]
    # Last, because it gives the idle subscriber something to read.
    publish = [str(small.program), "publish", "events", "{}"]
    a, b = (Job(user, publish, expect=b"\n") for user in (small, large))
    interleave([a, b], options.rounds)
    rows.append(
        ["`publish` to the abandoned queue", f"{b.cpu / a.cpu:.2f}", f"{b.wall / a.wall:.2f}"]
    )
    print_table("A million items as a multiple of 10,000", ["Work", "CPU", "Wall"], rows)
