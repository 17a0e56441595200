"""PgBouncer in transaction mode, where clients take turns on a few sessions."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.pooler import PGBOUNCER, Pooler
from support.user import PATIENCE, wait_until

from tundish.deadline import Deadline
from tundish.store import engine
from tundish.store.databases import engine_for

pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")

LEFT_BEHIND = """SELECT pg_listening_channels() UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""


def test_racing_workers_share_two_sessions_and_no_item(db, together):
    def work(name):
        with pooler.inbox() as inbox:
            inbox.subscribe("work", name, "jobs", share="one", consume="on-ack", limit=1)
            taken = []
            for n in range(15):
                inbox.publish("jobs", n)
                taken += inbox.pull("work", name).batches[0].ids
                inbox.ack(taken[-1], name)
            return taken

    with Pooler(db, sessions=2) as pooler:
        taken = together(*[lambda n=n: work(f"w{n}") for n in range(6)])
    assert sorted(n for ids in taken for n in ids) == list(range(1, 91))


def test_a_waiter_is_served_and_nothing_stays_on_the_session(db):
    with Pooler(db, sessions=1) as pooler, pooler.inbox() as inbox, ThreadPoolExecutor(1) as pool:
        inbox.subscribe("all", "reviewer", "jobs")
        pull = pool.submit(inbox.pull, "all", "reviewer", wait=PATIENCE)
        since = db.sql("SELECT now() + '1 s'")
        wait_until(lambda: db.sessions(f"query_start > '{since}'"))
        assert pooler.sql(LEFT_BEHIND) == ""
        inbox.publish("jobs", 1)
        assert pull.result(PATIENCE / 2).batches[0].ids == [1]
        assert pooler.sql(LEFT_BEHIND) == ""


def test_a_direct_waiter_hears_what_is_published_through_the_pooler(db, monkeypatch):
    monkeypatch.setattr(engine, "SLOW_LOOK_SECONDS", 3600)
    waiter = engine_for(db.url)
    with Pooler(db, sessions=1) as pooler, pooler.inbox() as inbox, contextlib.closing(waiter):
        waiter.watch(["jobs"], Deadline())
        inbox.publish("jobs", 1)
        assert waiter.wait_for_change(PATIENCE)


def test_commands_leave_the_poolers_session_for_the_next(user, db):
    with Pooler(db, sessions=1) as pooler:
        session = pooler.sql("SELECT pg_backend_pid()")
        user.configure(f"database: {pooler.url}\n")
        user.subscribe("--consume", "on-ack")
        user.publish("q", "hello")
        assert '"hello"' in user("pull", "inbox", "--as", "w1")
        assert '"hello"' in user("show", 1)
        user.fails(2, "ack", 2, "--as", "w1")
        user("ack", 1, "--as", "w1")
        assert pooler.sql("SELECT pg_backend_pid()") == session
