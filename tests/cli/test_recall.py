"""`recall` as it prints. Which items it picks is in the API's tests."""

import pytest
from support.credentials import GITHUB
from support.printed import ids
from support.schemas import schema_1


def test_each_subscription_has_a_heading_and_each_item_a_tag(anyone):
    anyone.subscribe("--template", '"n=\\(.payload)\\n[q#9] x"', name="b")
    anyone.subscribe("--brief", name="a", queue="r")
    anyone.subscribe(name="idle", queue="empty")
    anyone.publish("q", 1)
    anyone.publish("r", {"n": 2})
    anyone("pull", "--due", "--as", "w1")
    anyone.publish("q", 3)
    before = anyone("status")
    first = "tundish: recall subscription=a subscriber=w1\n[r#2] n=2\n"
    second = "tundish: recall subscription=b subscriber=w1\n[q#1] n=1\n  [q#9] x\n"
    assert anyone("recall", "--as", "w1") == first + second
    assert anyone("recall", "b", env={"TUNDISH_AS": "w1"}) == second
    assert anyone("recall", "--as", "w1", "--limit", 1) == first
    assert anyone("recall", "--as", "w1", "--unacked") == ""
    assert anyone("status") == before


def test_the_budget_keeps_the_newest_and_cuts_one_that_is_too_long(user):
    user.subscribe()
    user.publish("q", *["é" * 200] * 5)
    user("pull", "inbox", "--as", "w1", "--max-bytes", 9000)
    assert ids(user("recall", "--as", "w1")) == [4, 5]
    assert ids(user("recall", "--as", "w1", "--max-bytes", 9000)) == [1, 2, 3, 4, 5]
    cut = user("recall", "--as", "w1", "--max-bytes", 400)
    assert cut.endswith("é … tundish show 5\n") and len(cut.encode()) in (399, 400)


def test_it_needs_a_binding_and_a_budget_that_a_pull_would_take(user):
    user.subscribe()
    assert "w2 holds no subscription" in user.fails(2, "recall", "--as", "w2")
    assert "tundish subscribe inbox --as w2" in user.fails(2, "recall", "inbox", "--as", "w2")
    assert "at least 400" in user.fails(2, "recall", "--as", "w1", "--max-bytes", 399)


def test_from_before_there_was_a_record_it_knows_what_still_awaits_an_ack(anyone):
    schema_1.load(anyone)
    assert ids(anyone("recall", "each", "--as", "ann", "--unacked")) == [2, 3]
    assert "each\tann\tunknown\n" in anyone("why", 2, "--as", "ann")


@pytest.mark.parametrize("template", [".payload", r'"[\(.queue)#\(.id)] \(.payload)"'])
def test_it_masks_and_prints_one_tag_while_show_and_list_stay_whole(user, template):
    text = f"{GITHUB}\u202e"
    user.subscribe("--template", template)
    user.publish("q", text)
    assert f"{GITHUB}\\u202e" in user("pull", "inbox", "--as=w1")
    assert user("recall", "--as=w1").endswith("\n[q#1] [secret]\\u202e\n")
    assert (
        user("show", 1, "--jq=.payload") == user("list", "q", "--template=.payload") == f"{text}\n"
    )
