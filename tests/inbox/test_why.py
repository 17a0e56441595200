"""`why` and `seek`: the record of each item, as rules change and subscribers come and go."""

import pytest
from support.clocked import POOL, START, ClockedInbox

from tundish import NotFoundError


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path) as opened:
        yield opened


def story(inbox, item_id):
    return {fate.subscriber: (fate.verdict, fate.details) for fate in inbox.why(item_id)}


def test_each_verdict_stands_whatever_the_rules_become(inbox):
    inbox.fill(1)
    inbox.subscribe("s", "ann", "q", start="new", filter=".payload + 0 > 0")
    inbox.fill(1, 0, "text")
    inbox.take("ann")
    inbox.fill(1)
    inbox.change("s", filter="false", select="latest", limit=1)
    assert inbox.verdicts("ann") == ["skipped", "delivered", "filtered", "error", "unread"]
    assert story(inbox, 2) == {"ann": ("delivered", {"at": START, "times": 1})}
    assert "cannot be added" in inbox.why(4)[0].details["message"]
    with pytest.raises(NotFoundError, match="no item 6"):
        inbox.why(6)


def test_replaced_names_the_next_item_and_only_if_it_came_before_the_pull(inbox):
    inbox.subscribe("s", "ann", "q", select="latest-per-key", filter=".payload")
    inbox.fill(True, True, False, key="k")
    inbox.take("ann")
    inbox.fill(True, key="k")
    assert [story(inbox, n)["ann"] for n in (1, 2, 3, 4)] == [
        ("replaced", {"by": 2}),
        ("replaced", {"by": 3}),
        ("filtered", {}),
        ("unread", {}),
    ]


def test_taken_names_the_latest_holder_even_after_it_has_left(inbox):
    inbox.subscribe("s", "w1", "q", **POOL)
    inbox.subscribe("s", "w2")
    inbox.subscribe("s", "w3")
    inbox.fill("task")
    inbox.take("w2")
    inbox.release(1, "w2", reason="no disk")
    inbox.take("w1")
    inbox.unsubscribe("s", "w1")
    lease = {"lease": "held", "attempts": 2, "reason": "no disk"}
    assert story(inbox, 1) == {
        "w2": ("delivered", {"at": START, "times": 1, **lease}),
        "w3": ("taken", {"by": "w1", **lease}),
    }
    inbox.unsubscribe_all("w2")
    inbox.unsubscribe_all("w3")
    assert list(story(inbox, 1)) == ["w1", "w2"]


def test_the_record_outlasts_changes_of_share(inbox):
    inbox.fill(1)
    inbox.subscribe("s", "ann", "q", share="one", start="new", filter=".payload > 0")
    inbox.subscribe("s", "bob")
    inbox.fill(1, 0)
    inbox.take("ann")
    inbox.change("s", share="all")
    inbox.fill(1, 0)
    inbox.take("ann")
    assert inbox.verdicts("bob") == ["skipped", "taken", "filtered", "unread", "unread"]
    inbox.change("s", share="one")
    assert inbox.verdicts("bob") == ["skipped", "taken", "filtered", "unread", "unread"]
    assert inbox.take("bob") == [4]
    inbox.change("s", share="all")
    inbox.unsubscribe("s", "ann")
    assert inbox.verdicts("bob") == ["skipped", "taken", "filtered", "delivered", "filtered"]


def test_a_delivery_that_no_session_confirms_says_so(inbox):
    inbox.subscribe("s", "ann", "q")
    inbox.fill(1)
    given = [inbox.take("ann", event=(f"session{n}", "start")) for n in range(5)]
    assert given == [[1], [1], [1], [1], []]
    assert story(inbox, 1)["ann"] == ("delivered", {"at": START, "times": 4, "confirmed": False})


