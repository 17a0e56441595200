"""Trying rules on items and waiting for an ack, from Python."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clocked import ClockedInbox, branch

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
