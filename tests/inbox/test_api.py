"""`tundish.Inbox` and `tundish.publish`, in the tests' own process."""

import pytest
from support.postgres import NO_SETTINGS
from support.printed import batch

import tundish
from tundish import Inbox, UsageError


@pytest.fixture
def inbox(database, capfd):
    with Inbox(database, NO_SETTINGS) as opened:
        yield opened
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def pool(inbox):
    """One task, leased to w1 for its only attempt."""
    inbox.subscribe("work", "w1", "q", share="one", consume="on-ack", lease="1h", max_attempts=1)
    inbox.subscribe("work", "w2")
    inbox.publish("q", "task")
    inbox.pull("work", "w1")
    return inbox


def test_publish_uses_the_users_own_inbox(tmp_path):
    assert tundish.publish("q", {"a": 1}) == 1
    assert tundish.publish("q", None, key="k") == 2
    with Inbox(tmp_path / ".local/state/tundish/tundish.db") as inbox:
        assert [(i.key, i.payload) for i in inbox.items("q")] == [(None, {"a": 1}), ("k", None)]


def test_a_payload_is_a_python_value_and_comes_back_as_one(inbox):
    payloads = [{"z": [1.5, None], "a": True}, '{"not": "parsed"}', "é\0🙂", 10**30, -1]
    assert [inbox.show(inbox.publish("q", payload)).payload for payload in payloads] == payloads
    assert inbox.show(inbox.publish("q", "\ud800")).payload == "\ufffd"
    assert inbox.show(1).payload_json == '{"z":[1.5,null],"a":true}'


def test_a_pull_gives_the_commands_text_and_its_numbers(inbox):
    done = inbox.subscribe("inbox", "w1", "q", filter=".payload > 1", template=".payload", limit=1)
    assert (done.change, done.newly_bound, done.rules.limit) == ("created", True, 1)
    for number in (1, 2, 3):
        inbox.publish("q", number, "k")
    delivery = inbox.pull(None, "w1")
    assert delivery.text == batch("inbox", "w1", "2", more=1)
    assert [(b.subscription, b.ids, b.more) for b in delivery.batches] == [("inbox", [2], True)]
    assert inbox.pull("inbox", "w1", json=True).items == [inbox.show(3)]
    assert not inbox.pull("inbox", "w1")


def test_nothing_is_consumed_if_emit_raises(inbox):
    def refuse(delivery):
        raise OSError(delivery.text)

    inbox.subscribe("inbox", "w1", "q")
    inbox.publish("q", 1)
    with pytest.raises(OSError, match="delivered=1"):
        inbox.pull("inbox", "w1", emit=refuse)
    assert inbox.pull("inbox", "w1").text == batch("inbox", "w1", "[q#1] 1")


def test_a_stream_hands_over_its_ids_as_they_commit(inbox):
    committed = []

    def chunks():
        yield b"[1, 2] [2,"
        assert committed == [1, 2]
        yield b" 3]"

    inbox.publish_input("q", chunks(), committed.extend, each=True, jq=".[]", dedupe=60)
    assert committed == [1, 2, 2, 3]


def test_a_lease_from_start_to_end(pool):
    (held,) = pool.leases()
    assert (held.id, held.state, held.owner, held.attempts) == (1, "held", "w1", 1)
    assert pool.extend(1, "w1", duration=1) == held.until
    pool.release(1, "w1")
    assert [row.parked for row in pool.status()] == [1, 1]
    assert pool.retry("work") == [1]
    pool.ack(1, "w2")
    assert [(ack.subscription, ack.owner) for ack in pool.show(1).acks] == [("work", "w2")]


def test_an_operators_calls(pool):
    assert (pool.queues(), pool.check()) == ({"q": 1}, [])
    assert (pool.purge("q", older_than="1d"), pool.purge("q")) == (0, 1)
    pool.unsubscribe("work", "w1")
    assert [(row.subscriber, row.dropped) for row in pool.status()] == [("w2", 1)]
    pool.delete("work", force=True)
    assert (pool.queues(), pool.status()) == ({}, [])


