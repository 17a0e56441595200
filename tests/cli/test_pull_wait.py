"""`pull --wait`."""

import time

from support.hazards import wait_until_asleep
from support.printed import LEASED, batch, ids, standing
from support.user import Result, finish, wait_until

# A waiter passes over an item that does not match, which shows that it has begun to wait.
UNWANTED = False
TRUTHY = ("--filter", ".payload")


def start_waiter(user):
    (marker,) = user.publish("q", UNWANTED)
    waiter = user.start_waiter("pull", "inbox", "--as", "w1", "--wait", "1h")
    wait_until(lambda: standing(user, "inbox", "w1", "cursor") == (marker,))
    wait_until_asleep(waiter)
    return waiter


def test_what_is_already_there_is_printed_at_once(anyone):
    anyone.subscribe(*TRUTHY)
    anyone.publish("q", 1)
    assert ids(anyone("pull", "--due", "--as", "w1", "--wait", "1h", "--peek")) == [1]
    assert ids(anyone("pull", "inbox", "--as", "w1", "--wait", "1h")) == [1]


def test_the_end_of_the_time_is_a_silent_success_even_if_the_wall_clock_stands_still(anyone):
    anyone.set_time(1000)
    anyone.subscribe(*TRUTHY)
    anyone.publish("q", UNWANTED)
    began = time.monotonic()
    assert anyone("pull", "inbox", "--as", "w1", "--wait", "1") == ""
    assert time.monotonic() - began >= 1


def test_a_matching_publish_ends_the_wait(anyone):
    anyone.subscribe(*TRUTHY)
    waiter = start_waiter(anyone)
    anyone.publish("q", "wanted")
    assert finish(waiter) == Result(0, batch("inbox", "w1", '[q#2] "wanted"'), "")
    assert anyone("pull", "inbox", "--as", "w1") == ""


def test_a_lease_that_runs_out_ends_the_wait(anyone):
    anyone.set_time(1000)
    anyone.subscribe(*LEASED)
    anyone.publish("q", 1)
    anyone("pull", "inbox", "--as", "w1")
    waiter = anyone.start("pull", "inbox", "--as", "w1", "--wait", "1h")
    wait_until_asleep(waiter)
    anyone.set_time(1600)
    assert finish(waiter).out == batch("inbox", "w1", "[q#1] 1", lease=600)


def test_an_ack_ends_the_wait_of_a_worker_at_its_cap(anyone):
    anyone.subscribe(*LEASED, "--max-held", 1)
    anyone.subscribe(*TRUTHY, name="other", queue="markers")
    anyone.publish("q", 1, 2)
    anyone("pull", "inbox", "--as", "w1")
    (marker,) = anyone.publish("markers", UNWANTED)
    waiter = anyone.start_waiter("pull", "--due", "--as", "w1", "--wait", "1h")
    wait_until(lambda: standing(anyone, "other", "w1", "cursor") == (marker,))
    wait_until_asleep(waiter)
    anyone("ack", 1, "--as", "w1")
    assert ids(finish(waiter).out) == [2]


def test_an_interval_that_comes_due_ends_the_wait(anyone):
    anyone.set_time(1000)
    anyone.subscribe(*TRUTHY, "--every", "1m", "--limit", 1)
    anyone.publish("q", 1, 2)
    anyone("pull", "--due", "--as", "w1")
    waiter = anyone.start("pull", "--due", "--as", "w1", "--wait", "1h")
    wait_until_asleep(waiter)
    anyone.set_time(1060)
    assert ids(finish(waiter).out) == [2]


def test_a_waiter_follows_new_rules(anyone):
    anyone.subscribe(*TRUTHY)
    waiter = start_waiter(anyone)
    anyone("subscribe", "inbox", "--as", "w1", "--queue", "r", "--template", '"moved"')
    anyone.publish("r", UNWANTED)
    assert finish(waiter).out == batch("inbox", "w1", "moved")


def test_a_waiter_whose_subscription_is_deleted_says_so(anyone):
    anyone.subscribe(*TRUTHY)
    waiter = start_waiter(anyone)
    anyone("delete", "inbox", "--force")
    assert finish(waiter) == Result(2, "", "tundish: no subscription named inbox\n")


def test_a_waiter_that_is_unsubscribed_says_so(anyone):
    anyone.subscribe(*TRUTHY)
    waiter = start_waiter(anyone)
    anyone("unsubscribe", "inbox", "--as", "w1")
    assert finish(waiter).code == 2
