"""Streams, waiters and racing publishers."""

import os
import random
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.user import finish

from benchmark import inboxes
from benchmark.timing import Job, interleave, print_table
from tundish import Inbox

BARE_INSERT = """import sqlite3, sys, time
db = sqlite3.connect('bare/bare.db')
db.executescript('''PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
    CREATE TABLE IF NOT EXISTS items
        (id INTEGER PRIMARY KEY AUTOINCREMENT, queue, key, created_at, payload);
    CREATE INDEX IF NOT EXISTS items_in_queue ON items (queue, id)''')
now = int(time.time())
with db:
    db.executemany('INSERT INTO items (queue, created_at, payload) VALUES (?, ?, ?)',
        (('q', now, line.rstrip()) for line in sys.stdin))
db.close()"""


def measure(bench):
    for part in (stream, waiter, race):
        print_table(["Work", "Figure"], part(bench.user(), bench).items())


def stream(user, options):
    compact = b"".join(map(inboxes.event, range(100_000)))
    spaced = compact.replace(b'":', b'": ').replace(b',"', b', "').replace(b'xxxxxxxxxxx"', b'"')
    escaped = spaced.replace(b'"xxxxxx', b'"\\u00e9')
    inboxes.fill(user, 10_000)
    insert = [user.bin / "python3", "-ISc", BARE_INSERT]
    (user.work / "bare").mkdir()
    (user.work / "first").write_bytes(compact[: len(compact) // 10])
    Job(user, insert, user.work / "first").run()
    folders = {
        folder: shutil.copytree(folder, f"{folder}.kept")
        for folder in (user.database.parent, user.work / "bare")
    }

    def restore():
        for folder, kept in folders.items():
            shutil.rmtree(folder)
            shutil.copytree(kept, folder)
        os.sync()  # Or the job's first sync would pay for writing the copy.

    def ratio(queue, data):
        lines = user.work / "lines"
        lines.write_bytes(data)
        publish = [user.program, "publish", queue, "--each"]
        ours = Job(user, publish, lines, piped=True, expect=b"\n120000\n", before=restore)
        bare = Job(user, insert, lines, piped=True, before=restore)
        interleave([ours, bare], max(options.rounds // 20, 3))
        return ours.against(bare)

    return {
        "Compact": ratio("events", compact),
        "With spaces": ratio("events", spaced),
        "And `\\u` escapes": ratio("events", escaped),
        "Compact, to a queue without readers, which trims": ratio("unread", compact),
        "Peak memory": f"{max(_peak_mb(user, data) for data in (compact, escaped))} MB",
    }


def _peak_mb(user, data):
    # A child's rusage includes the memory of the process that forked it, so ask the kernel.
    with (user.work / "ids").open("wb") as ids:
        process = user.start("publish", "events", "--each", stdout=ids)
        process.stdin.write(data)
        process.stdin.flush()
        time.sleep(1)
        peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        finish(process)
    return int(peak) >> 10


def waiter(user, options):
    inboxes.fill(user, 10_000)
    user("subscribe", "news", "--as", "waiter", "--queue", "news")
    delays = []
    with Inbox(user.database, user.config) as inbox:
        for _ in range(max(options.rounds // 4, 5)):
            process = user.start("pull", "--due", "--as", "waiter", "--wait", "1m")
            time.sleep(0.2 + random.random() / 50)
            inbox.publish("news", 1)
            committed = time.perf_counter()
            assert process.stdout.read(1)
            delays.append(time.perf_counter() - committed)
            finish(process)
    process = user.start("pull", "--due", "--as", "waiter", "--wait", "12")
    time.sleep(1)
    before = _cpu_seconds(process.pid)
    time.sleep(10)
    share = (_cpu_seconds(process.pid) - before) / 10
    finish(process)
    return {
        "From a commit to the output, median": f"{statistics.median(delays) * 1000:.1f} ms",
        "Of a core, while idle": f"{share:.1%}",
    }


def race(user, options):
    inboxes.fill(user, 10_000)

    user("publish", "builds", "{}")  # Another Python's first run compiles the program.

    def publisher(_):
        waits = []
        for _ in range(max(options.rounds // 4, 5)):
            started = time.perf_counter()
            user("publish", "builds", "{}")
            waits.append(time.perf_counter() - started)
        return waits

    with ThreadPoolExecutor(16) as pool:
        waits = [wait for some in pool.map(publisher, range(16)) for wait in some]
    return {
        f"Median of {len(waits)}": f"{statistics.median(waits):.2f} s",
        "Longest": f"{max(waits):.2f} s",
    }


def _cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
