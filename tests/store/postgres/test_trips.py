"""How many round trips the work takes, and that holding statements back changes nothing else."""

import contextlib
import json

import pytest

from tundish.errors import DatabaseError
from tundish.inbox.subscribers import Subscriber
from tundish.store.databases import engine_for
from tundish.store.postgres import libpq

NOW, HOUR = 1_700_000_000, 3600
COUNT = "SELECT count(*) FROM queues"
ADD = "INSERT INTO queues VALUES (:name, 1)"


@pytest.fixture
def distant(inbox, proxy):
    inbox.queues()
    with proxy.inbox() as distant:
        yield distant


@pytest.fixture(params=["libpq 14", "libpq 13"])
def any_libpq(request, monkeypatch):
    if request.param == "libpq 13":
        monkeypatch.setattr(libpq, "can_pipeline", lambda: False)


@pytest.fixture
def engine(db, inbox, any_libpq):
    inbox.queues()
    with contextlib.closing(engine_for(db.url)) as engine:
        yield engine


@pytest.mark.parametrize("held", [1, 16])
@pytest.mark.parametrize("name", ["work0", None])
def test_a_publish_a_pull_and_an_ack_take_seven_trips(distant, proxy, held, name):
    for n in range(held):
        distant.subscribe(f"work{n}", "w1", f"jobs{n}", share="one", consume="on-ack")

    def work():
        item_id = distant.publish("jobs0", 1)
        assert distant.pull(name, "w1").batches[0].ids == [item_id]
        distant.ack(item_id, "w1")

    for _ in range(3):
        assert len(proxy.trips_of(work)) <= 7


@pytest.mark.parametrize("flags", [[], ["--no-receipts"]], ids=str)
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"consume": "on-ack"},
        {"consume": "on-ack", "share": "one", "max_held": 5},
        {"select": "latest", "limit": 1},
        {"select": "latest-per-key"},
        {"filter": ".payload > 0"},
    ],
    ids=str,
)
def test_a_hook_with_work_takes_six_trips_at_most(user, inbox, proxy, rules, flags):
    for n in range(8):
        inbox.subscribe(f"s{n}", "w1", "q", **rules)
    hook = ("hook", "claude", "--as", "w1", "--db", proxy.url, "--max-bytes", 9000, *flags)

    def run_hook():
        event = '{"hook_event_name": "PostToolBatch", "session_id": "1"}'
        assert user(*hook, stdin=event).count(f"[q#{item_id}]") == 8

    for _ in range(2):
        item_id = inbox.publish("q", 1)
        assert len(proxy.trips_of(run_hook)) <= 6


def test_a_branchs_hook_with_a_filter_and_a_receipt_takes_seven_trips(user, inbox, proxy):
    """The session, a look, the receipt, a page, the lock, the record, and after printing COMMIT."""
    inbox.subscribe("all", queue="q", auto=True, filter=".payload > 0")
    user.shell("git init -q")
    hook = ("hook", "claude", "--as", "@here", "--db", proxy.url, "--receipts")

    def run_hook():
        item_id = inbox.publish("q", 1)
        event = {"hook_event_name": "PostToolBatch", "session_id": "1", "cwd": str(user.work)}
        assert f"[q#{item_id}]" in user(*hook, stdin=json.dumps(event))

    run_hook()
    assert len(proxy.trips_of(run_hook)) == 7


def test_a_publish_takes_two_trips_and_two_more_to_find_its_addressee(distant, proxy):
    distant.subscribe("news", "w1", "q")
    distant.send("w1", "The first binds it.", sender="w2")
    calls = (
        lambda: distant.publish("q", 1),
        lambda: distant.publish("q", 1, to="w1"),
        lambda: distant.send("w1", "Hello", sender="w2"),
    )
    assert [len(proxy.trips_of(call)) for call in calls] == [2, 4, 4]


def test_joining_renewing_and_greeting_take_no_trip_for_each_subscription(
    db, inbox, distant, proxy
):
    def trips_with(count):
        for n in range(count):
            inbox.subscribe(f"s{n}", queue="q", auto=True, start="new", consume="on-ack")
        branch = Subscriber(f"repo:b{count}:0", True, "example.com", "me/repo", f"b{count}")
        db.set_time(NOW + count * 3 * HOUR)
        joining = proxy.trips_of(lambda: distant.pull(None, branch))
        inbox.publish("q", 1)
        db.set_time(NOW + count * 3 * HOUR + 2 * HOUR)
        renewing = proxy.trips_of(lambda: distant.pull(None, branch, max_bytes=9000))
        assert [row.unread for row in inbox.status() if row.subscriber == branch.name] == [
            0
        ] * count
        greeting = proxy.trips_of(lambda: distant.unacked_tags(branch))
        return len(joining), len(renewing), len(greeting)

    assert trips_with(1) == trips_with(20)


