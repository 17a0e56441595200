"""Publishing from Python: many at once, in the face of a lock, and as the Rust tundish did."""

import contextlib
import json
from functools import partialmethod

import pytest

import tundish
from tundish import Inbox, LockedError
from tundish.store.engine import Engine


@pytest.fixture
def inbox(database):
    with tundish.Inbox(database) as opened:
        yield opened


def test_many_payloads_get_their_ids_in_order(inbox):
    payloads = [{"a": "x\ny\u2028"}, 2**70, None, "\ud800", {1: 1, "1": 2}]
    ids = inbox.publish_many("q", iter(payloads), "k")
    assert [inbox.show(item_id).payload for item_id in ids] == [*payloads[:3], "\ufffd", {"1": 2}]
    assert {inbox.show(item_id).key for item_id in ids} == {"k"}
    assert inbox.publish_many("q", []) == []


def test_the_key_may_be_a_function_of_the_payload(inbox):
    runs = [{"job": "a"}, {"job": "b"}, {"job": "a"}, {}]
    assert inbox.publish_many("q", runs, lambda run: run.get("job"), if_changed=True) == [
        1,
        2,
        1,
        3,
    ]


@pytest.mark.parametrize("bad", [float("nan"), object(), "x" * (16 << 20)], ids=type)
def test_one_bad_payload_publishes_none(inbox, bad):
    with pytest.raises(tundish.InputError):
        inbox.publish_many("q", [*range(6000), bad])
    assert inbox.queues() == {}


def test_any_number_of_payloads_is_one_transaction(inbox):
    inbox.publish("q", 0)
    with inbox.pool.borrow() as db:
        commits, commit = [], db.commit
        db.commit = lambda: commits.append(commit())
    assert len(inbox.publish_many("q", range(6000))) == 6000
    assert len(commits) == 1


@pytest.mark.parametrize(
    ("payloads", "options"),
    [("text", {}), ({"a": 1}, {}), ([1], {"if_changed": True}), ([1], {"key": abs})],
)
def test_a_slip_is_refused(inbox, payloads, options):
    with pytest.raises(tundish.UsageError):
        inbox.publish_many("q", payloads, **options)


def test_publish_takes_a_database_and_a_config(tmp_path):
    config = tmp_path / "config.yml"
    config.write_text(f"format: 1\ndatabase: {tmp_path}/configured.db\n")
    assert tundish.publish("q", 1, None, tmp_path / "given.db", config) == 1
    assert tundish.publish("q", 1, db=str(tmp_path / "given.db")) == 2
    assert tundish.publish("q", 1, config=config) == 1


def test_a_bad_argument_is_a_value_error_and_the_rest_are_runtime_errors(tmp_path):
    for arguments in (("", 1), ("q", object()), ("q", 1, 7)):
        with pytest.raises(ValueError, match=r"queue|payload|key"):
            tundish.publish(*arguments)
    for options in ({"db": tmp_path}, {"config": tmp_path / "missing.yml"}):
        with pytest.raises(RuntimeError, match=tmp_path.name):
            tundish.publish("q", 1, **options)


@pytest.mark.parametrize("key", [1, -2, 1.5, 1e-7, 1e100, True, False, None])
def test_keys_that_json_spells_alike_are_stored_once(inbox, key):
    spelt = json.dumps(key)
    item_id = inbox.publish("q", [{key: "first", spelt: "last"}])
    assert inbox.show(item_id).payload_json == f'[{{"{spelt}":"last"}}]'


@pytest.fixture
def locked(database, monkeypatch):
    """An inbox that waits little for a lock, and what holds the lock of its queue `q`."""
    with Inbox(database) as inbox, Inbox(database) as other, contextlib.ExitStack() as holder:
        inbox.publish("q", 0)
        db = holder.enter_context(other.pool.borrow())
        holder.enter_context(db.write())
        db.lock_queue("q")
        db.now()
        monkeypatch.setattr(Engine, "write", partialmethod(Engine.write, lock_wait=0.05))
        yield inbox, holder


def test_a_stream_outlives_a_lock(locked):
    (inbox, holder), ids, errors = locked, [], []

    def stalled(error):
        errors.append(type(error))
        if len(errors) == 2:
            holder.close()

    inbox.publish_input("q", iter([b"1\n", b"2\n"]), ids.extend, each=True, stalled=stalled)
    assert errors == [LockedError] * 2
    assert [inbox.show(item_id).payload for item_id in ids] == [1, 2]


def test_what_is_no_stream_gives_up_on_a_lock(locked):
    with pytest.raises(LockedError):
        locked[0].publish_input("q", [b"1\n"], len, each=True)
