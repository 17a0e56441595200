"""Hooks on a server that is 20 ms away, over a link of 20 Mbit/s."""

import pytest
from support.proxy import Proxy

NOW = 1_700_000_000
LARGE = "x" * 6_000_000
EVENT = '{"hook_event_name": "PostToolBatch", "session_id": "1"}'


@pytest.fixture
def link(db):
    with Proxy(db, latency=0.02, bits_per_second=20e6) as link:
        yield link


@pytest.fixture
def hook(user, link):
    flags = ("--as", "w1", "--max-bytes", 9000, "--db", link.url)
    return lambda: user("hook", "claude", *flags, stdin=EVENT)


@pytest.mark.parametrize(
    ("count", "rules"), [(10, {"share": "one", "consume": "on-ack"}), (20, {})]
)
def test_each_hook_delivers_from_many_subscriptions(inbox, link, hook, count, rules):
    for n in range(count):
        inbox.subscribe(f"s{n}", "w1", f"q{n}", **rules)
    for _ in range(2):
        tags = [f"[q{n}#{inbox.publish(f'q{n}', 1)}]" for n in range(count)]
        printed = hook()
        assert [tag for tag in tags if tag not in printed] == []
    assert len(link.trips) <= 2 * 6


def test_only_what_is_printed_of_a_large_item_is_fetched(inbox, link, hook):
    inbox.subscribe("large", "w1", "logs")
    inbox.subscribe("small", "w1", "news")
    inbox.publish("logs", LARGE)
    inbox.publish("news", "hello")
    printed = hook() + hook()
    assert "[logs#1]" in printed and "[news#2]" in printed
    assert link.bytes_answered < 100_000


@pytest.mark.real_time
def test_an_item_too_large_to_filter_in_time_is_postponed_and_blocks_nothing(db, inbox, hook):
    db.set_time(NOW)
    inbox.subscribe("large", "w1", "logs", filter=".payload | length > 1")
    inbox.subscribe("small", "w1", "news")
    inbox.publish("logs", LARGE)
    inbox.publish("logs", "behind it")
    inbox.publish("news", "hello")
    printed = hook() + hook()
    assert "[logs#2]" in printed and "[news#3]" in printed
    assert inbox.why(1)[0].verdict == "postponed"
    db.set_time(NOW + 61)
    assert inbox.pull("large", "w1").batches[0].ids == [1]
