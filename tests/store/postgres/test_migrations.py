"""Databases that the releases filled, on each engine."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess

import pytest
from support import contents, hazards, read_only
from support.postgres import NO_SETTINGS, url_at
from support.schemas import RELEASED, schema_1, schema_2
from support.user import PYTHON, finish, wait_until

from tundish import Inbox
from tundish.store import schema, tables
from tundish.store.databases import engine_for
from tundish.store.schema import version_2
from tundish.system.program import BOOT

NEW_WAYS_TO_LOOK = [("subscriptions",), ("why", 2), ("recall", "--as", "ann")]


@pytest.fixture(params=RELEASED, ids=lambda filled: f"schema {filled.version}")
def filled(request):
    return request.param


@pytest.fixture
def old(anyone, filled):
    filled.load(anyone)
    return anyone


def location(user):
    return user.server.url if user.server else str(user.database)


def rows_by_name(database):
    with contextlib.closing(engine_for(database)) as db, db.read_as_stored():
        return {name: db.named(f"SELECT * FROM {name}")() for name in tables.stored(db)}


def layout(database, db):
    if db is None:
        pragmas = ("application_id", "user_version", "journal_mode", "auto_vacuum")
        made = hazards.sql(database, "SELECT name, sql FROM sqlite_master ORDER BY name")
        return made, [hazards.sql(database, f"PRAGMA {name}") for name in pragmas]
    dump = [db.server.programs / "pg_dump", "--schema-only", database]
    lines = subprocess.check_output(dump, text=True).split("\n")
    return [line for line in lines if not line.startswith("\\")]  # Those hold a random key.


def role_with(db, rights, suffix):
    role = f"{db.name}_{suffix}"
    db.sql(f"""CREATE ROLE {role} LOGIN PASSWORD 'pw'; GRANT USAGE ON SCHEMA tundish TO {role};
        GRANT {rights} ON ALL TABLES IN SCHEMA tundish TO {role};
        GRANT SELECT, USAGE ON ALL SEQUENCES IN SCHEMA tundish TO {role}""")
    return url_at(db.server.port, database=db.name, login=f"{role}:pw")


def test_every_schema_but_an_unreleased_one_has_its_fixture():
    assert len(RELEASED) >= schema.VERSION - 1


def test_it_opens_whole_and_carries_on(old, filled):
    before = rows_by_name(location(old))
    assert all(before.values()), "the fixture has every table in use"
    assert contents.version(location(old)) == filled.version
    filled.assert_answers(old, "look")
    assert contents.version(location(old)) == schema.VERSION
    after = rows_by_name(location(old))
    before.pop("latest_items", None)  # It is derived from the items.
    for table, rows in before.items():
        kept = [{column: row[column] for column in rows[0]} for row in after[table]]
        assert sorted(kept, key=repr) == sorted(rows, key=repr)
    filled.assert_answers(old, "carry_on")


def test_upgraded_equals_fresh(old, tmp_path):
    new = old.server and old.server.server.new_database()
    fresh = new.url if new else str(tmp_path / "fresh.db")
    for database in (location(old), fresh):
        with Inbox(database, NO_SETTINGS) as inbox:
            inbox.publish("q", 1)
    for db in (old.server, new) if new else ():
        db.set_time(0)
    assert layout(location(old), old.server) == layout(fresh, new)


def test_a_migration_may_hold_braces_of_its_own(database, monkeypatch):
    extra = "ALTER TABLE queues ADD COLUMN extra {text} DEFAULT '{}'"
    monkeypatch.setattr(version_2, "SHARED", (*version_2.SHARED, extra))
    with Inbox(database, NO_SETTINGS) as inbox:
        inbox.publish("q", 1)
    assert contents.every_row(database)["queues"] == [("q", 1, "{}")]


def test_many_race_to_migrate(anyone):
    schema_1.load(old := anyone)
    commands = [("publish", "race", n) for n in range(5)] + [("list", "jobs")] * 3
    results = [finish(process) for process in [old.start(*command) for command in commands]]
    assert {(result.code, result.err) for result in results} == {(0, "")}
    assert sorted(int(result.out) for result in results[:5]) == [10, 11, 12, 13, 14]
    assert {result.out.count("\n") for result in results[5:]} == {6}
    old("purge", "race")
    schema_1.assert_answers(old, "look")


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize(("call", "stride"), [("fsync,fdatasync", 1), ("pwrite64", 29)])
def test_a_process_that_is_killed_while_it_migrates_a_file(user, call, stride):
    schema_1.load_sqlite(user.database)
    user("list")
    whole, versions = contents.every_row(user.database), set()
    for nth in itertools.count(1, stride):
        database = user.work / f"{nth}.db"
        schema_1.load_sqlite(database)
        kill = ("-o", os.devnull, "-e", f"inject={call}:signal=KILL:when={nth}")
        if user.run(*kill, "tundish", "--db", database, "list", program="strace").code == 0:
            break
        versions.add(contents.version(database))
        with Inbox(database, NO_SETTINGS) as inbox:
            inbox.queues()
        assert contents.every_row(database) == whole
        assert hazards.sql(database, "PRAGMA integrity_check") == [("ok",)]
    assert versions == {1, schema.VERSION}


def test_a_process_that_is_killed_while_it_migrates_a_server(client, db, proxy):
    schema_1.load(client)
    proxy.go_silent_at(b"UPDATE tundish_schema")
    process = client.start("--db", proxy.url, "publish", "q", 1)
    wait_until(lambda: db.sessions("pid IN (SELECT pid FROM pg_locks WHERE mode ~ 'AccessExcl')"))
    process.kill()
    assert finish(process).code == -signal.SIGKILL
    proxy.close()
    assert contents.version(db.url) == 1
    schema_1.assert_answers(client, "look")
    schema_1.assert_answers(client, "carry_on")


def test_a_hook_migrates_and_delivers(old):
    event = '{"hook_event_name": "PostToolUse", "session_id": "s"}'
    wait_until(lambda: "deuxième" in old.run("hook", "claude", "--as", "bob", stdin=event).out)
    assert contents.version(location(old)) == schema.VERSION


@pytest.mark.parametrize("is_killed", [False, True], ids=["it ends", "its group is killed"])
def test_a_migration_that_a_hook_begins_gets_finished(anyone, is_killed):
    """A FIFO in the interpreter's place holds up the migration until the hook is gone."""
    schema_1.load(anyone)
    os.mkfifo(gate := anyone.work / "gate")
    (held_up := anyone.work / "python").write_text(f'#!/bin/sh\ncat {gate}; exec {PYTHON} "$@"')
    held_up.chmod(0o755)
    boot = f"import sys; sys.executable = '{held_up}'; {BOOT}"
    hook = anyone.start(
        "-ISc", boot, anyone.program, "hook", "claude", "--as", "bob", program=PYTHON
    )
    hook.stdin.write(b'{"hook_event_name": "PostToolUse", "session_id": "s"}')
    hook.stdin.close()
    with open(gate, "w"):
        if is_killed:
            os.killpg(hook.pid, signal.SIGKILL)
        result = finish(hook)  # It also waits for the end of the hook's pipes, as a host does.
        assert is_killed or "was being upgraded, which goes on" in result.err
        assert contents.version(location(anyone)) == 1
    wait_until(lambda: contents.version(location(anyone)) == schema.VERSION)
    schema_1.assert_answers(anyone, "look")