@pytest.mark.parametrize(
    ("rules", "ids"),
    [
        ({}, list(range(1, 21))),
        ({"filter": ".payload == 20"}, [20]),
        ({"filter": ".payload == 1", "select": "latest", "limit": 1}, [1]),
    ],
    ids=str,
)
def test_subscriptions_with_a_backlog_share_the_trip_for_more(inbox, distant, proxy, rules, ids):
    for n in range(20):
        inbox.subscribe(f"s{n}", "w1", "q", **rules)
    inbox.publish_many("q", range(1, 21))

    def pull():
        batches = distant.pull(None, "w1", max_bytes=9000).batches
        assert [batch.ids for batch in batches] == [ids] * 20

    assert len(proxy.trips_of(pull)) <= 5


def test_an_idle_pull_takes_one_trip(distant, proxy):
    distant.subscribe("work", "w1", "jobs", share="one", consume="on-ack")
    distant.subscribe("news", "w1", "news")
    [trip] = proxy.trips_of(lambda: distant.pull(None, "w1"))
    assert trip[-1] == "ROLLBACK"


def test_a_queue_is_announced_after_the_commit(distant, proxy):
    *_, last = proxy.trips_of(lambda: distant.publish("jobs", 1))
    assert last[-2:] == ["COMMIT", "SELECT pg_notify($1, '')"]


def test_rows_can_be_taken_after_their_read(engine):
    with engine.read():
        count, time = engine.later(COUNT), engine.later("SELECT :now")
    assert (count(), time()) == ([(0,)], [(engine.now(),)])


def test_now_in_a_statement_is_read_after_the_locks(db, engine):
    db.sql("""CREATE SEQUENCE public.ticks;
        CREATE OR REPLACE FUNCTION tundish.unix_time() RETURNS bigint LANGUAGE sql
            AS $$SELECT nextval('public.ticks')$$""")
    with engine.write():
        before = engine.later("SELECT :now")
        engine.lock_subscriptions(["a", "b"])
        after = engine.later("SELECT :now, :now")
        assert (before(), after(), engine.now()) == ([(1,)], [(2, 2)], 2)


def test_a_refused_change_fails_the_commit_and_spares_the_next_write(engine):
    for _ in range(3):
        with pytest.raises(DatabaseError, match=r"duplicate key.*was committed"), engine.write():
            engine.send(ADD, name="twice")
            engine.now()
            engine.send(ADD, name="twice")
            engine.send("DELETE FROM queues")
    with engine.write():
        engine.send("DELETE FROM queues")
        engine.send(ADD, name="once")
    with engine.read():
        assert engine.query("SELECT name FROM queues") == [("once",)]


def test_a_write_that_hides_an_error_does_not_seem_to_commit(engine):
    hidden = contextlib.suppress(DatabaseError)
    with pytest.raises(DatabaseError, match="nothing was committed"), engine.write(), hidden:
        engine.query("SELECT 1 / 0")


def test_each_transaction_on_a_kept_connection_has_its_own_limits(engine):
    def limits(transaction):
        names = ("lock_timeout", "idle_in_transaction_session_timeout", "enable_seqscan")
        with transaction:
            return [engine.value(f"SHOW {name}") for name in names]

    for _ in range(3):
        with contextlib.suppress(DatabaseError), engine.write():
            engine.query("SELECT 1 / 0")
        assert limits(engine.write(lock_wait=0)) == ["1ms", "6s", "off"]
        assert limits(engine.write()) == ["30001ms", "6s", "off"]
        assert limits(engine.read()) == ["30001ms", "25s", "off"]


def test_nothing_sent_behind_the_check_of_a_newer_schema_runs(db, engine):
    db.sql("UPDATE tundish.tundish_schema SET version = 99")
    with pytest.raises(DatabaseError, match="is from a newer tundish"), engine.write():
        engine.later_ids(1)
        engine.send(ADD, name="jobs")
    assert db.sql("SELECT count(*), nextval('tundish.item_ids') FROM tundish.queues") == "0|1"


def test_what_was_held_runs_once_after_the_schema_is_made(db, engine):
    db.sql("DROP SCHEMA tundish CASCADE")
    with engine.write():
        engine.lock_queue("jobs")
        ids, time = engine.later_ids(2), engine.later("SELECT :now")
        engine.send(ADD, name="jobs")
        assert (ids(), time()) == ([1, 2], [(engine.now(),)])
    assert db.sql("SELECT * FROM tundish.queues") == "jobs|1"


def test_prepared_statements_do_not_pile_up(engine):
    for n in range(1200):
        with engine.read():
            twice = [engine.later(f"SELECT {n}") for _ in range(2)]
        assert [rows() for rows in twice] == [[(n,)]] * 2
    with engine.read():
        assert engine.value("SELECT count(*) FROM pg_prepared_statements") < 510
