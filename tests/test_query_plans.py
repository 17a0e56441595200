"""No statement of the hot commands reads a whole table, or sorts one that can grow."""

import sqlite3

import pytest
from support.postgres import NO_SETTINGS

from tundish import Inbox
from tundish.store.engines.sqlite import SqliteEngine

GROWING = ("items", "acks", "awaited_acks", "leases", "sightings")


@pytest.fixture
def statements(monkeypatch):
    seen = {}
    for name in ("query", "execute"):
        original = getattr(SqliteEngine, name)

        def record(self, sql, original=original, **parameters):
            seen[sql] = parameters
            return original(self, sql, **parameters)

        monkeypatch.setattr(SqliteEngine, name, record)
    return seen


def set_up(inbox):
    inbox.subscribe("told", "agent", "q", consume="on-ack", limit=2)
    inbox.subscribe("newest", "agent", "q", select="latest", limit=1)
    inbox.subscribe("once", "agent", "q", share="one", limit=2)
    inbox.subscribe("tasks", "agent", "q", share="one", consume="on-ack", lease=1, max_held=2)


def work(inbox, clock):
    """Publishes that trim by count and by age, pulls in each mode, retries, parking and acks."""
    for number in range(12):
        clock[0] += 2
        item_id = inbox.publish("q", number, dedupe=3)
        inbox.publish("q", "unacked")
        inbox.pull(None, "agent")
        inbox.ack(item_id, "agent", "told")


def open_inbox(folder, clock, limits):
    config = folder / "config.yml"
    config.write_text(f"{NO_SETTINGS.read_text()}queues:\n  q: {limits}\n")
    return Inbox(folder / "inbox.db", config, lambda: clock[0])


def test_hot_statements_use_indexes(tmp_path, statements):
    clock = [1000]
    with open_inbox(tmp_path, clock, "{max_items: 3, max_age: 9}") as inbox:
        set_up(inbox)
        statements.clear()
        work(inbox, clock)
    assert all(any(f"DELETE FROM {table}" in sql for sql in statements) for table in GROWING)
    db = sqlite3.connect(tmp_path / "inbox.db")
    for sql, parameters in statements.items():
        for *_, step in db.execute(f"EXPLAIN QUERY PLAN {sql}", parameters):
            is_scan = step.startswith("SCAN")
            small = ("CONSTANT ROW", "oldest", "sqlite_sequence")
            assert not is_scan or any(name in step for name in small), (sql, step)
            assert "AUTOMATIC" not in step, (sql, step)
            assert "FOR ORDER BY" not in step or "FROM bindings" in sql, (sql, step)
    db.close()


def test_the_work_done_does_not_grow_with_history(tmp_path, monkeypatch):
    """Counts SQLite's virtual machine steps, which also catches a long walk along an index."""
    steps = [0]
    connect = SqliteEngine._open

    def counting(self, mode):
        connection = connect(self, mode)
        connection.set_progress_handler(lambda: steps.__setitem__(0, steps[0] + 1), 10)
        return connection

    def cost(history):
        folder, clock = tmp_path / str(history), [1000]
        folder.mkdir()
        with open_inbox(folder, clock, "{max_items: 3, max_age: 1d}") as inbox:
            inbox.subscribe("abandoned", "gone", "q")
            inbox.subscribe("told", "agent", "q", consume="on-ack")
            inbox.subscribe("once", "agent", "q", share="one")
            inbox.subscribe("tasks", "agent", "q", share="one", consume="on-ack", max_attempts=1)
            numbers = " ".join(map(str, range(100, 100 + history))).encode()
            inbox.publish_input("q", [numbers], len, each=True, dedupe="1d")
            while inbox.pull(None, "agent", json=True):
                clock[0] += 600  # Parks what was just leased.
            set_up(inbox)
            steps[0] = 0
            work(inbox, clock)
        return steps[0]

    monkeypatch.setattr(SqliteEngine, "_open", counting)
    assert cost(20_000) < 1.1 * cost(200)
