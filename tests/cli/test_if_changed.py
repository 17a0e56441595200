"""`publish --if-changed`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.printed import listed

from tundish import Inbox

DAY = 86400


@pytest.fixture
def clock():
    return [1000]


@pytest.fixture
def inbox(database, clock):
    with Inbox(database, clock=lambda: clock[0]) as opened:
        yield opened


def report(inbox, state, key="main", queue="ci", **options):
    return inbox.publish(queue, state, key, if_changed=True, **options)


def test_only_a_change_is_published(inbox):
    assert [report(inbox, state) for state in ("red", "red", "green", "red", "red")] == [
        1,
        1,
        2,
        3,
        3,
    ]
    assert [report(inbox, "red", key="other"), report(inbox, "red", queue="other")] == [4, 5]


def test_changes_within_one_stream(anyone):
    stream = '["a",1] ["b",1] ["a",1] ["a",2] ["a",1] [null,1] [null,1] ["",1] ["",1] ["b",1]'
    command = ("publish", "ci", "--each", "--key-from", ".[0]", "--if-changed")
    assert anyone(*command, stdin=stream).split() == list("1213456782")
    assert anyone(*command, "--dedupe=1d", stdin='["a", 1] ["b",2] [null,1]') == "4\n9\n10\n"
    assert len(listed(anyone, "ci", "id")) == 10


def test_it_needs_a_key(user):
    assert user.fails(2, "publish", "ci", "1", "--if-changed") == (
        "--if-changed needs --key or --key-from"
    )


def test_it_outlasts_the_item(inbox):
    report(inbox, "red")
    inbox.purge("ci")
    assert [report(inbox, "red"), inbox.queues()] == [1, {}]


@pytest.mark.parametrize("state", ["red", "red" * 5000], ids=["small", "large"])
def test_a_payload_published_without_the_flag_is_the_last_too(inbox, state):
    inbox.publish("ci", state, "main")
    assert report(inbox, state) == 1
    inbox.publish("ci", "green", "main")
    inbox.purge("ci")
    assert report(inbox, state) == 3


@pytest.mark.parametrize(("dedupe", "seconds"), [(None, 30 * DAY), ("1h", 3600)])
def test_a_key_is_remembered_from_its_last_sighting(inbox, clock, dedupe, seconds):
    for gap, item_id in [(0, 1), (seconds - 1, 1), (seconds - 1, 1), (seconds, 2)]:
        clock[0] += gap
        assert report(inbox, "red", dedupe=dedupe) == item_id


def test_it_does_not_disturb_a_plain_dedupe(inbox):
    assert inbox.publish("ci", "red", "main", dedupe="1d") == 1
    assert report(inbox, "green") == 2
    assert inbox.publish("ci", "amber", "main", dedupe="1d") == 1


def test_racing_publishers_agree_on_one_item(inbox):
    with ThreadPoolExecutor(8) as pool:
        for item_id, state in enumerate(["red", "green", "red"], 1):
            assert set(pool.map(report, [inbox] * 8, [state] * 8)) == {item_id}