def test_seek_goes_both_ways_for_one_subscriber(inbox):
    inbox.subscribe("s", "ann", "q", filter=".payload + 0 > 0")
    inbox.subscribe("s", "bob")
    inbox.fill(1, 1, "text", 1)
    inbox.seek("s", 3, "ann")
    assert inbox.take("ann") == [4]
    assert inbox.verdicts("ann") == ["skipped", "skipped", "error", "delivered"]
    inbox.seek("s", 2, "ann")
    assert inbox.verdicts("ann") == ["skipped", "unread", "unread", "delivered"]
    inbox.change("s", unset=["filter"])
    assert inbox.take("ann") == [2, 3, 4]
    assert story(inbox, 4) == {
        "ann": ("delivered", {"at": START, "times": 2}),
        "bob": ("unread", {}),
    }


def test_seek_under_share_one_passes_over_what_is_acked_leased_or_parked(inbox):
    inbox.subscribe("s", "w1", "q", filter=".payload", max_attempts=1, **POOL)
    inbox.subscribe("s", "w2")
    inbox.fill(True, True, True, False)
    inbox.take("w1")
    inbox.ack(1, "w1")
    inbox.release(3, "w1")
    inbox.change("s", unset=["filter"])
    inbox.seek("s", 1, "w1")
    assert [(line.cursor, line.unread) for line in inbox.status()] == [(0, 1), (0, 1)]
    assert inbox.verdicts("w2") == ["taken", "taken", "taken", "unread"]
    assert inbox.take("w2") == [4]
    assert inbox.verdicts("w2") == ["taken", "taken", "taken", "delivered"]


def test_an_item_that_seek_offers_again_wakes_again(inbox):
    inbox.subscribe("s", "ann", "q")
    inbox.fill(1)
    assert inbox.wait_for_news("ann", lambda: True)
    inbox.take("ann")
    inbox.seek("s", 1, "ann")
    looks = iter([True] * 3)
    assert inbox.wait_for_news("ann", lambda: next(looks, False))


@pytest.mark.parametrize(("old", "new"), [("all", "one"), ("one", "all")])
def test_a_postponed_item_is_still_tried_after_a_change_of_share(inbox, old, new):
    inbox.subscribe("s", "ann", "q", share=old, filter="false")
    inbox.fill(1)
    inbox.take("ann")
    inbox.postpone(1, "ann" if old == "all" else "")
    inbox.change("s", share=new, filter="true")
    assert story(inbox, 1) == {"ann": ("postponed", {"message": "slow"})}
    assert inbox.take("ann") == [1]
    assert inbox.unsettled() == 0


@pytest.mark.parametrize(
    "step",
    [
        pytest.param(lambda inbox: inbox.subscribe("s", "ann", "elsewhere"), id="move"),
        pytest.param(lambda inbox: inbox.delete("s", force=True), id="delete"),
        pytest.param(lambda inbox: inbox.unsubscribe("s", "ann"), id="leave"),
        pytest.param(lambda inbox: inbox.seek("s", 1, "ann"), id="back"),
        pytest.param(lambda inbox: inbox.seek("s", 4, "ann"), id="forward"),
        pytest.param(lambda inbox: inbox.purge("q"), id="purge"),
    ],
)
def test_nothing_is_left_unsettled_that_nobody_can_settle(inbox, step):
    inbox.subscribe("s", "ann", "q", filter=".payload")
    inbox.fill(False, True)
    inbox.take("ann", event=("session", "prompt"))
    inbox.postpone(1, "ann")
    inbox.fill(True)
    assert inbox.unsettled() == 2
    step(inbox)
    assert inbox.unsettled() == 0


def test_history_goes_when_its_item_does(inbox):
    inbox.subscribe("s", "ann", "q", select="latest", limit=1, consume="on-ack")
    inbox.fill(1, 2)
    inbox.take("ann")
    assert (inbox.rows("outcomes") > 0, inbox.rows("spans")) == (True, 1)
    inbox.purge("q")
    assert [inbox.rows(t) for t in ("outcomes", "spans", "awaited_acks", "queues")] == [0] * 4


def test_under_share_all_nobody_takes_what_an_earlier_filter_passed(inbox):
    inbox.subscribe("s", "ann", "q", filter="false")
    inbox.fill(1)
    inbox.take("ann")
    inbox.subscribe("s", "bob", "q")
    assert (inbox.take("bob"), inbox.verdicts("ann")) == ([1], ["filtered"])
