"""Memory and reading follow the work in hand, not the size of the queue or the stream."""

import contextlib
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from support.hazards import MIB, sql, subscribe
from support.user import User, finish

MB = 1_000_000
LATEST = ("--select", "latest", "--limit", 1000)
# A process inherits the peak of the one that started it, so a small one stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=sys.stderr)
"""


def measure(user, *command, source=subprocess.DEVNULL, **options):
    """The output of a command, and the peak memory of its largest process."""
    wrapped = ("-Sc", MEASURE, "tundish", *command)
    result = finish(user.start(*wrapped, program="python3", stdin=source, **options))
    assert result.code == 0, result.err
    return result.out, int(result.err)


def bytes_read(user, command):
    """The kernel adds a child's count to the shell's."""
    result = user.shell(f"tundish {command} >/dev/null; head -1 /proc/$$/io")
    assert (result.code, result.err) == (0, "")
    return int(result.out.removeprefix("rchar:"))


@pytest.fixture(scope="module")
def hoarder(tmp_path_factory, built, pretence):
    """A user with 1000 items of 1 MiB. Copying one is much quicker than publishing them all."""
    user = User(tmp_path_factory.mktemp("hoard") / "user", built, pretence)
    user.publish("q", "x" * MIB)
    with contextlib.closing(sqlite3.connect(user.database)) as db:
        db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            WITH RECURSIVE copies (n) AS (SELECT 2 UNION SELECT n + 1 FROM copies WHERE n < 1000)
            INSERT INTO items SELECT n, queue, key, created_at, size, payload
                FROM copies, (SELECT * FROM items LIMIT 1);
            UPDATE queues SET item_count = 1000;
        """)
    yield user
    user.end_processes()
    shutil.rmtree(user.root)


@pytest.mark.parametrize(
    ("rules", "flags", "first_item"),
    [
        pytest.param((), (), '[q#1] "xxx', id="text"),
        pytest.param(("--template", ".payload | length"), (), f"\n{MIB}\n", id="template"),
        pytest.param(("--filter", ".id == 1"), (), '[q#1] "xxx', id="filter"),
        pytest.param(LATEST, (), '[q#1000] "xxx', id="latest"),
        pytest.param((*LATEST, "--filter", ".id > 999"), (), '[q#1000] "xxx', id="latest-filter"),
        pytest.param((), ("--json",), '"items":[{"id":1,', id="json"),
        pytest.param(LATEST, ("--json",), '"items":[{"id":985,', id="latest-json"),
    ],
)
def test_a_pull_over_a_thousand_large_items_stays_under_150_mb(hoarder, rules, flags, first_item):
    subscribe(hoarder, *rules)
    output, peak = measure(hoarder, "pull", "s", "--as", "reviewer", *flags)
    hoarder("delete", "s", "--force")
    assert first_item in output[:999]
    assert peak < 150 * MB


def test_a_pull_that_passes_over_all_of_them_stays_under_150_mb(hoarder):
    """A filter gets only as far as its 2 s allow, so acks are what make a scan go all the way."""
    subscribe(hoarder, "--share", "one", name="acked")
    acks = "INSERT INTO acks SELECT 'acked', id, 'builder', 0 FROM items WHERE id < 1000"
    sql(hoarder.database, acks)
    output, peak = measure(hoarder, "pull", "acked", "--as", "reviewer")
    assert '[q#1000] "xxx' in output
    assert peak < 150 * MB


def test_a_listing_of_large_items_is_streamed(hoarder):
    assert measure(hoarder, "list", "q", "--limit", 200, stdout=subprocess.DEVNULL)[1] < 150 * MB


@pytest.mark.parametrize(
    ("flags", "count"),
    [((), 30_000), (("--text",), 30_000), (("--dedupe", "1d", "--key-from", ".n"), 3000)],
    ids=["json", "text", "keyed"],
)
def test_a_stream_needs_no_more_memory_for_being_long(user, flags, count):
    source, padding = user.work / "source", "x" * (36 * MB // count)

    def peak(count):
        source.write_text("".join(f'{{"n":{n},"text":"{padding}"}}\n' for n in range(count)))
        with source.open("rb") as file:
            output, peak = measure(user, "publish", "q", "--each", *flags, source=file)
        assert output.count("\n") == count
        return peak

    assert peak(count) < peak(count // 6) + 15 * MB


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel does not count reads")
def test_a_long_history_adds_next_to_nothing_to_what_a_command_reads(make_user):
    def reads(history):
        user = make_user()
        user.configure(f"queues:\n  q: {{max_items: {history}, max_age: 1d}}\n")
        subscribe(user, "--share", "one", name="acked")
        subscribe(user, "--consume", "on-ack", name="unacked")
        subscribe(user, "--consume", "on-ack", "--share", "one", "--max-attempts", 1, name="parked")
        user.set_time(1000)
        user("publish", "q", "--each", "--dedupe", "1d", stdin="\n".join(map(str, range(history))))
        for time in (1000, 9000):
            user.set_time(time)
            while user("pull", "--due", "--as", "reviewer", "--max-bytes", MIB):
                pass
        due = "pull --due --as reviewer"
        ack = "ack 1 --as reviewer --subscription parked"
        commands = {"idle": due, "ack": ack, "publish": "publish q -1 --dedupe 1d", "pull": due}
        return {name: bytes_read(user, command) for name, command in commands.items()}

    short, long = reads(100), reads(20_000)
    added_pages = {name: (long[name] - short[name]) // 4096 for name in short}
    assert {name: pages for name, pages in added_pages.items() if pages > 40} == {}
