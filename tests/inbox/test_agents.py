"""What `agents` knows of each agent."""

import pytest
from support.clocked import DAY, HOUR, ClockedInbox, branch
from support.sessions import visit

from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.sessions import Session
from tundish.store.sources import ASIDE

A = branch("a")


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path) as inbox:
        yield inbox


def only(inbox):
    (agent,) = inbox.agents(all=True)
    return agent


@pytest.mark.parametrize(
    ("moments", "state"),
    [
        (["start"], "idle"),
        (["start", "prompt"], "working"),
        (["stop", "tool"], "working"),
        (["prompt", "stop"], "idle"),
        (["prompt", "failed"], "idle"),
        (["prompt", "end"], "gone"),
    ],
)
def test_the_last_event_gives_the_state(inbox, moments, state):
    visit(inbox, A, "start")
    for moment in moments:
        inbox.now += 1
        visit(inbox, A, moment)
    agent = only(inbox)
    assert (agent.name, agent.state, agent.hosts) == ("widgets:a", state, ["claude"])
    assert agent.since == inbox.now - (moments == ["start"])


def test_of_several_sessions_the_busiest_counts(inbox):
    visit(inbox, A, "prompt", session="one")
    visit(inbox, A, "start", session="two", host="codex")
    assert (only(inbox).state, only(inbox).hosts) == ("working", ["claude", "codex"])


def test_a_day_with_no_event_and_no_waker_is_gone(inbox):
    visit(inbox, A, "start")
    inbox.now += DAY
    assert (inbox.agents(), only(inbox).wakeable) == ([], False)
    Session(inbox, "one").note_waker()
    assert (only(inbox).state, only(inbox).wakeable) == ("idle", True)
    Session(inbox, "one").count_wake()
    Session(inbox, "one").note_waker(cap=1)
    assert (only(inbox).state, only(inbox).wakeable) == ("paused", False)


def test_tool_events_write_the_state_once_a_minute(inbox):
    def seen():
        with inbox.pool.borrow() as db, db.read():
            return inbox.now - db.value("SELECT seen_at FROM sessions")

    visit(inbox, A, "prompt")
    ages = []
    for _ in range(3):
        inbox.now += 30
        visit(inbox, A, "tool")
        ages.append(seen())
    assert ages == [30, 0, 30]


def test_waiting_counts_what_is_due_and_passes_the_filter_and_changes_nothing(inbox):
    visit(inbox, A, "start")
    inbox.subscribe("s", None, "q", auto=True, filter=".payload + 1 > 1", every="1h")
    inbox.fill(1, 0, "x", 2)
    inbox.send(A, "now", sender="bob")
    inbox.send(A, "later", sender="bob", after=HOUR)
    before = inbox.status()
    assert only(inbox).waiting == 3
    assert "the filter of s fails" in only(inbox).problems[0]
    assert inbox.status() == before
    visit(inbox, A, "prompt")
    assert (only(inbox).waiting, only(inbox).problems) == (0, [])
    inbox.now += HOUR
    assert only(inbox).waiting == 1


def test_a_sources_facts_and_problems_show_until_they_are_over(inbox):
    visit(inbox, A, "start")
    feed = Feed(inbox, "github")
    feed.commit([Update(A.name, A, 0, "{}", [], {"k": "unit failed"})])
    feed.end_poll(feed.machine, [Problem("HTTP 502", A.name), Problem("eve", A.name, ASIDE)], 0)
    assert (only(inbox).standing, only(inbox).problems) == (["unit failed"], ["HTTP 502"])
    assert inbox.agents(A)[0].problems == ["HTTP 502", "eve"]
    feed.commit([Update(A.name, A, 1, "{}")])
    feed.end_poll(feed.machine, [], 0)
    assert (only(inbox).standing, only(inbox).problems) == ([], [])


@pytest.mark.parametrize("worker", ["one", "after /clear"])
def test_a_waker_leaves_an_agent_at_work_to_its_hooks_until_they_fall_silent(inbox, worker):
    def wakes():
        looks = iter([True, True])
        return inbox.wait_for_news(A, lambda: next(looks, False), session=session)

    visit(inbox, A, "prompt")  # With no ordinary hook at the stop, it still counts as working.
    (session := Session(inbox, "one")).note_waker()
    inbox.now += 1
    visit(inbox, A, "prompt", session="beside it")
    inbox.send(A, "First.")
    assert wakes()
    visit(inbox, A, "end")
    visit(inbox, A, "end", session="beside it")
    visit(inbox, A, "prompt", session=worker)
    inbox.send(A, "Second.")
    assert not wakes()
    inbox.now += 301
    assert wakes()
