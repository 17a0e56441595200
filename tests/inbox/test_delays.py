"""Delayed and quiet items that a position has passed, as rules and the clock change."""

import pytest
from support.clocked import POOL, ClockedInbox

from tundish.inbox.pull.plan import Planner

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


def test_a_quiet_item_that_a_stop_passed_comes_though_the_clock_steps_back(inbox):
    inbox.subscribe("s", "ann", "q")
    inbox.publish("q", 1, wake=False)
    assert inbox.take("ann", event=STOP) == []
    inbox.now -= 600
    assert inbox.take("ann", event=TOOL) == [1]


@pytest.mark.parametrize(("limit", "later"), [(1, []), (2, [1])])
def test_under_latest_a_stop_skips_a_quiet_item_only_if_it_is_past_the_limit(inbox, limit, later):
    inbox.subscribe("s", "ann", "q", select="latest", limit=limit)
    inbox.publish("q", 1, wake=False)
    inbox.publish("q", 2)
    assert inbox.take("ann", event=STOP) == [2]
    assert inbox.take("ann", event=TOOL) == later


def test_an_item_that_is_acked_while_a_pull_passes_it_is_not_left_waiting(inbox, monkeypatch):
    inbox.subscribe("s", "ann", "q", filter="true", **POOL)
    inbox.publish("q", 1, after=60)
    plan = Planner.plan

    def overtaken(planner):
        monkeypatch.setattr(Planner, "plan", plan)
        made = plan(planner)
        inbox.ack(1, "ann")
        return made

    monkeypatch.setattr(Planner, "plan", overtaken)
    assert (inbox.take("ann"), inbox.status()[0].unread) == ([], 0)