def test_a_fault_in_a_migration_that_was_handed_over_is_told(anyone):
    schema_1.load(anyone)
    if anyone.server:
        anyone.server.sql("CREATE TABLE tundish.places (x int)")
    else:
        hazards.sql(anyone.database, "CREATE TABLE places (x int)")
    pull = ("pull", "--due", "--as", "bob")
    assert "already exists" in anyone.fails(1, *pull, env={"GAFF_TIMEOUT_MS": "60000"})


def test_a_reader_that_meets_a_writers_lock_reads_a_copy(user):
    schema_1.load(user)
    with contents.open_sqlite(user.database) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert user("list") == "Nouvelles é\t2\njobs\t6\n"
        late = user.fails(1, "pull", "--due", "--as", "bob", env={"GAFF_TIMEOUT_MS": "300"})
        assert "the deadline of 300 ms" in late
    assert contents.version(user.database) == 1


def test_a_copy_serves_until_the_file_changes_or_is_to_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr("tundish.store.sqlite.engine._READER_WAIT_SECONDS", 0)
    schema_1.load_sqlite(path := tmp_path / "old.db")

    def look():
        with db.read():
            return db.value("SELECT item_count FROM queues WHERE name = 'jobs'"), db._db()

    with contents.open_sqlite(path) as writer, contextlib.closing(engine_for(str(path))) as db:
        writer.execute("BEGIN IMMEDIATE")
        assert look() == look() == (6, db._db())
        writer.executescript("UPDATE queues SET item_count = 7; BEGIN IMMEDIATE")
        assert look()[0] == 7
        writer.execute("ROLLBACK")
        with db.write():
            db.send("UPDATE queues SET item_count = 8")
    assert hazards.sql(path, "SELECT DISTINCT item_count FROM queues") == [(8,)]


