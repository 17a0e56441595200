"""The commands that run all day, against the floor F and against simplebroker."""

import json
import shutil
import subprocess

from benchmark import inboxes
from benchmark.timing import Job, interleave

# Its last release for Python 3.9 imports the second without asking for it.
SIMPLEBROKER = ["simplebroker<=8.7.2", "typing_extensions"]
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


def simplebroker(user):
    """Its version and its empty read, from the newest release that this user's Python can run."""
    venv = user.root / "simplebroker"
    subprocess.run([(user.bin / "python3").resolve(), "-m", "venv", venv], check=True)
    pip = [venv / "bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", *SIMPLEBROKER], check=True)
    broker = str(venv / "bin/broker")
    Job(user, [broker, "write", "other", "hello"]).run()
    version = user("--version", program=broker).split()[-1]
    return version, Job(user, [broker, "read", "q"], exit_code=2)


def against_the_floor(user, options):
    inboxes.fill(user, 10_000)
    base, jobs, (version, peer) = floor(user), commands(user), simplebroker(user)
    shaped = jobs["Pull of 5, filter and template"]
    jobs["The same, with the wheel embedded"] = Job(
        user, [options.embedded, *shaped.argv[1:]], expect=shaped.expect
    )
    interleave([base, peer, *jobs.values()], options.rounds)
    first = Job(user, jobs["Idle `pull --due`"].argv)
    first.before = lambda: shutil.rmtree(user.cache, ignore_errors=True)
    interleave([first], 5)
    return {
        "F": f"{base.cpu * 1000:.1f} ms ({base.wall * 1000:.1f} ms)",
        **{name: job.against(base) for name, job in jobs.items()},
        "A first idle pull, with no cache": f"{first.cpu * 1000:.0f} ms",
        "simplebroker": version,
        "Its empty read, against the idle pull": peer.against(jobs["Idle `pull --due`"]),
    }


def at_scale(user, options):
    small, large = user, options.make_user(python=user.python)
    inboxes.fill(small, 10_000)
    inboxes.fill(large, 1_000_000, others=100)
    before, after = commands(small), commands(large)
    interleave([*before.values(), *after.values()], options.rounds)
    # Last, because it gives the idle subscriber something to read.
    small("subscribe", "abandoned", "--as", "gone", "--queue", "events")  # So that neither trims.
    name, publish = "`publish` to the abandoned queue", [user.program, "publish", "events", "{}"]
    before[name], after[name] = (Job(each, publish, expect=b"\n") for each in (small, large))
    interleave([before[name], after[name]], options.rounds)
    shutil.rmtree(large.root)
    return {name: after[name].against(before[name]) for name in before}
