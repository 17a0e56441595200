"""Memory follows the work in hand, not the size of the queue or the stream."""

import contextlib
import shutil
import sqlite3
import subprocess

import pytest
from support.hazards import MIB, sql, subscribe
from support.user import User, finish

MB = 1_000_000
HOARD = 300  # items of 1 MiB: more than a page of them, and twice the memory allowed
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


@pytest.fixture(scope="module")
def hoarder(tmp_path_factory, built, pretence):
    """A user with the hoard. Copying one item is much quicker than publishing them all."""
    user = User(tmp_path_factory.mktemp("hoard") / "user", built, pretence)
    user.publish("q", "x" * MIB)
    with contextlib.closing(sqlite3.connect(user.database)) as db:
        db.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            WITH RECURSIVE copies (n) AS
                (SELECT 2 UNION SELECT n + 1 FROM copies WHERE n < {HOARD})
            INSERT INTO items (id, queue, key, created_at, size, payload)
            SELECT n, queue, key, created_at, size, payload
                FROM copies, (SELECT * FROM items LIMIT 1);
            UPDATE queues SET item_count = {HOARD};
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
        pytest.param(LATEST, (), f'[q#{HOARD}] "xxx', id="latest"),
        pytest.param(
            (*LATEST, "--filter", f".id == {HOARD}"), (), f'[q#{HOARD}] "xxx', id="latest-filter"
        ),
        pytest.param((), ("--json",), '"items":[{"id":1,', id="json"),
        pytest.param(LATEST, ("--json",), f'"items":[{{"id":{HOARD - 15},', id="latest-json"),
    ],
)
def test_a_pull_over_many_large_items_stays_under_150_mb(hoarder, rules, flags, first_item):
    subscribe(hoarder, *rules)
    output, peak = measure(hoarder, "pull", "s", "--as", "reviewer", *flags)
    hoarder("delete", "s", "--force")
    assert first_item in output[:999]
    assert peak < 150 * MB


def test_a_pull_that_passes_over_all_of_them_stays_under_150_mb(hoarder):
    """A filter gets only as far as its 2 s allow, so acks are what make a scan go all the way."""
    subscribe(hoarder, "--share", "one", name="acked")
    acks = f"INSERT INTO acks SELECT 'acked', id, 'builder', 0, NULL FROM items WHERE id < {HOARD}"
    sql(hoarder.database, acks)
    output, peak = measure(hoarder, "pull", "acked", "--as", "reviewer")
    assert f'[q#{HOARD}] "xxx' in output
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
