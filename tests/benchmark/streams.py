"""100,000 lines on their way in, and past a filter that wants none of them."""

import os
import shutil
import sys
import time
from pathlib import Path

from support.user import finish

from benchmark import inboxes, startup
from benchmark.timing import Job, interleave, print_table

_LINES = 100_000
_MISMATCH = '.payload.state == "passed"'
_BARE_INSERT = """import sqlite3, sys, time
db = sqlite3.connect('bare.db')
db.executescript('''PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
    CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, queue, key, created_at, payload);
    CREATE INDEX items_in_queue ON items (queue, id)''')
now = int(time.time())
with db:
    db.executemany('INSERT INTO items (queue, created_at, payload) VALUES (?, ?, ?)',
        (('q', now, line.rstrip()) for line in sys.stdin))
db.close()"""
_BARE_FILTER = """import jq, sys
print(jq.compile(f'select({{payload: .}} | {sys.argv[1]})').input_text(sys.stdin.read()).all())"""


def publishing(bench):
    user, lines = _user_with_lines(bench)

    def empty():
        shutil.rmtree(user.database.parent, ignore_errors=True)
        (user.work / "bare.db").unlink(missing_ok=True)
        user("subscribe", "behind", "--as=reader", "--queue=events")
        os.sync()

    def job(*argv, expect=b"\n%d\n" % _LINES):
        return Job(user, argv, lines, piped=True, expect=expect, before=empty)

    publish = [user.program, "publish", "--each"]
    plain = job(*publish, "events")
    jobs = {
        "Python's `executemany`, with no checks": job(
            user.bin / "python3", "-ISc", _BARE_INSERT, expect=b""
        ),
        "`publish --each`": plain,
        "To a queue without readers, which it trims": job(*publish, "unread"),
        "With `--jq '{run, state}'`": job(*publish, "events", "--jq={run, state}"),
        "With `--key-from .job`, all one key": job(*publish, "events", "--key-from=.job"),
        "With `--key-from .run`, each its own key": job(*publish, "events", "--key-from=.run"),
    }
    interleave(list(jobs.values()), max(bench.rounds // 15, 1), warm_up=False)
    rows = [[name, f"{each.cpu:.2f} s", f"{each.ratio(plain):.1f}"] for name, each in jobs.items()]
    print_table([f"{_LINES:,} lines", "CPU", "Against `publish --each`"], rows)
    print(f"\nA stream's memory peaks at {_peak_megabytes(user, lines)} MB.")


def filtering(bench):
    user, lines = _user_with_lines(bench)
    user("subscribe", "passes", "--as=reader", "--queue=events", "--filter", _MISMATCH)
    user("publish", "events", "--each", stdin=lines.read_bytes() + b'{"state": "passed"}')

    def until_the_match(job):
        """The CPU seconds and the runs that it takes."""
        user("seek", "passes", 1, "--as=reader")
        seconds = []
        while user.status("passes", "reader")["unread"]:
            seconds.append(job.run()[0])
        return sum(seconds), len(seconds)

    pull = [user.program, "pull", "--due", "--as=reader", "--wait=1m"]
    bare = Job(user, [sys.executable, "-Ic", _BARE_FILTER, _MISMATCH], lines, expect=b"[]")
    ways = {
        "The jq wheel alone, on the lines": lambda: (bare.run()[0], 1),
        "Hooks": lambda: until_the_match(startup.hook(user, "reader", expect=None)),
        "`pull --wait`": lambda: until_the_match(Job(user, pull, expect=b"delivered=1")),
    }
    rounds = [[way() for way in ways.values()] for _ in range(3)]
    medians = [sorted(samples)[1] for samples in zip(*rounds)]
    rows = [[name, f"{seconds:.2f} s", runs] for name, (seconds, runs) in zip(ways, medians)]
    print_table([f"Past {_LINES:,} mismatches", "CPU", "Processes"], rows)


def _user_with_lines(bench):
    user = bench.user()
    (user.work / "lines").write_bytes(inboxes.lines(_LINES))
    return user, user.work / "lines"


def _peak_megabytes(user, lines):
    # A child's rusage includes the memory of the process that forked it, so ask the kernel.
    with (user.work / "ids").open("wb") as ids:
        process = user.start("publish", "events", "--each", stdout=ids)
        process.stdin.write(lines.read_bytes())
        process.stdin.flush()
        time.sleep(1)
        peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        finish(process)
    return int(peak) >> 10