def test_a_file_that_cannot_be_written_is_read_whole(user, filled):
    filled.load(user)
    reader = read_only.confined(user, user.database.parent)
    filled.assert_answers(reader, "look")
    before = [reader(*command) for command in NEW_WAYS_TO_LOOK]
    assert reader("copy-to", "copy.db").startswith("copied ")
    assert contents.version(user.database) == filled.version
    assert [user(*command) for command in NEW_WAYS_TO_LOOK] == before


@pytest.mark.parametrize("as_on_a_standby", [False, True])
def test_a_role_that_cannot_migrate_is_told_who_can_and_may_still_copy(client, db, as_on_a_standby):
    schema_1.load(client)
    read_only_owner = f"{db.url}?options=-cdefault_transaction_read_only%3Don"
    url = read_only_owner if as_on_a_standby else role_with(db, "SELECT", "reader")
    assert "once as tundish, on the primary server" in client.fails(1, "--db", url, "list")
    assert client("--db", url, "copy-to", "copy.db") == "copied 8 items to copy.db\n"
    assert contents.version(db.url) == 1


@pytest.mark.parametrize("to_server", [False, True], ids=["to a file", "to a server"])
def test_a_copy_is_as_if_migrated_and_leaves_the_source_as_it_was(old, to_server, request):
    target = request.getfixturevalue("db").url if to_server else old.work / "copy.db"
    before = contents.every_row(location(old)), old.server or contents.files(old.database.parent)
    old("copy-to", target)
    after = contents.every_row(location(old)), old.server or contents.files(old.database.parent)
    assert after == before
    old("list")
    assert contents.every_row(target) == contents.every_row(location(old))
    assert old("--db", target, "publish", "q", 1) == old("publish", "q", 1)


def test_grants_are_kept_and_reach_the_new_tables(client, db):
    schema_1.load(client)
    worker = role_with(db, "SELECT, INSERT, UPDATE, DELETE", "worker")
    db.sql("GRANT SELECT ON ALL TABLES IN SCHEMA tundish TO PUBLIC")
    assert "run any tundish command once as tundish" in client.fails(
        1, "--db", worker, "publish", "q", 1
    )
    client("list")
    relations = "pg_class WHERE relnamespace = regnamespace('tundish') AND relkind = 'r'"
    grants = "ARRAY(SELECT text(unnest(relacl)) ORDER BY 1)"
    assert db.sql(f"SELECT count(DISTINCT (relowner, {grants})) FROM {relations}") == "1"
    schema_1.assert_answers(client, "carry_on", "--db", worker)


def test_a_users_own_subscription_to_the_pollers_queue_goes_on_hearing_everything(anyone):
    schema_2.load(anyone)
    anyone("list")
    rules = rows_by_name(location(anyone))["subscriptions"]
    assert [row["name"] for row in rules if row["overhear"]] == ["audit"]
