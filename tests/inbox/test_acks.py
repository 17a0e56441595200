"""Acks in batches, results, reasons, and what they cost on a server."""

import pytest
from support.clocked import POOL, START, ClockedInbox
from support.proxy import Proxy

from tundish import ConflictError, InputError, NotFoundError, UsageError
from tundish.records import Ack


@pytest.fixture
def inbox(database, tmp_path):
    """Items 1 and 2 are leased to w1, and 3 to w2."""
    with ClockedInbox(database, tmp_path) as opened:
        opened.subscribe("s", "w1", "q", max_held=2, **POOL)
        opened.subscribe("s", "w2")
        opened.fill(1, 2, 3)
        opened.take("w1")
        opened.take("w2")
        yield opened


def test_a_batch_acks_all_that_is_not_anothers(inbox):
    inbox.subscribe("t", "w1", "other")
    inbox.publish("other", 4)
    conflicts = inbox.ack_many([4, 3, 1, 2, 1], "w1")
    assert {n: (type(error), str(error)) for n, error in conflicts.items()} == {
        3: (ConflictError, f"leased by w2 until {START + 600}")
    }
    assert [lease.id for lease in inbox.leases()] == [3]
    assert inbox.show(4).acks == [Ack("t", "w1", START)]
    assert inbox.ack_many([], "w1") == {}


def test_one_bad_id_acks_nothing(inbox):
    with pytest.raises(NotFoundError, match="no item 9"):
        inbox.ack_many([1, 9], "w1")
    assert inbox.show(1).acks == []


def test_the_first_result_stays_and_may_come_after_the_ack(inbox):
    inbox.ack(1, "w1")
    inbox.ack_many([1, 2], "w1", result={"ok": True})
    inbox.ack(1, "w1", result={"ok": True})
    with pytest.raises(ConflictError, match=r'with the result {"ok":true}'):
        inbox.ack(1, "w1", result="second thoughts")
    inbox.ack(3, "w2", result_json=" null ")
    assert [inbox.show(n).acks[0].result for n in (1, 2)] == [{"ok": True}] * 2
    assert inbox.show(3).to_json().endswith(f'"at":{START},"result":null}}]}}')


def test_a_result_differs_by_its_value_and_not_by_the_order_of_its_keys(inbox):
    for result in ({"a": 1, "b": 2}, {"b": 2, "a": 1}):
        inbox.ack(1, "w1", result=result)
    with pytest.raises(ConflictError):
        inbox.ack(1, "w1", result={"a": True, "b": 2})


@pytest.mark.parametrize("text", ["", "{", "1 2", "NaN", "[" * 257 + "]" * 257])
def test_a_result_that_could_not_be_a_payload_acks_nothing(tmp_path, text):
    with ClockedInbox(tmp_path / "inbox.db", tmp_path) as inbox:
        inbox.subscribe("s", "w1", "q")
        inbox.fill(1)
        with pytest.raises(InputError, match="the result"):
            inbox.ack(1, "w1", result_json=text)
        assert inbox.show(1).acks == []


def test_the_latest_reason_stays_until_another_is_given(inbox):
    reasons = []
    for reason in (None, "no disk", None, "no network"):
        inbox.release(1, "w1", reason=reason)
        reasons.append(inbox.leases()[0].reason)
    assert reasons == [None, "no disk", "no disk", "no network"]


def test_extend_revives_no_lease_past_max_held(inbox):
    inbox.change("s", max_held=1)
    inbox.release(1, "w1")
    assert inbox.extend(2, "w1", duration="1h") == START + 3600
    with pytest.raises(UsageError, match="--max-held 1"):
        inbox.extend(1, "w1")
    inbox.ack(2, "w1")
    assert inbox.extend(1, "w1") == START + 600


@pytest.mark.parametrize("engine", ["postgresql"])
def test_an_ack_takes_two_trips_however_much_the_worker_holds(on_server):
    with Proxy(on_server) as proxy, proxy.inbox() as inbox:
        for number in range(5):
            inbox.subscribe(f"s{number}", "w1", f"q{number}", **POOL)
        ids = [inbox.publish(f"q{n % 2}", n) for n in range(40)]
        inbox.pull(None, "w1", json=True)
        one = proxy.trips_of(lambda: inbox.ack(ids[0], "w1"))
        many = proxy.trips_of(lambda: inbox.ack_many(ids[1:], "w1"))
        assert (len(one), len(many), inbox.leases()) == (2, 2, [])
        assert sum(map(len, many)) < 2 * sum(map(len, one))
