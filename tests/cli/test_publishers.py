"""Publishers that nobody watches: `--keep-going`, `--expect-every`, and a lock that stays taken."""

import contextlib
import re
from functools import partialmethod

import pytest
from support.printed import listed

from tundish import Inbox, LockedError
from tundish.store.engine import Engine


def lines_named(stderr):
    return [int(re.search(r"line (\d+)", line)[1]) for line in stderr.splitlines()]


def test_keep_going_names_each_fault_in_order_and_exits_1_at_the_end(anyone):
    stream = b'{"n":1}\n{"n":"a"}\noops\n{"n":2}\n"\xff"\n{"n":-1}\n{"n":3}\n'
    flags = ["--jq", ".n + 0 | ., . * 10", "--key-from", 'if . < 0 then error("low") else . end']
    done = anyone.run("publish", "q", "--each", "--keep-going", *flags, stdin=stream)
    assert (done.code, done.out.split(), lines_named(done.err)) == (1, list("123456"), [2, 3, 5, 6])
    assert listed(anyone, "q", "payload") == [1, 10, 2, 20, 3, 30]
    assert listed(anyone, "q", "key") == ["1", "10", "2", "20", "3", "30"]


def test_keep_going_passes_an_input_that_takes_jq_past_its_limit(user):
    flags = ["--each", "--keep-going", "--key-from", "if . == 40 then until(false; .) else . end"]
    done = user.run("publish", "q", *flags, stdin="".join(f"{n}\n" for n in range(1, 61)))
    assert (done.code, lines_named(done.err)) == (1, [40]) and "1 s of CPU" in done.err
    assert listed(user, "q", "key") == [str(n) for n in range(1, 61) if n != 40]


def test_keep_going_exits_0_when_all_is_well_and_needs_each(user):
    assert user("publish", "q", "--each", "--keep-going", stdin="1\n2") == "1\n2\n"
    assert user.fails(2, "publish", "q", "1", "--keep-going") == "--keep-going needs --each"


@pytest.mark.parametrize(
    ("given", "flags", "counts"),
    [
        ("1", ["--dedupe=1d"], True),
        ("2", [], True),
        ("2", ["--each", "--jq=empty"], True),
        ("2", ["--jq=error"], True),
        ("", ["--each"], False),
        ("\n", ["--text", "--jq=."], False),
        ("oops", ["--each", "--keep-going"], False),
    ],
)
def test_a_run_renews_its_promise_if_it_read_a_value(anyone, given, flags, counts):
    anyone.set_time(1000)
    anyone("publish", "polled", "1", "--dedupe=1d", "--expect-every=10m")
    anyone.set_time(1500)
    anyone.run("publish", "polled", *flags, "--expect-every=10m", stdin=given)
    anyone.set_time(2000)
    doctor = anyone.run("doctor")
    assert (doctor.code, "polled" in doctor.out + doctor.err) == (int(not counts), not counts)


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
