"""Which items `recall` picks."""

import pytest
from support.clocked import POOL, ClockedInbox, branch
from support.printed import ids


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path) as opened:
        yield opened


def recalled(inbox, subscriber, **options):
    return ids(inbox.recall(None, subscriber, **options))


def test_recall_has_the_newest_that_were_given_whatever_the_filter_is_now(inbox):
    inbox.subscribe("s", "ann", "q", filter=".id % 2 == 0")
    inbox.subscribe("s", "bob")
    inbox.publish_many("q", range(24))
    inbox.take("ann")
    inbox.take("bob", peek=True)
    inbox.change("s", filter="false")
    assert recalled(inbox, "ann") == [*range(6, 25, 2)]
    assert recalled(inbox, "ann", limit=-1) == [*range(2, 25, 2)]
    assert recalled(inbox, "ann", limit=0) == recalled(inbox, "bob") == []
    inbox.purge("q")
    assert inbox.recall("s", "ann") == ""


def test_anybodys_ack_ends_the_wait_under_share_all(inbox):
    inbox.subscribe("s", "ann", "q", consume="on-ack")
    inbox.subscribe("s", "bob")
    inbox.fill(1, 2, 3)
    inbox.take("ann")
    inbox.ack(3, "bob")
    assert recalled(inbox, "ann", unacked=True) == [1, 2]
    assert recalled(inbox, "ann", unacked=True, limit=1) == [2]
    assert recalled(inbox, "bob", unacked=True) == []


def test_a_task_waits_for_its_holders_ack_only_while_the_lease_lasts(inbox):
    inbox.subscribe("s", "ann", "q", **POOL, lease=10)
    inbox.subscribe("s", "bob")
    inbox.fill(1, 2, 3)
    inbox.take("ann")
    inbox.ack(1, "ann")
    inbox.release(2, "ann")
    inbox.take("bob")
    assert [recalled(inbox, who, unacked=True) for who in ("ann", "bob")] == [[3], [2]]
    inbox.now += 10
    assert (recalled(inbox, "ann", unacked=True), recalled(inbox, "ann")) == ([], [1, 2, 3])


def test_a_branch_that_has_not_pulled_yet_recalls_nothing_and_joins_nothing(inbox):
    inbox.subscribe("s", queue="q", auto=True)
    assert (inbox.recall(None, branch("fix")), inbox.status()) == ("", [])


def test_a_replaced_item_is_marked_and_no_longer_waits_for_an_ack(database, tmp_path):
    with ClockedInbox(database, tmp_path) as inbox:
        inbox.subscribe("s", "ann", "q", select="latest-per-key", consume="on-ack")
        inbox.fill("red", key="k")
        inbox.take("ann")
        assert inbox.unacked_tags("ann") == ["[q#1]"]
        inbox.fill("green", key="k")
        assert inbox.unacked_tags("ann") == []
        assert inbox.recall(None, "ann").endswith('[q#1] (replaced) k "red"\n')
