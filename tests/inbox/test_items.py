"""Trying rules, waiting for an ack and recalling, from Python."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clocked import POOL, ClockedInbox, branch
from support.printed import ids

from tundish import DeadlineError, ExpressionError
from tundish.store.items import LARGEST_PAGE


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path) as opened:
        yield opened


def test_matching_looks_back_across_pages_until_it_has_enough(inbox):
    count = 3 * LARGEST_PAGE
    inbox.publish_many("q", ["x" * 200_000 if n % 97 == 0 else n for n in range(1, count + 1)])
    even = inbox.matching("q", ".id % 2 == 0", limit=-1)
    assert ([item.id for item in even], even.examined) == ([*range(2, count + 1, 2)], count)
    large = inbox.matching("q", '.payload | type == "string"', limit=1)
    assert ([len(item.payload) for item in large], large.examined) == ([200_000], count % 97 + 1)


def test_matching_keeps_to_a_key_and_to_what_is_unacked(inbox):
    inbox.subscribe("s", "ann", "q")
    inbox.fill(1, 2, 3, key="k")
    inbox.fill(4)
    inbox.ack(3, "ann")
    assert [bool(item.acks) for item in inbox.matching("q", ".id > 1", key="k")] == [False, True]
    assert inbox.matching("q", ".id > 1", key="k", unacked=True).ids == [2]


def test_an_item_is_rendered_briefed_and_queried(inbox):
    inbox.fill({"state": "red"})
    rendered = inbox.render(inbox.items("q"), "$branch, .payload.state", subscriber=branch("fix"))
    assert list(rendered) == ["fix\nred\n"]
    assert inbox.brief(inbox.show(1)) == "[q#1] state=red\n"
    assert inbox.query(1, ".payload") == '{"state":"red"}\n'
    with pytest.raises(ExpressionError, match="cannot be added"):
        inbox.query(1, ".payload + 1")


def test_one_thread_waits_for_the_answer_of_another(inbox):
    inbox.subscribe("s", "ann", "q")
    inbox.fill("May I?")
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(inbox.show, 1, wait="1m")
        with pytest.raises(DeadlineError, match="no ack"):
            inbox.show(1, wait=1)
        inbox.ack(1, "ann", result={"yes": True})
        assert asked.result().acks[0].result == {"yes": True}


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
