"""Reading a SQLite file where nothing can be written, and putting a backup in its place."""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import contents, hazards, read_only
from support.postgres import NO_SETTINGS
from support.user import finish, wait_until

import tundish
from tundish.store.databases import engine_for

# Reads a queue's count twice in one transaction, and waits for a line before the second.
READER = """import sys
sys.path.insert(0, sys.argv[1])
from tundish.errors import DatabaseError
from tundish.store.databases import engine_for
db = engine_for(sys.argv[2])
while sys.stdin.readline():
    try:
        with db.read():
            print(db.value("SELECT item_count FROM queues"), flush=True)
            sys.stdin.readline()
            count = db.value("SELECT COUNT(*) FROM items")
        print(count, flush=True)
    except DatabaseError as error:
        print(error, flush=True)
"""


def payloads(output):
    return [json.loads(line)["payload"] for line in output.splitlines()]


def start_stream(user, *lines):
    """It keeps the database open, so what it publishes stays in the log."""
    stream = user.start("publish", "q", "--each")
    for line in lines:
        assert hazards.send(stream, line)
    return stream


def kill(process):
    process.kill()
    process.wait()


@pytest.mark.parametrize("state", ["closed", "in use", "crashed", "without its index", "no WAL"])
def test_reading_in_a_read_only_folder(user, state):
    user.subscribe()
    user.publish("q", 1)
    stream = start_stream(user, 2)
    if state in ("closed", "no WAL"):
        finish(stream)
    elif state != "in use":
        kill(stream)
    if state == "without its index":
        Path(f"{user.database}-shm").unlink()
    if state == "no WAL":
        hazards.sql(user.database, "PRAGMA journal_mode = DELETE")
    before = contents.files(user.database.parent)
    reader = read_only.confined(user, user.database.parent)
    assert payloads(reader("list", "q")) == [1, 2]
    assert json.loads(reader("show", 2))["payload"] == 2
    assert reader("pull", "inbox", "--as", "w1", "--peek").endswith("[q#1] 1\n[q#2] 2\n")
    assert reader("copy-to", "copy.db") == "copied 2 items to copy.db\n"
    assert contents.files(user.database.parent) == before


def test_a_pull_in_a_read_only_folder_fails_before_it_prints(user):
    user.subscribe()
    user.publish("q", 1)
    program, *words = read_only.sandbox(user.database.parent)
    result = user.run(*words, "tundish", "pull", "inbox", "--as", "w1", program=program)
    assert (result.code, result.out) == (1, "")
    assert result.err.startswith(f"tundish: cannot use {user.database}: ")


@pytest.fixture
def sandboxed_reader(user):
    user.publish("q", 1)
    program, *words = read_only.sandbox(user.database.parent)
    source = Path(tundish.__file__).parent.parent
    return user.start(*words, sys.executable, "-c", READER, source, user.database, program=program)


def test_a_sandboxed_read_keeps_its_snapshot_while_writers_come_and_go(user, sandboxed_reader):
    for count in "123":
        assert hazards.send(sandboxed_reader, "begin") == count
        user.publish("q", "x" * 10_000)
        assert hazards.send(sandboxed_reader, "go on") == count


def test_a_sandboxed_read_fails_rather_than_mix_two_states(user, sandboxed_reader):
    assert hazards.send(sandboxed_reader, "begin") == "1"
    user.publish("q", "x" * 5 * hazards.MIB)  # So much is copied into the file at once.
    assert "changed while it was being read" in hazards.send(sandboxed_reader, "go on")
    assert hazards.send(sandboxed_reader, "begin") == "2"


@pytest.fixture
def backup(user):
    user.subscribe(queue="awaited")
    user.publish("q", "kept")
    user("copy-to", "backup.db")
    return user.work / "backup.db"


def assert_restored(user):
    assert payloads(user("list", "q")) == ["kept"]
    hazards.assert_sound(user)


def start_waiter(user):
    waiter = user.start("pull", "inbox", "--as", "w1", "--wait", "1h")
    wait_until(Path(f"{user.database}-waiters").exists)
    user.publish("q", *["lost" * 999] * 30)
    return waiter


@pytest.mark.parametrize("noticed_by", ["the waiter", "another command"])
def test_a_backup_moved_over_the_file_while_a_waiter_runs(user, backup, noticed_by):
    waiter = start_waiter(user)
    backup.replace(user.database)
    if noticed_by == "the waiter":
        wait_until(Path(f"{user.database}-wal.replaced").exists)
    assert_restored(user)
    user.publish("awaited", "news")
    assert finish(waiter).out.endswith('[awaited#2] "news"\n')
    assert_restored(user)


def test_a_backup_moved_over_the_file_after_a_waiter_was_killed(user, backup):
    kill(start_waiter(user))
    backup.replace(user.database)
    assert_restored(user)


def test_many_race_to_use_a_backup_that_replaced_the_file_under_a_stream(user, backup):
    stream = start_stream(user, '"lost"')
    backup.replace(user.database)
    racers = [user.start("publish", "q", n) for n in range(6)]
    assert sorted(finish(racer).out for racer in racers) == [f"{n}\n" for n in range(2, 8)]
    assert hazards.send(stream, 6) == "8"
    assert sorted(payloads(user("list", "q"))[1:]) == list(range(7))
    hazards.assert_sound(user)


@pytest.mark.parametrize("how", ["cp -a", "cp -r", "mv"])
def test_a_log_that_moves_with_its_file_is_applied(user, how):
    kill(start_stream(user, 1, 2))
    assert user.shell(f"{how} {user.database.parent} elsewhere").code == 0
    assert payloads(user("--db", "elsewhere/tundish.db", "list", "q")) == [1, 2]


def test_a_file_and_its_log_that_are_restored_together_both_count(user):
    kill(start_stream(user, 1, 2))
    for suffix in ("", "-wal"):
        shutil.copy(f"{user.database}{suffix}", user.work / "saved")
        os.replace(user.work / "saved", f"{user.database}{suffix}")
    assert payloads(user("list", "q")) == [1, 2]
    user.publish("q", 3)
    assert os.listdir(user.database.parent) == ["tundish.db"]


def test_every_connection_sets_fullfsync(user):
    user.publish("q", 1)
    with contextlib.closing(engine_for(str(user.database))) as db, db.read():
        assert db.value("PRAGMA fullfsync") == 1


def test_on_macos_the_log_gets_no_link_and_is_still_kept_from_a_backup(user, backup, monkeypatch):
    monkeypatch.setattr("tundish.store.sqlite.file._TIES_ARE_LINKS", False)
    with tundish.Inbox(user.database, NO_SETTINGS) as first:
        first.publish("q", "lost")
        assert os.stat(f"{user.database}-wal").st_nlink == 1
        backup.replace(user.database)
        with tundish.Inbox(user.database, NO_SETTINGS) as second:
            second.publish("q", "new")
            assert [item.payload for item in second.items("q")] == ["kept", "new"]
    assert sorted(os.listdir(user.database.parent)) == ["tundish.db", "tundish.db-wal.replaced"]