def test_the_inbox_can_be_used_while_its_items_are_being_listed(pool):
    pool.publish("q", "another")
    for item in pool.items("q", unacked=True):
        pool.ack(item.id, "w1")
    assert list(pool.items("q", unacked=True)) == []


def test_every_refusal_is_a_typed_error_and_changes_nothing(pool):
    circular = []
    circular.append(circular)
    deep = []
    for _ in range(5000):
        deep = [deep]
    bad_payloads = [float("nan"), b"bytes", {1, 2}, circular, deep, "x" * (16 << 20)]
    refusals = {
        tundish.InputError: [lambda bad=bad: pool.publish("q", bad) for bad in bad_payloads],
        tundish.ExpressionError: [lambda: pool.subscribe("work", "w1", "q", filter="(")],
        tundish.ConflictError: [lambda: pool.ack(1, "w2"), lambda: pool.release(1, "w2")],
        tundish.NotFoundError: [
            lambda: pool.show(9),
            lambda: pool.pull("nonesuch", "w1"),
            lambda: pool.pull(None, "w9"),
            lambda: pool.retry("work", [1]),
        ],
        tundish.UsageError: [
            lambda: pool.publish("a\0b", 1),
            lambda: pool.publish(None, 1),
            lambda: pool.publish("q", 1, key=7),
            lambda: pool.publish("q", 1, key="\ud800"),
            lambda: pool.publish("q", 1, dedupe=1.5),
            lambda: pool.subscribe("work", "w1", "q", share="some"),
            lambda: pool.subscribe("work", "w1", "q", limit=True),
            lambda: pool.subscribe("work", "w1", "q", filter=".\0"),
            lambda: pool.pull("work", "w1", max_bytes=399),
            lambda: pool.ack("1", "w1"),
            lambda: pool.show(2**63),
            lambda: pool.items(""),
            lambda: pool.delete("work"),
        ],
    }
    before = (pool.status(), pool.leases(), list(pool.items("q")))
    for error, calls in refusals.items():
        for call in calls:
            with pytest.raises(tundish.TundishError) as caught:
                call()
            assert caught.type is error
    assert (pool.status(), pool.leases(), list(pool.items("q"))) == before


def test_a_bad_config_or_database_is_a_typed_error(tmp_path):
    junk = tmp_path / "junk"
    junk.write_text("neither a config nor a database\n" * 100)
    with pytest.raises(tundish.ConfigError, match="junk: line 1"):
        Inbox(tmp_path / "a.db", junk)
    with pytest.raises(tundish.DatabaseError, match="junk"), Inbox(junk, NO_SETTINGS) as inbox:
        inbox.queues()


def test_an_inbox_stays_where_it_was_opened_when_the_program_changes_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Inbox("a.db", NO_SETTINGS) as inbox:
        (tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        inbox.publish("q", 1)
    assert (tmp_path / "a.db").exists()


def test_a_delivery_made_again_from_its_attributes_has_the_same_items(inbox):
    inbox.subscribe("s", "w1", "q")
    inbox.publish("q", {"n": 1.5, "text": "é"}, key="k")
    delivery = inbox.pull("s", "w1", json=True)
    assert type(delivery)(**vars(delivery)).items == delivery.items == [inbox.show(1)]


def test_one_string_is_not_taken_for_a_list_of_rules(inbox):
    inbox.subscribe("s", "w1", "q", priority=1)
    with pytest.raises(tundish.UsageError, match=r'a list of rules, such as \["priority"\]'):
        inbox.change("s", unset="priority")


def test_a_database_that_is_no_path_is_named_as_that():
    with pytest.raises(UsageError, match="the database must be a path, not int"):
        Inbox(5)
