"""A file that is not a sound database of this version is refused by name, and not changed."""

import contextlib
import sqlite3
import stat
import subprocess
import sys

import pytest
from support import contents, hazards
from support.hazards import subscribe
from support.postgres import NO_SETTINGS

from tundish import Inbox
from tundish.errors import LockedError
from tundish.store.databases import engine_for
from tundish.system.program import BOOT

COMMANDS = [
    ("publish", "q", "1"),
    ("subscribe", "s", "--as", "reviewer", "--queue", "q"),
    ("pull", "--due", "--as", "reviewer"),
    ("list", "q"),
]
FOREIGN, NEWER, DAMAGED = "is another program's database", "is from a newer tundish", "is damaged"
TABLE = "CREATE TABLE items (x);"
WAL = "PRAGMA journal_mode = WAL;"
UNFINISHED = "PRAGMA cache_size = 1; BEGIN; INSERT INTO items VALUES (zeroblob(999999));"


def run_and_close(path, script):
    connection = sqlite3.connect(path)
    connection.executescript(script)
    connection.close()


def run_and_crash(path, script):
    """Leaves the log or journal beside the file."""
    code = "import os, sqlite3, sys\nc = sqlite3.connect(sys.argv[1])\n"
    code += "c.executescript(sys.argv[2])\nos._exit(0)"
    subprocess.run([sys.executable, "-c", code, path, script], check=True)


def assert_refused_untouched(user, cause):
    before = contents.files(user.database.parent)
    for command in COMMANDS:
        assert user.fails(1, *command).startswith(f"{user.database} {cause}")
        assert contents.files(user.database.parent) == before


@pytest.mark.parametrize(
    ("run", "script"),
    [
        pytest.param(run_and_close, TABLE, id="plain"),
        pytest.param(run_and_close, TABLE + "PRAGMA user_version = 1;", id="same-version"),
        pytest.param(run_and_close, "PRAGMA application_id = 7;", id="no-tables"),
        pytest.param(run_and_close, WAL + TABLE, id="wal-mode"),
        pytest.param(run_and_crash, WAL + TABLE, id="with-its-log"),
        pytest.param(run_and_crash, TABLE + UNFINISHED, id="with-its-journal"),
    ],
)
def test_another_programs_database(user, run, script):
    user.database.parent.mkdir(parents=True)
    run(user.database, script)
    assert_refused_untouched(user, FOREIGN)


@pytest.mark.parametrize("run", [run_and_close, run_and_crash])
def test_a_database_from_a_newer_tundish(user, run):
    subscribe(user)
    run(user.database, "PRAGMA user_version = 999")
    assert_refused_untouched(user, NEWER)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: data[:1], id="one-byte"),
        pytest.param(lambda data: data[:100], id="header-only"),
        pytest.param(lambda data: data[:4096], id="first-page"),
        pytest.param(lambda data: data[:-4096], id="last-page-missing"),
        pytest.param(lambda data: data[:-512], id="last-sector-missing"),
        pytest.param(lambda data: data[:-1], id="last-byte-missing"),
        pytest.param(lambda data: bytes(len(data)), id="zeros"),
        pytest.param(lambda data: b"junk" * 1024, id="junk"),
        pytest.param(lambda data: data[:4096] + bytes(len(data) - 4096), id="tables-zeroed"),
    ],
)
def test_a_damaged_file(user, damage):
    subscribe(user)
    user.publish("q", *["x" * 999] * 50)
    user.database.write_bytes(damage(user.database.read_bytes()))
    assert_refused_untouched(user, DAMAGED)


@pytest.mark.parametrize("size", [0, 100, 8192])
def test_a_truncated_file_beside_its_log(user, size):
    subscribe(user)
    user.publish("q", *["x" * 999] * 50)
    stream = user.start("publish", "q", "--each")
    assert hazards.send(stream, 1) == "51"
    user.end_processes()
    user.database.write_bytes(user.database.read_bytes()[:size])
    assert_refused_untouched(user, DAMAGED)


@pytest.mark.parametrize("make", ["mkdir", "mkfifo"])
def test_something_that_is_no_file(user, make):
    user.shell(f"{make} odd.db")
    assert user.fails(1, "--db", "odd.db", "publish", "q", "1").startswith("cannot use odd.db: ")


