"""Many processes at once: none fails, none waits without need, and nothing is given twice."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import hazards
from support.hazards import subscribe
from support.stopwatches import Stopwatch
from support.user import finish

from tundish import Inbox, LockedError


def race(user, commands, stdin=""):
    """The outputs of commands that are let go together, and must all succeed."""
    gate = ("-c", 'echo >&2; read -r _; exec tundish "$@"', "sh")
    processes = [user.start(*gate, *command, program="sh") for command in commands]
    for process in processes:
        process.stderr.readline()
    for process in processes:
        process.stdin.write(f"\n{stdin}".encode())
    for process in processes:
        process.stdin.close()
    results = [finish(process) for process in processes]
    assert [result for result in results if result.code or result.err] == []
    return [result.out for result in results]


@pytest.mark.parametrize("_attempt", range(3))
def test_sixteen_publishers_race_to_create_the_database(anyone, _attempt):
    outputs = race(anyone, [("publish", "q", n) for n in range(16)])
    stored = {item["id"]: item["payload"] for item in anyone.json_lines("list", "q")}
    assert stored == {int(output): n for n, output in enumerate(outputs)}
    assert sorted(stored) == list(range(1, 17))


def test_readers_and_subscribers_can_join_the_race_to_create_it(anyone):
    rules = ("--queue", "q", "--filter", ".payload")
    commands = [
        command
        for n in range(4)
        for command in [
            ("subscribe", "s", "--as", f"w{n}", *rules),
            ("publish", "q", n),
            ("status",),
            ("list", "q"),
        ]
    ]
    assert "".join(race(anyone, commands)).count("created s\n") == 1
    for n in range(4):
        assert hazards.total("delivered", anyone("pull", "s", "--as", f"w{n}")) == 4


@pytest.mark.parametrize("consume", ["on-read", "on-ack"])
def test_sixteen_publishers_and_eight_workers_share_one_queue(anyone, consume):
    workers = [f"w{n}" for n in range(8)]
    subscribe(anyone, "--share", "one", "--consume", consume, "--limit", 7, to="w0")
    race(anyone, [("subscribe", "s", "--as", worker) for worker in workers])
    all_published = threading.Event()

    def publish(number):
        stream = anyone.start("publish", "q", "--each")
        ids = [int(hazards.send(stream, number)) for _ in range(4)]
        assert finish(stream).code == 0
        return [*ids, int(anyone("publish", "q", number))]

    def work(worker):
        ids = []
        while True:
            is_last_look = all_published.is_set()
            wait = () if is_last_look else ("--wait", 1)
            batches = anyone.json_lines("pull", "s", "--as", worker, "--json", *wait)
            if is_last_look and not batches:
                return ids
            taken = [item["id"] for batch in batches for item in batch["items"]]
            if taken:
                assert anyone("ack", taken[0], "--as", worker) == f"acked {taken[0]}\n"
            ids += taken

    with ThreadPoolExecutor(24) as pool:
        working = pool.map(work, workers)
        try:
            published = list(pool.map(publish, range(16)))
        finally:
            all_published.set()
        delivered = [item_id for ids in working for item_id in ids]

    assert all(ids == sorted(ids) for ids in published)
    assert sorted(n for ids in published for n in ids) == list(range(1, 16 * 5 + 1))
    assert sorted(delivered) == list(range(1, 16 * 5 + 1))
    hazards.assert_sound(anyone)


def test_pollers_that_race_with_dedupe_publish_each_event_once(anyone):
    events = "\n".join(json.dumps({"run": n}) for n in range(50))
    poller = ("publish", "q", "--each", "--key-from", ".run", "--dedupe", "1d")
    outputs = race(anyone, [poller] * 8, stdin=events)
    stored = anyone.json_lines("list", "q", "--limit=-1")
    assert [item["key"] for item in stored] == [str(n) for n in range(50)]
    assert set(outputs) == {"".join(f"{item['id']}\n" for item in stored)}


def test_reading_and_an_idle_pull_do_not_wait_for_a_writer(anyone):
    subscribe(anyone, "--start", "new", name="idle", to="builder", queue="other")
    writer = hazards.hold_the_lock(anyone)
    assert anyone("list") == "q\t1\n"
    assert [item["id"] for item in anyone.json_lines("list", "q")] == [1]
    assert json.loads(anyone("show", 1))["id"] == 1
    assert anyone.status("s", "reviewer")["cursor"] == 0
    assert anyone("leases") == ""
    assert anyone("check") == "ok\n"
    assert anyone("subscribe", "s", "--as", "reviewer").startswith("rules: ")
    assert hazards.total("delivered", hazards.pull(anyone, "--peek")) == 1
    assert anyone("pull", "idle", "--as", "builder") == ""
    assert anyone("pull", "--due", "--as", "builder") == ""
    assert writer.poll() is None
    assert anyone.status("s", "reviewer")["cursor"] == 0


def test_a_deadline_bounds_the_wait_for_a_lock(anyone):
    writer = hazards.hold_the_lock(anyone)
    message = anyone.fails(1, "pull", "s", "--as", "reviewer", env={"GAFF_TIMEOUT_MS": "700"})
    assert hazards.missed_deadline(message)
    writer.kill()
    assert hazards.total("delivered", hazards.pull(anyone)) == 1


def test_a_writer_waits_its_turn_for_a_lock(anyone):
    writer = hazards.hold_the_lock(anyone)
    patient = anyone.start("pull", "s", "--as", "reviewer")
    anyone.fails(1, "pull", "s", "--as", "reviewer", env={"GAFF_TIMEOUT_MS": "500"})
    assert patient.poll() is None
    writer.kill()
    assert hazards.total("delivered", finish(patient).out) == 1


def test_a_lock_that_stays_taken_is_reported_after_30_seconds(tmp_path):
    stopwatch = Stopwatch(tick=0.25)
    with Inbox(tmp_path / "inbox.db", stopwatch=stopwatch) as inbox:
        inbox.publish("q", 1)
        other = sqlite3.connect(tmp_path / "inbox.db", isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        stopwatch.now = 0
        with pytest.raises(LockedError, match="database is locked"):
            inbox.publish("q", 2)
        assert 30 <= stopwatch.now < 31
        other.close()
        assert inbox.publish("q", 2) == 2
