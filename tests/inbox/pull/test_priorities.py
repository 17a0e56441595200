"""Priorities, and items that a later one replaces."""

import pytest
from support.pulls import publish, pulled, verdict

MODES = [{"share": s, "consume": c} for s in ("all", "one") for c in ("on-read", "on-ack")]


def test_a_higher_priority_comes_before_a_subscription_that_was_refused_room(inbox):
    for name in "abc":
        inbox.subscribe(name, "ann", "log")
    inbox.subscribe("urgent", "ann", "human", priority=1)
    inbox.subscribe("idle-talk", "ann", "human", priority=-1)
    publish(inbox, *["noise " * 20] * 50, queue="log")
    inbox.pull(None, "ann")
    publish(inbox, "stop", queue="human")
    assert [batch.subscription for batch in inbox.pull(None, "ann").batches][:2] == ["urgent", "b"]


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: "-".join(mode.values()))
def test_only_the_last_item_of_each_key_is_delivered(inbox, mode):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", **mode)
    for key in ("a", None, "", "b", "a", None, ""):
        inbox.publish("q", 1, key)
    inbox.publish("another queue", 1, "b")
    assert pulled(inbox) == [2, 3, 4, 5, 6, 7]


def test_replaced_items_do_not_count_towards_the_scan(inbox):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", filter='.payload != "green"')
    publish(inbox, "red", "green", key="lint")
    publish(inbox, *range(2500), key="cpu")
    (batch,) = inbox.pull(None, "ann").batches
    assert (batch.ids, batch.more) == ([2502], False)
    assert [verdict(inbox, n) for n in (1, 2, 3)] == ["replaced", "filtered", "replaced"]


def test_an_item_that_was_filtered_before_it_was_replaced_stays_filtered(inbox):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", filter=".payload > 5")
    publish(inbox, 1, 2, key="k")
    assert pulled(inbox) == []
    publish(inbox, 9, key="k")
    assert pulled(inbox) == [3]
    assert [verdict(inbox, n) for n in (1, 2)] == ["replaced", "filtered"]


def test_a_replaced_item_whose_lease_ran_out_loses_the_lease(inbox, clock):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", share="one", consume="on-ack")
    publish(inbox, "old", key="k")
    assert pulled(inbox) == [1]
    publish(inbox, "new", key="k")
    clock.now += 600
    assert pulled(inbox) == [2]
    assert [lease.id for lease in inbox.leases()] == [2]


def test_latest_tells_what_it_skipped_from_what_did_not_match(inbox):
    inbox.subscribe("s", "ann", "q", select="latest", limit=1, filter=".payload")
    publish(inbox, True, False, True, False)
    assert pulled(inbox) == [3]
    verdicts = [verdict(inbox, n) for n in (1, 2, 3, 4)]
    assert verdicts == ["skipped", "skipped", "delivered", "filtered"]
