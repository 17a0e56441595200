"""Who waits for whom, and what racing clients leave behind."""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from support.user import PATIENCE, wait_until

from tundish.deadline import Deadline
from tundish.errors import ConflictError, DeadlineError, UsageError
from tundish.store.databases import engine_for

WAITS_FOR_A_LOCK = "wait_event_type = 'Lock'"

# Each finds the rows that break a rule which the locks are there to keep.
FAULTS = {
    "a queue's count is wrong": """
        SELECT * FROM queues FULL JOIN (SELECT queue AS name, count(*) FROM items GROUP BY 1) AS i
        USING (name) WHERE item_count IS DISTINCT FROM count""",
    "a count of unacked items is wrong": """
        SELECT * FROM bindings FULL JOIN (
            SELECT subscription, subscriber, count(*) FROM awaited_acks GROUP BY 1, 2
        ) AS a USING (subscription, subscriber)
        WHERE unacked IS DISTINCT FROM coalesce(count, 0)""",
    "an ack or a lease has outlived its item or its subscription": """
        SELECT subscription, item_id FROM acks
        UNION SELECT subscription, item_id FROM awaited_acks
        UNION SELECT subscription, item_id FROM leases
        EXCEPT SELECT name, id FROM subscriptions JOIN items USING (queue)""",
    "an acked item is still leased or awaited": """
        SELECT subscription, item_id FROM acks INTERSECT (
            SELECT subscription, item_id FROM leases
            UNION SELECT subscription, item_id FROM awaited_acks)""",
    "a cursor is missing or left over": """
        SELECT * FROM cursors FULL JOIN (
            SELECT name AS subscription, '' AS reader, share FROM subscriptions WHERE share = 'one'
            UNION SELECT name, subscriber, share FROM subscriptions
            JOIN bindings ON subscription = name WHERE share = 'all'
        ) AS wanted USING (subscription, reader) WHERE share IS NULL OR position IS NULL""",
}


@pytest.fixture(autouse=True)
def _patient_server(monkeypatch):
    """A stalled client keeps its locks for as long as a test needs, however busy the machine."""
    monkeypatch.setattr("tundish.store.postgres.opening._STALL_SECONDS", PATIENCE)


@contextlib.contextmanager
def stalled_pull(inbox, name, subscriber):
    """A pull that holds its locks, and commits when the block ends."""
    inside, leave = threading.Event(), threading.Event()

    def emit(_):
        inside.set()
        leave.wait()

    with ThreadPoolExecutor(1) as pool:
        pull = pool.submit(inbox.pull, name, subscriber, emit=emit)
        try:
            assert inside.wait(PATIENCE)
            yield
        finally:
            leave.set()
        pull.result()


@pytest.fixture
def short_queues(tmp_path):
    config = tmp_path / "short.yml"
    config.write_text("format: 1\nqueues:\n  a:\n    max_items: 5\n  b:\n    max_items: 5\n")
    return config


def test_a_reader_misses_nothing_that_racing_publishers_commit(db, inbox, together):
    inbox.subscribe("all", "reviewer", "jobs")
    # A pause between taking an id and committing it, in which a later id could overtake.
    db.sql("ALTER TABLE tundish.items ADD CHECK (pg_sleep((id % 4 = 0)::int * 0.01) IS NOT NULL)")
    finished, read = [], []

    def publish():
        try:
            return [inbox.publish("jobs", n) for n in range(25)]
        finally:
            finished.append(True)

    def keep_reading():
        while True:
            is_last = len(finished) == 8
            batches = inbox.pull("all", "reviewer", json=True).batches
            read.extend(n for batch in batches for n in batch.ids)
            if is_last and not batches:
                return []

    published = together(*[publish] * 8, keep_reading)
    assert read == sorted(n for ids in published for n in ids) == list(range(1, 201))


def test_racing_publishers_of_one_key_make_one_item(db, inbox, together):
    inbox.queues()
    db.sql("ALTER TABLE tundish.sightings ADD CHECK (pg_sleep(0.05) IS NOT NULL)")
    assert together(*[partial(inbox.publish, "jobs", 1, key="k", dedupe=600)] * 8) == [1] * 8


def test_a_stalled_pull_holds_up_only_its_own_subscription(inbox):
    for name, queue in [("stalled", "jobs"), ("sibling", "jobs"), ("stranger", "news")]:
        inbox.subscribe(name, "reviewer", queue)
    inbox.publish("jobs", 1)

    with stalled_pull(inbox, "stalled", "reviewer"):
        assert [inbox.publish("jobs", 2), inbox.publish("news", 3)] == [2, 3]
        assert inbox.pull("sibling", "reviewer").batches[0].ids == [1, 2]
        assert inbox.pull("stranger", "reviewer").batches[0].ids == [3]
        assert inbox.pull("stalled", "reviewer", peek=True).batches[0].ids == [1, 2]
        assert inbox.purge("news") == 1
        with pytest.raises(DeadlineError):
            inbox.pull("stalled", "reviewer", deadline=Deadline(0.2))
    assert inbox.pull("stalled", "reviewer").batches[0].ids == [2]


def test_a_publish_with_nothing_to_trim_waits_for_no_pull_as_its_queue_fills(db, short_queues):
    with db.inbox(short_queues) as inbox:
        inbox.subscribe("all", "reviewer", "a")
        inbox.publish("a", 1)
        with stalled_pull(inbox, "all", "reviewer"):
            assert [inbox.publish("a", n) for n in range(2, 9)] == list(range(2, 9))
        assert inbox.queues() == {"a": 8}
        inbox.pull("all", "reviewer")
        inbox.publish("a", 9)
        assert inbox.queues() == {"a": 5}


