"""What wakes a waiter, and how waiters leave connections for others."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.postgres import NO_SETTINGS
from support.user import PATIENCE, wait_until

from tundish import Inbox
from tundish.deadline import Deadline
from tundish.store import engine
from tundish.store.databases import engine_for

LONG_NAME = "é" * 500
CHANNELS = "SELECT count(*) FROM pg_listening_channels()"


@pytest.fixture
def no_slow_look(monkeypatch):
    monkeypatch.setattr(engine, "SLOW_LOOK_SECONDS", 3600)


@pytest.fixture
def waiter(db, inbox):
    inbox.queues()
    with contextlib.closing(engine_for(db.url)) as engine:
        yield engine


def wait_until_listening(proxy, times):
    """Until a waiter has listened this often, and then looked."""

    def has_looked():
        listens = [any("LISTEN" in sql for sql in trip) for trip in proxy.trips]
        return sum(listens) == times and not listens[-1]

    wait_until(has_looked)


@pytest.mark.parametrize("disconnections", [0, 1])
def test_a_notification_ends_a_wait(db, inbox, proxy, no_slow_look, disconnections):
    inbox.subscribe("all", "reviewer", "jobs")
    with ThreadPoolExecutor(1) as pool, proxy.inbox() as waiting:
        pull = pool.submit(waiting.pull, "all", "reviewer", wait=PATIENCE)
        wait_until_listening(proxy, 1)
        for _ in range(disconnections):
            db.disconnect()
            wait_until_listening(proxy, 2)
        wait_until(lambda: not db.sessions("state <> 'idle'"))
        inbox.publish("jobs", 1)
        assert pull.result(PATIENCE / 2).batches[0].ids == [1]


def test_a_waiter_wakes_only_for_its_own_queues(inbox, waiter, no_slow_look):
    waiter.watch(["old"], Deadline())
    waiter.watch(["jobs", f"{LONG_NAME}a"], Deadline())
    for queue in ("old", "news", f"{LONG_NAME}b"):
        inbox.publish(queue, 1)
    assert not waiter.wait_for_change(0.3)
    for queue in ("jobs", f"{LONG_NAME}a"):
        inbox.publish(queue, 1)
        assert waiter.wait_for_change(PATIENCE)


def test_a_notification_that_comes_during_the_look_is_kept(inbox, waiter, no_slow_look):
    waiter.watch(["jobs"], Deadline())
    with waiter.read():
        waiter.now()
        inbox.publish("jobs", 1)
    assert waiter.wait_for_change(PATIENCE)


def test_a_slow_look_finds_what_nobody_announced(db, inbox, proxy, monkeypatch):
    monkeypatch.setattr(engine, "SLOW_LOOK_SECONDS", 0.05)
    inbox.subscribe("all", "reviewer", "jobs")
    with ThreadPoolExecutor(1) as pool, proxy.inbox() as waiting:
        pull = pool.submit(waiting.pull, "all", "reviewer", wait=PATIENCE)
        wait_until_listening(proxy, 1)
        db.sql("INSERT INTO tundish.items VALUES (1, 'jobs', NULL, 0, 1, '1')")
        assert pull.result(PATIENCE / 2).batches[0].ids == [1]


def test_a_kept_connection_stops_listening_after_its_wait(waiter):
    def channels():
        with waiter.read():
            return waiter.value(CHANNELS)

    waiter.watch(["jobs"], Deadline())
    assert channels() == 2
    waiter.stop_watching()
    assert channels() == 0


@pytest.mark.parametrize("limited", ["ROLE", "DATABASE"])
def test_more_waiters_than_connections_leave_room_and_all_are_served(db, inbox, limited):
    names = [f"w{n}" for n in range(8)]
    for name in names:
        inbox.subscribe("all", name, "jobs")
    inbox.close()
    role, url = db.new_role("IN ROLE tundish")
    db.sql(f"ALTER {limited} {role if limited == 'ROLE' else db.name} CONNECTION LIMIT 4")

    def wait(name):
        with Inbox(url, NO_SETTINGS) as own:
            return own.pull("all", name, wait=PATIENCE)

    with ThreadPoolExecutor(len(names)) as pool:
        pulls = [pool.submit(wait, name) for name in names]
        wait_until(
            lambda: db.sessions("state = 'idle' AND backend_start < now() - '1 s'::interval")
        )
        for queue in ("news", "news", "jobs"):
            with Inbox(url, NO_SETTINGS) as writer:
                item_id = writer.publish(queue, 1)
        assert [pull.result().batches[0].ids for pull in pulls] == [[item_id]] * len(names)
