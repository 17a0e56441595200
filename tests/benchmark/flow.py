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
    CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, queue, key, created_at, payload);
    CREATE INDEX items_in_queue ON items (queue, id)''')
now = int(time.time())
with db:
    db.executemany('INSERT INTO items (queue, created_at, payload) VALUES (?, ?, ?)',
        (('q', now, line.rstrip()) for line in sys.stdin))
db.close()"""


def stream(make_user, options):
    plain = b"".join(map(inboxes.event, range(100_000)))
    inputs = {
        "Compact": plain,
        "With spaces": plain.replace(b'":', b'": ').replace(b'xxxxxx"', b'"'),
        "With `\\u` escapes": plain.replace(b'"xxxxxx', b'"\\u00e9'),
    }
    rows = [[name, *_stream(make_user(), data, options)] for name, data in inputs.items()]
    title = "`publish --each` of 100,000 lines as a multiple of `executemany`"
    print_table(title, ["Lines", "CPU", "Wall", "Peak memory"], rows)


def _stream(user, data, options):
    user.configure("queues:\n  q: {}\n")
    lines = user.work / "lines"
    lines.write_bytes(data)

    def start_afresh():
        for folder in (user.database.parent, user.work / "bare"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)

    publish = [str(user.program), "publish", "q", "--each"]
    ours = Job(user, publish, lines, piped=True, expect=b"\n100000\n", before=start_afresh)
    insert = [str(user.bin / "python3"), "-ISc", BARE_INSERT]
    bare = Job(user, insert, lines, piped=True, before=start_afresh)
    interleave([ours, bare], max(options.rounds // 20, 3))

    # A child's rusage includes the memory of the process that forked it, so ask the kernel.
    with (user.work / "ids").open("wb") as ids:
        process = user.start("publish", "q", "--each", stdout=ids)
        process.stdin.write(data)
        process.stdin.flush()
        time.sleep(1)
        peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        finish(process)
    return f"{ours.cpu / bare.cpu:.2f}", f"{ours.wall / bare.wall:.2f}", f"{int(peak) >> 10} MB"


def waiter(make_user, options):
    user = make_user()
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
    row = [f"{statistics.median(delays) * 1000:.1f} ms", f"{share:.1%}"]
    print_table("A waiting pull", ["From commit to output, median", "Of a core, idle"], [row])


def race(make_user, options):
    user = make_user()
    inboxes.fill(user, 10_000)

    def publisher(_):
        waits = []
        for _ in range(max(options.rounds // 4, 5)):
            started = time.perf_counter()
            user("publish", "builds", "{}")
            waits.append(time.perf_counter() - started)
        return waits

    with ThreadPoolExecutor(16) as pool:
        waits = [wait for some in pool.map(publisher, range(16)) for wait in some]
    row = [len(waits), f"{statistics.median(waits):.2f} s", f"{max(waits):.2f} s"]
    title = f"16 racing publishers on {os.cpu_count()} cores, whole processes"
    print_table(title, ["Publishes", "Median", "Longest"], [row])


def _cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
