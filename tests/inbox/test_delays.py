"""Delayed and quiet items that a position has passed, when rules change and the clock steps back."""

import pytest
from support.clocked import ClockedInbox

STOP, TOOL = ("session", "stop"), ("session", "tool")


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{}") as opened:
        yield opened


@pytest.mark.parametrize("before", [{"overhear": True}, {"share": "one"}])
def test_a_reader_that_stops_hearing_all_is_left_only_its_own_delayed_items(inbox, before):
    for name in ("ann", "bob"):
        inbox.subscribe("s", name, "q", **before)
    for to in ("ann", "bob", None):
        inbox.publish("q", 0, to=to, after=60)
    assert inbox.take("ann") == inbox.take("bob") == []
    inbox.subscribe("s", "ann", "q")
    assert [line.unread for line in inbox.status()] == [2, 2]
    inbox.now += 60
    assert (inbox.take("ann"), inbox.take("bob")) == ([1, 3], [2, 3])