def test_a_stalled_publish_holds_up_only_its_own_queue(db, inbox, proxy):
    inbox.subscribe("all", "reviewer", "jobs")
    inbox.publish("jobs", 1)
    proxy.go_silent_at(b"COMMIT\0")
    with ThreadPoolExecutor(2) as pool, proxy.inbox() as stalled:
        pool.submit(stalled.publish, "jobs", 2)
        assert proxy.has_failed.wait(PATIENCE)
        behind = pool.submit(inbox.publish, "jobs", 3)
        wait_until(lambda: db.sessions(WAITS_FOR_A_LOCK))

        assert inbox.publish("news", 4) == 3
        assert inbox.pull("all", "reviewer").batches[0].ids == [1]
        assert not behind.done()
        proxy.close()
        assert behind.result() == 4


def test_a_purge_waits_for_a_pull_and_counts_only_what_that_left_unread(db, inbox):
    inbox.subscribe("all", "reviewer", "jobs", limit=2)
    for n in range(5):
        inbox.publish("jobs", n)
    with ThreadPoolExecutor(1) as pool, stalled_pull(inbox, "all", "reviewer"):
        purge = pool.submit(inbox.purge, "jobs")
        wait_until(lambda: db.sessions(WAITS_FOR_A_LOCK))
    assert purge.result() == 5
    assert inbox.status()[0].dropped == 3


def test_a_lease_runs_from_the_end_of_the_wait_for_its_lock(db, inbox):
    inbox.subscribe("work", "w1", "jobs", share="one", consume="on-ack", limit=1, lease=600)
    inbox.publish("jobs", 1)
    inbox.publish("jobs", 2)
    # A sequence is a clock that a statement sees move while it waits.
    db.sql("""CREATE SEQUENCE public.clock; SELECT setval('public.clock', 1000);
        CREATE OR REPLACE FUNCTION tundish.unix_time() RETURNS bigint LANGUAGE sql
            AS $$SELECT pg_sequence_last_value('public.clock')$$""")
    with ThreadPoolExecutor(1) as pool, stalled_pull(inbox, "work", "w1"):
        pool.submit(inbox.pull, "work", "w1")
        wait_until(lambda: db.sessions(WAITS_FOR_A_LOCK))
        db.sql("SELECT setval('public.clock', 1020)")
    assert [lease.until for lease in inbox.leases()] == [1600, 1620]


def test_every_item_is_delivered_or_reported_under_racing_trims_and_purges(
    db, short_queues, together
):
    with db.inbox(short_queues) as inbox:
        readers = [("each", "r1"), ("each", "r2"), ("shared", "w1"), ("shared", "w2")]
        for name, subscriber in readers:
            inbox.subscribe(
                name, subscriber, "a", limit=2, share="all" if name == "each" else "one"
            )

        def pull(name, subscriber, times):
            pulls = [inbox.pull(name, subscriber) for _ in range(times)]
            return sum(batch.delivered + batch.dropped for p in pulls for batch in p.batches)

        during = together(
            *[partial(pull, *reader, times=40) for reader in readers],
            *[lambda: [inbox.publish("a", n) for n in range(40)]] * 3,
            lambda: [(inbox.publish("a", n), inbox.purge("a")) for n in range(10)],
        )
        inbox.purge("a")
        r1, r2, w1, w2 = (n + pull(*reader, times=1) for n, reader in zip(during, readers))
    assert (r1, r2, w1 + w2) == (130, 130, 130)


def act_at_random(inbox, seed, find_faults):
    dice = random.Random(seed)
    given = [(1, "w1", "s1")]
    for _ in range(80):
        queue, name = dice.choice("ab"), dice.choice(["s1", "s2", "s3", "s4"])
        subscriber, share = dice.choice(["w1", "w2", "w3"]), dice.choice(["one", "all"])
        rules = {"share": share, "consume": "on-ack", "limit": 3, "max_attempts": 1}
        weights = {
            partial(inbox.publish_input, queue, [b"1 2 3"], list, each=True): 6,
            partial(inbox.publish, queue, dice.randrange(9), dedupe=1): 2,
            partial(inbox.pull, None, subscriber): 8,
            partial(inbox.ack, *dice.choice(given[-6:])): 6,
            partial(inbox.release, *dice.choice(given[-6:])): 2,
            partial(inbox.retry, name): 1,
            partial(inbox.subscribe, name, subscriber, queue, **rules): 3,
            partial(inbox.subscribe, name, subscriber): 3,
            partial(inbox.unsubscribe, name, subscriber): 1,
            partial(inbox.delete, name, force=True): 0.5,
            partial(inbox.purge, queue): 1,
            find_faults: 4,
        }
        [action] = dice.choices(list(weights), weights.values())
        # Another client may have taken or removed what this one names. A deadlock is neither.
        with contextlib.suppress(UsageError, ConflictError):
            batches = getattr(action(), "batches", [])
            given += [(n, subscriber, batch.subscription) for batch in batches for n in batch.ids]
    return len(given) - 1


def test_a_storm_of_every_command_has_no_deadlock_and_keeps_the_counters_right(
    db, short_queues, together
):
    def find_faults():
        # Often, because a later purge or move would sweep the evidence away.
        with contextlib.closing(engine_for(db.url)) as engine, engine.read():
            assert [fault for fault, sql in FAULTS.items() if engine.query(sql)] == []

    with db.inbox(short_queues) as inbox:
        delivered = together(*[partial(act_at_random, inbox, n, find_faults) for n in range(8)])
    find_faults()
    assert sum(delivered) > 0
