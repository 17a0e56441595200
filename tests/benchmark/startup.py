"""The commands that run all day, against the floor F."""

import json
import shutil

from support import repositories

from benchmark import inboxes
from benchmark.timing import Job, interleave, milliseconds
from tundish.inbox.subscribers import identify

FLOOR = "import _sqlite3,sys;_sqlite3.connect(sys.argv[1]).execute('SELECT * FROM t').fetchall()"
MAKE_FLOOR = (
    "import sqlite3,sys;sqlite3.connect(sys.argv[1])"
    ".executescript('PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS t(x)')"
)
_BRANCH = '[branch "{0}"]\n\tremote = origin\n\tmerge = refs/heads/{0}\n'


def measure(bench):
    bench.print_for_each_python("Command", lambda user: _against_the_floor(bench, user))


def floor(user):
    """The same interpreter importing `_sqlite3`, opening a WAL database and running one SELECT."""
    python = str(user.bin / "python3")
    Job(user, [python, "-ISc", MAKE_FLOOR, "floor.db"]).run()
    return Job(user, [python, "-ISc", FLOOR, "floor.db"])


def commands(user):
    """For an inbox that `inboxes.fill` has filled."""
    pull = [user.program, "pull", "--due", "--as"]
    publish = [user.program, "publish", "builds", inboxes.as_json(inboxes.event(1))]
    return {
        "An idle pull": Job(user, [*pull, "idle"]),
        "An idle hook": hook(user, "idle"),
        "A publish": Job(user, publish, expect=b"\n"),
        # Five whole events do not fit in the default budget.
        "A pull of 5 items": Job(user, [*pull, "plain", "--max-bytes=2000"], expect=b"delivered=5"),
        "The same, with a filter and a template": Job(
            user, [*pull, "shaped"], expect=b"delivered=5"
        ),
    }


def hook(user, subscriber, event="PostToolBatch", output_bytes=500, flags=(), **job):
    """Claude Code's event, answered by the command that `install` writes for it."""
    settings = json.loads(user("install", "claude", "--as", subscriber, "--print", *flags))
    command = settings["hooks"][event][0]["hooks"][0]["command"]
    fields = {"session_id": subscriber, "hook_event_name": event, "cwd": str(user.work)}
    stdin = user.root / f"{subscriber}-{event}-{output_bytes}.json"
    stdin.write_text(json.dumps({**fields, "output": "x" * output_bytes}))
    return Job(user, ["/bin/sh", "-c", command], stdin, piped=True, **job)


def _against_the_floor(bench, user):
    inboxes.fill(user, 10_000)
    with inboxes.open_inbox(user) as inbox:
        inbox.subscribe("brief", "hooked", "events", limit=3, brief=True)
        inbox.subscribe("logs", "logged", "logs", brief=True)
    base = floor(user)
    jobs = {
        **commands(user),
        "An idle `@here` hook": _here_hook(bench.user(user.python), branches=1),
        "The same, with 1,000 branches": _here_hook(bench.user(user.python), branches=1000),
        "An idle hook after 1 MiB of tool output": hook(user, "idle", output_bytes=1 << 20),
        "A hook that gives 3 `--brief` items": hook(user, "hooked", expect=b"delivered=3"),
    }
    jobs["The same, with 3 logs of 1 MiB"] = hook(
        user,
        "logged",
        flags=["--max-bytes=3000"],
        expect=b"delivered=3",
        before=lambda: inboxes.publish_logs(user, 3),
    )
    interleave([base, *jobs.values()], bench.rounds)
    first = Job(user, jobs["An idle pull"].argv)
    first.before = lambda: shutil.rmtree(user.cache, ignore_errors=True)
    interleave([first], 3)
    return {
        "Python alone (F)": milliseconds(base.cpu),
        **{name: f"{milliseconds(job.cpu)}, {job.ratio(base):.2f} F" for name, job in jobs.items()},
        "The first command after an upgrade": milliseconds(first.cpu),
    }


def _here_hook(user, branches):
    """In a session that has started, when both git and the inbox know of so many branches."""
    inboxes.fill(user, 10_000)
    git = repositories.new_checkout(user.work) / ".git"
    names = [*(f"topic-{number}" for number in range(1, branches)), "main"]
    with (git / "config").open("a") as config:
        config.writelines(map(_BRANCH.format, names))
    with inboxes.open_inbox(user) as inbox:
        inboxes.subscribe_idly(inbox, None, auto=True)
        for name in names:
            (git / "HEAD").write_text(f"ref: refs/heads/{name}\n")
            inbox.pull(None, identify("@here", str(user.work)))
        assert len({row.subscriber for row in inbox.status()}) > branches
    hook(user, "@here", "SessionStart", flags=["--watch=none"], expect=b"tundish").run()
    return hook(user, "@here", flags=["--watch=none"])