@pytest.mark.parametrize("umask", [0o000, 0o022])
def test_all_that_tundish_makes_is_private(user, umask):
    stream = user.start("publish", "q", "--each", "--jq", ".", umask=umask)
    assert hazards.send(stream, 1) == "1"
    made = [path for top in (".local", ".cache") for path in user.home.glob(f"{top}/**/*")]
    made += [user.home / ".local", user.home / ".cache"]
    assert {"tundish.db", "tundish.db-wal", "tundish.db-shm"} <= {path.name for path in made}
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in made}
    assert modes == {path: 0o700 if path.is_dir() else 0o600 for path in made}


def test_a_stream_does_not_write_into_a_database_that_was_deleted(user):
    stream = user.start("publish", "q", "--each")
    assert hazards.send(stream, '"before"') == "1"
    for file in user.database.parent.iterdir():
        file.unlink()
    assert hazards.send(stream, '"after"') == "1"
    assert [item["payload"] for item in user.json_lines("list", "q")] == ["after"]


def test_a_backup_of_a_live_database_has_every_printed_id(user):
    stream = user.start("publish", "q", "--each")
    assert [hazards.send(stream, n) for n in "123"] == ["1", "2", "3"]
    hazards.sql(user.database, "VACUUM INTO ?", str(user.work / "backup.db"))
    assert user("--db", "backup.db", "publish", "q", "4") == "4\n"
    assert user("--db", "backup.db", "list") == "q\t4\n"


@pytest.mark.parametrize("pragma", ["", "PRAGMA journal_mode = WAL"], ids=["no bytes", "one page"])
def test_a_database_whose_creator_died_is_an_empty_inbox(user, pragma):
    path = user.work / "begun.db"
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(pragma)
    before = path.read_bytes()
    assert user("--db", path, "list") == user("--db", path, "status") == ""
    assert "holds no subscription" in user.fails(2, "--db", path, "pull", "--due", "--as", "w1")
    assert user.fails(2, "--db", path, "ack", 1, "--as", "w1") == "no item 1"
    assert path.read_bytes() == before
    user("publish", "q", 1)
    user("copy-to", path)
    assert user("--db", path, "publish", "q", 2) == "2\n"


@pytest.mark.parametrize("home", ["~ann", "$HOME", "${HOME}"])
def test_making_a_folder_that_a_shell_would_have_expanded_warns_once(user, home):
    path = f"{home}/inbox/t.db"
    first = user.run("--db", path, "publish", "q", 1)
    assert (first.code, first.out) == (0, "1\n")
    assert first.err.startswith(f"tundish: made a folder named {home}, ")
    assert f"{user.work}/{path}" in first.err
    assert user("--db", path, "publish", "q", 2) == "2\n"
    assert f"{home[0]} is not expanded" in user.run("--db", path, "doctor").out


def test_a_missing_database_gets_only_the_tables_that_are_asked_for(tmp_path):
    with contextlib.closing(engine_for(str(tmp_path / "missing.db"))) as db, db.read():
        assert db.query("SELECT name, priority FROM subscriptions") == []
        assert db.query("SELECT name FROM sqlite_master") == [("subscriptions",)]
    assert not (tmp_path / "missing.db").exists()


def test_a_probe_for_writing_meets_a_held_lock_and_changes_nothing(anyone):
    database = anyone.server.url if anyone.server else anyone.database
    with Inbox(database, NO_SETTINGS) as inbox:
        inbox.check_writable()
        assert not anyone.database.exists()
        subscribe(anyone)
        before = contents.every_row(database)
        with inbox.pool.borrow() as db, db.write():
            db.lock_subscriptions(["s"])
            db.query("SELECT 1")
            with pytest.raises(LockedError):
                inbox.check_writable(lock_wait=0.01)
        inbox.check_writable()
        assert contents.every_row(database) == before


def test_an_old_sqlite_is_named_by_commands_and_by_doctor(user):
    boot = f"import _sqlite3; _sqlite3.sqlite_version = '3.32.3'; {BOOT}"
    for command in (["publish", "q", 1], ["list"], ["doctor"]):
        result = user.run("-ISc", boot, user.program, *command, program="python3")
        assert result.code == 1
        assert "SQLite is 3.32.3, and tundish needs 3.34 or later" in result.out + result.err
