"""The lines that a hook adds of its own: owed items, other sessions' items, and lost leases."""

import pytest
from support.clocked import DAY, POOL
from support.pulls import publish, pulled
from support.sessions import lines, visit

from tundish.deadline import Deadline
from tundish.inbox.pull.plan import Planner
from tundish.inbox.subscribers import identify
from tundish.store.pending import Visit


@pytest.fixture
def inbox(inbox):
    inbox.subscribe("s", "ann", "q")
    return inbox


def fail_to_run(inbox, prompts):
    return [lines(inbox, "ann", "prompt") for _ in range(prompts)][-1]


def test_after_three_repeats_owed_items_share_a_line_behind_new_ones(inbox):
    publish(inbox, "a", "b")
    assert fail_to_run(inbox, 4) == ['[q#1] "a"', '[q#2] "b"']
    publish(inbox, "c")
    new, owed = fail_to_run(inbox, 1)
    assert new == '[q#3] "c"' and owed.endswith(": tundish show 1; tundish show 2")
    assert (lines(inbox, "ann", "stop"), fail_to_run(inbox, 1)) == ([], [])
    assert inbox.status()[0].dropped == 0


def test_after_a_day_of_that_they_count_as_dropped(inbox, clock):
    publish(inbox, "a")
    fail_to_run(inbox, 5)
    clock.now += DAY - 1
    assert "tundish show 1" in visit(inbox, "ann", "prompt")
    clock.now += 1
    text = visit(inbox, "ann", "prompt")
    assert "dropped=1" in text and "show" not in text
    assert visit(inbox, "ann", "prompt") == ""


def test_owed_items_that_find_no_room_in_the_line_stay_owed(inbox):
    publish(inbox, *range(40))
    fail_to_run(inbox, 4)
    texts = [visit(inbox, "ann", moment, max_bytes=400) for moment in ("prompt", *["tool"] * 3)]
    assert max(map(len, texts)) <= 400
    assert "".join(texts).count("tundish show") == 40


def test_a_repeat_keeps_no_stop_going(inbox):
    publish(inbox, "x" * 300, "y" * 300)
    fail_to_run(inbox, 1)
    assert len(lines(inbox, "ann", "prompt", max_bytes=500)) == 1
    assert (lines(inbox, "ann", "stop"), len(lines(inbox, "ann", "prompt"))) == ([], 1)


def test_after_an_hour_a_plain_pull_gives_an_open_delivery_again_and_settles_it(inbox, clock):
    publish(inbox, 1)
    fail_to_run(inbox, 1)
    clock.now += 3599
    assert pulled(inbox) == []
    clock.now += 1
    assert (pulled(inbox), pulled(inbox), fail_to_run(inbox, 1)) == ([1], [], [])


def test_a_receipt_covers_only_its_own_subscriber_and_turn(inbox):
    inbox.subscribe("t", "bob", "other")
    publish(inbox, 1)
    fail_to_run(inbox, 1)
    visit(inbox, "bob", "tool")
    visit(inbox, "bob", "prompt")
    assert lines(inbox, "ann", "tool") == ["[q#1] 1"]


def test_another_session_is_told_once_at_its_next_prompt_or_tool(inbox):
    for session in ("one", "two"):
        visit(inbox, "ann", "start", session)
    publish(inbox, 1)
    for moment in ("prompt", "stop"):
        visit(inbox, "ann", moment, "two")
    assert lines(inbox, "ann", "stop", "one") == lines(inbox, "ann", "prompt", "three") == []
    (line,) = lines(inbox, "ann", "tool", "one")
    assert "another session was given [q#1]" in line and line.endswith("tundish recall --as ann")
    assert lines(inbox, "ann", "prompt", "one") == lines(inbox, "ann", "prompt", "two") == []


def test_an_item_that_comes_again_is_not_also_called_anothers(inbox):
    visit(inbox, "ann", "start", "one")
    publish(inbox, 1)
    visit(inbox, "ann", "prompt", "two")
    assert lines(inbox, "ann", "prompt", "one") == ["[q#1] 1"]


class TestLeases:
    @pytest.fixture
    def inbox(self, inbox):
        inbox.subscribe("s", "ann", "q", lease=100, **POOL)
        inbox.subscribe("s", "bob")
        publish(inbox, 1)
        visit(inbox, "ann", "prompt")
        return inbox

    def left_after(self, inbox, clock, seconds, moment):
        clock.now += seconds
        assert visit(inbox, "ann", moment) == ""
        return inbox.leases()[0].until - clock.now

    def test_a_tool_renews_one_past_half_its_time_until_the_first_stop(self, inbox, clock):
        steps = [(49, "tool"), (1, "tool"), (10, "stop"), (10, "prompt"), (50, "tool")]
        assert [self.left_after(inbox, clock, *step) for step in steps] == [51, 100, 90, 80, 30]

    @pytest.mark.parametrize(("moment", "left"), [("tool", 100), ("stop", 40)])
    def test_one_that_a_busy_agent_pulled_itself_is_renewed_too(self, inbox, clock, moment, left):
        inbox.ack(1, "ann")
        visit(inbox, "ann", moment)
        publish(inbox, 2)
        assert pulled(inbox) == [2]
        assert self.left_after(inbox, clock, 60, "tool") == left

    def test_a_session_that_stops_while_a_filter_runs_does_not_hold_it(
        self, inbox, clock, monkeypatch
    ):
        inbox.ack(1, "ann")
        inbox.subscribe("s", "ann", "q", lease=100, filter="true", **POOL)
        publish(inbox, 2)
        plan = Planner.plan

        def plan_and_stop(planner):
            monkeypatch.setattr(Planner, "plan", plan)
            planned = plan(planner)
            inbox.attend(identify("ann"), Deadline(), Visit("one", "stop", "claude"))
            return planned

        monkeypatch.setattr(Planner, "plan", plan_and_stop)
        assert pulled(inbox) == [2]
        assert self.left_after(inbox, clock, 60, "tool") == 40

    def test_one_that_was_lost_is_told_once(self, inbox, clock):
        clock.now += 100
        assert pulled(inbox, "bob") == [1]
        assert "your lease on [q#1] has run out" in visit(inbox, "ann", "tool")
        assert visit(inbox, "ann", "tool") == ""

    @pytest.mark.parametrize("end", ["ack", "release"])
    def test_one_that_its_holder_ended_is_not_called_lost(self, inbox, end):
        getattr(inbox, end)(1, "ann")
        pulled(inbox, "bob")
        assert visit(inbox, "ann", "tool") == ""
