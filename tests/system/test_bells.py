"""Waking on SQLite. The stopwatch stands still, so there is no slow look unless a test moves it."""

import contextlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.postgres import NO_SETTINGS
from support.stopwatches import Stopwatch
from support.user import PATIENCE, wait_until

from tundish import Inbox, system
from tundish.deadline import Deadline
from tundish.store.databases import engine_for
from tundish.system import bells


@pytest.fixture
def stopwatch():
    return Stopwatch()


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "inbox.db")


@pytest.fixture
def folder(path):
    return Path(f"{path}-waiters")


@pytest.fixture
def inbox(path, stopwatch):
    with Inbox(path, NO_SETTINGS, stopwatch=stopwatch) as inbox:
        inbox.subscribe("s", "w1", "q", share="one", consume="on-ack")
        yield inbox


@pytest.fixture
def watcher(path, inbox, stopwatch):
    with contextlib.ExitStack() as stack:

        def watch(*queues, database=path):
            db = stack.enter_context(contextlib.closing(engine_for(database)))
            db.stopwatch = stopwatch
            with db.read():
                db.watch(queues, Deadline())
            return db

        yield watch


@pytest.fixture
def start_waiter(inbox, monkeypatch):
    """Returns, once a pull has looked and gone to sleep, a function that gives its ids."""
    sleeps = []

    def noting(bell, seconds, wait=bells.Bell.wait):
        sleeps.append(seconds)
        return wait(bell, seconds)

    def start():
        monkeypatch.setattr(bells.Bell, "wait", noting)
        future = pool.submit(inbox.pull, "s", "w1", wait=PATIENCE)
        wait_until(lambda: sleeps)
        return lambda: [n for batch in future.result().batches for n in batch.ids]

    with ThreadPoolExecutor(1) as pool:
        yield start


def test_a_publish_ends_a_wait(inbox, start_waiter, folder):
    delivered = start_waiter()
    inbox.publish("q", 1)
    assert delivered() == [1]
    assert not folder.exists()


def test_a_release_ends_a_wait(inbox, start_waiter):
    inbox.publish("q", 1)
    inbox.pull("s", "w1")
    delivered = start_waiter()
    inbox.release(1, "w1")
    assert delivered() == [1]


def test_only_those_who_watch_the_queue_are_rung(inbox, watcher):
    odd = "../é " + "x" * 1000
    waiters = [watcher("q"), watcher("other", "q"), watcher("other"), watcher(odd)]
    inbox.publish("q", 1)
    assert [db.wait_for_change(0) for db in waiters] == [True, True, False, False]
    inbox.publish(odd, 1)
    assert waiters[3].wait_for_change(0)


def test_watching_again_forgets_rings_and_follows_the_queues(inbox, watcher):
    db = watcher("q")
    inbox.publish("q", 1)
    db.watch(["other"], Deadline())
    inbox.publish("q", 2)
    assert not db.wait_for_change(0)
    inbox.publish("other", 3)
    assert db.wait_for_change(0)
    db.watch(["other"], Deadline())
    assert not db.wait_for_change(0)


def test_the_ring_comes_after_the_commit_and_never_without_one(watcher):
    waiter, writer = watcher("q"), watcher()
    with pytest.raises(ZeroDivisionError), writer.write():
        writer.announce("q")
        raise ZeroDivisionError
    with writer.write():
        pass
    with writer.write():
        writer.announce(None)
        assert not waiter.wait_for_change(0)
    assert waiter.wait_for_change(0)


def test_a_link_to_the_database_shares_its_waiters(inbox, watcher, path, tmp_path):
    (tmp_path / "link.db").symlink_to(path)
    db = watcher("q", database=str(tmp_path / "link.db"))
    inbox.publish("q", 1)
    assert db.wait_for_change(0)


def test_a_bell_that_was_deleted_is_hung_again(inbox, watcher, folder):
    db = watcher("q")
    shutil.rmtree(folder)
    db.watch(["q"], Deadline())
    inbox.publish("q", 1)
    assert db.wait_for_change(0)


def test_a_waiter_that_never_drains_blocks_no_writer(inbox, watcher, folder):
    watcher("q")
    fifo = os.open(next(folder.iterdir()), os.O_WRONLY | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(fifo, b"!" * 4096)
    os.close(fifo)
    assert inbox.publish("q", 1) == 1


def test_the_slow_look_finds_what_was_never_rung(inbox, start_waiter, stopwatch, monkeypatch):
    monkeypatch.setattr(bells, "ring", lambda *_: None)
    delivered = start_waiter()
    inbox.publish("q", 1)
    stopwatch.tick = 1
    assert delivered() == [1]


def test_the_slow_look_serves_where_no_fifo_can_be_made(inbox, start_waiter, folder, stopwatch):
    folder.write_text("in the way")
    delivered = start_waiter()
    inbox.publish("q", 1)
    stopwatch.tick = 0.1
    assert delivered() == [1]
    assert folder.read_text() == "in the way"


@pytest.mark.parametrize("by", ["a writer", "a waiter"])
def test_a_dead_waiters_fifo_is_cleared(user, inbox, watcher, path, folder, by):
    waiter = user.start("--db", path, "pull", "s", "--as", "w1", "--wait", "1h")
    wait_until(lambda: folder.exists() and len(os.listdir(folder)) == 2)
    waiter.kill()
    waiter.wait()
    if by == "a writer":
        inbox.publish("q", 1)
    else:
        watcher("other").stop_watching()
    assert not folder.exists()


def test_with_no_waiters_a_publish_lists_and_opens_nothing(inbox, monkeypatch):
    for name in ("listdir", "open"):
        monkeypatch.delattr(system, name)
    assert inbox.publish("q", 1) == 1
