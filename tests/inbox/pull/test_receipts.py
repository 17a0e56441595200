"""A delivery stays open until its session shows that the model ran."""

import pytest
from support.pulls import publish, pulled

LEASED = {"share": "one", "consume": "on-ack"}


def at(inbox, session, moment, **options):
    return pulled(inbox, event=(session, moment), **options)


@pytest.fixture
def inbox(inbox):
    inbox.subscribe("s", "ann", "q")
    return inbox


@pytest.mark.parametrize(
    ("given", "then", "again"),
    [
        ("start", ("a", "prompt"), False),
        ("prompt", ("a", "prompt"), True),
        ("tool", ("a", "prompt"), True),
        ("stop", ("a", "prompt"), True),
        ("prompt", ("a", "start"), True),
        ("start", ("a", "start"), True),
        ("prompt", ("a", "tool"), False),
        ("start", ("b", "start"), True),
        ("start", ("b", "prompt"), True),
        ("prompt", ("b", "tool"), False),
        ("prompt", ("b", "stop"), False),
    ],
)
def test_which_events_give_an_open_delivery_again(inbox, given, then, again):
    publish(inbox, 1)
    assert at(inbox, "a", given) == [1]
    assert at(inbox, *then) == [1] * again


@pytest.mark.parametrize("moment", ["tool", "stop", None])
def test_the_sessions_next_tool_or_stop_closes_it(inbox, moment):
    publish(inbox, 1)
    at(inbox, "a", "prompt")
    at(inbox, "a", moment) if moment else inbox.confirm("a")
    assert at(inbox, "b", "start") == []


def test_a_pull_with_no_event_neither_opens_nor_repeats(inbox):
    publish(inbox, 1)
    assert (pulled(inbox), at(inbox, "a", "start")) == ([1], [])
    publish(inbox, 2)
    assert (at(inbox, "a", "prompt"), pulled(inbox)) == ([2], [])


def test_an_item_is_given_again_three_times(inbox):
    publish(inbox, 1)
    assert [at(inbox, session, "start") for session in "abcdef"] == [[1]] * 4 + [[], []]
    details = inbox.why(1)[0].details
    assert (details["times"], "confirmed" in details) == (4, True)


def test_a_repeat_goes_ahead_of_new_items_whatever_the_interval(inbox, clock):
    inbox.subscribe("s", "ann", "q", every=60)
    publish(inbox, 1)
    at(inbox, "a", "prompt")
    publish(inbox, 2)
    assert at(inbox, "b", "prompt") == [1]
    clock.now += 60
    assert at(inbox, "c", "prompt") == [1, 2]


def test_a_repeat_that_had_no_room_is_not_confirmed_unseen(inbox):
    publish(inbox, "x" * 300, "y" * 300)
    assert at(inbox, "a", "prompt") == [1, 2]
    assert at(inbox, "a", "prompt", max_bytes=500) == [1]
    assert [at(inbox, "a", "tool") for _ in range(2)] == [[2], []]


def test_what_was_acked_or_replaced_is_not_given_again(inbox):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", consume="on-ack")
    for key in "abc":
        inbox.publish("q", 1, key)
    at(inbox, "a", "prompt")
    inbox.ack(1, "ann")
    inbox.publish("q", 2, "b")
    assert at(inbox, "b", "prompt") == [3, 4]


def test_the_pulls_own_ack_does_not_stop_a_repeat(inbox):
    inbox.subscribe("s", "ann", "q", share="one")
    publish(inbox, 1)
    assert [at(inbox, session, "start") for session in "ab"] == [[1], [1]]


def test_only_the_holder_gets_a_leased_item_again_and_no_attempt_is_spent(inbox, clock):
    inbox.subscribe("s", "ann", "q", max_held=1, **LEASED)
    inbox.subscribe("s", "bob")
    publish(inbox, 1)
    assert at(inbox, "a", "start") == [1]
    assert at(inbox, "x", "start", subscriber="bob") == []
    assert at(inbox, "b", "start") == [1]
    assert inbox.leases()[0].attempts == 1
    clock.now += 600
    assert at(inbox, "y", "start", subscriber="bob") == [1]
    assert at(inbox, "c", "start") == []


def test_an_item_that_is_due_both_a_repeat_and_a_retry_comes_once(inbox, clock):
    inbox.subscribe("s", "ann", "q", **LEASED)
    publish(inbox, 1)
    at(inbox, "a", "start")
    inbox.change("s", consume="on-read")
    clock.now += 600
    assert at(inbox, "b", "start") == [1]


def test_a_parked_item_is_not_repeated_when_the_clock_steps_back(inbox, clock):
    inbox.subscribe("s", "ann", "q", max_attempts=1, **LEASED)
    publish(inbox, 1)
    at(inbox, "a", "start")
    clock.now += 600
    assert inbox.pull(None, "ann").batches[0].parked == 1
    clock.now -= 1
    assert at(inbox, "b", "start") == []
