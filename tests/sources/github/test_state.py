"""What a poller keeps in the inbox, on each engine, and what two of them do to each other."""

import threading

import pytest
from support.clocked import DAY, START
from support.repositories import new_checkout
from support.user import PATIENCE

from tundish.errors import DatabaseError
from tundish.store import sources

FAILED = "Check ci failed on a1b2c3d"


def test_a_branch_is_polled_for_two_days_or_while_it_has_unread_facts(github, main, inbox, poll):
    inbox.now = START + 2 * DAY
    status = main.status("ci", "FAILURE")
    assert poll() == [FAILED]
    inbox.now += 5 * DAY
    status.state = "SUCCESS"
    assert poll() == [f"Closed: {FAILED}", "All checks passed on a1b2c3d"]
    status.state = "FAILURE"
    assert poll() == []
    inbox.arrive("main")
    assert poll()[-1] == FAILED
    inbox.now += 15 * DAY  # It has retired.
    github.requests.clear()
    assert poll() == github.requests == []


def test_items_are_addressed_and_only_what_calls_for_work_wakes_or_stands(main, inbox, poll):
    main.status("ci", "FAILURE")
    pr = main.open_pull_request()
    pr.thread("Why?").reply("Well?"), pr.comment("Hello."), pr.review("APPROVED")
    pr.review("COMMENTED", "Summary.", by="cursor[bot]"), pr.review("CHANGES_REQUESTED", by="bob")
    poll()
    items = list(inbox.items("github", limit=-1))
    assert {item.to for item in items} == {"widgets:main"}
    quiet = [item.payload["text"] for item in items if not item.wake]
    assert quiet == ["ann approved PR #7", "cursor[bot] reviewed PR #7: Summary."]
    assert inbox.agents("widgets:main")[0].standing == [
        FAILED,
        "bob requested changes on PR #7",
        "ann commented on a.py:3 in PR #7: Why?",
    ]
    pr.state = "MERGED"
    poll()
    assert not list(inbox.items("github", limit=-1))[-1].wake
    assert inbox.agents("widgets:main")[0].standing == []


def test_the_current_folder_is_polled_with_no_agent(widgets, poll, tmp_path):
    new_checkout(tmp_path, branch="mine")
    widgets.branch("mine").status("ci", "FAILURE")
    assert poll() == [FAILED]


def test_an_open_fact_whose_item_has_gone_comes_again_unless_it_was_read(main, inbox, poll):
    main.status("ci", "FAILURE")
    assert poll() == [FAILED]
    inbox.purge("github")
    assert (poll(), poll()) == ([FAILED], [])
    assert FAILED in inbox.read()
    inbox.purge("github")
    for _ in range(3):
        assert poll() == []
        inbox.now += 20 * DAY
        inbox.arrive("main")
    main.status("ci", "FAILURE", minute=12)
    assert poll() == [FAILED]
    inbox.purge("github")
    assert poll() == [FAILED]


def test_items_that_outlive_the_state_are_still_closed(main, inbox, poll):
    status = main.status("ci", "FAILURE")
    poll()
    inbox.now += 40 * DAY
    inbox.read("another")  # Any new reader clears away what has lapsed.
    assert inbox.rows("source_states") == 0
    inbox.arrive("main")
    status.state = "PENDING"
    assert (poll(), inbox.read()) == ([f"Closed: {FAILED}"], "")


def test_the_state_stops_growing_as_branches_come_and_go(widgets, inbox, poll):
    sizes = []
    for week in range(16):
        inbox.now = START + week * 7 * DAY
        inbox.read(f"b{week}") if week else inbox.arrive("b0")
        widgets.branch(f"b{week}").status("ci", "FAILURE")
        assert poll() == [FAILED]
        sizes.append([inbox.rows(table) for table in ("source_states", "places", "bindings")])
    assert sizes[-4:] == [sizes[-1]] * 4 and sizes[-1][0] == 7


def test_items_and_state_are_stored_together_or_not_at_all(main, inbox, poll, monkeypatch):
    def fail(*_):
        raise DatabaseError("The disk is full.")

    main.status("ci", "FAILURE")
    with monkeypatch.context() as patch:
        patch.setattr(sources, "save_states", fail)
        assert inbox.try_poll().faults == ["The disk is full."]
    assert (inbox.payloads(), poll(), poll()) == ([], [FAILED], [])


@pytest.fixture
def start_slow_poller(github, poll):
    """Its view of the checks is taken at once. Calling the result lets it go on."""

    def start():
        is_held, may_go, lines = threading.Event(), threading.Event(), []

        def hold(request):
            if b"contexts" in request.body:
                github.meddle = None
                is_held.set()
                may_go.wait()

        def finish():
            may_go.set()
            thread.join()
            return lines[0]

        github.meddle = hold
        thread = threading.Thread(target=lambda: lines.append(poll()), daemon=True)
        thread.start()
        assert is_held.wait(PATIENCE)
        return finish

    return start


def test_two_pollers_publish_nothing_twice(main, poll, start_slow_poller):
    main.status("ci", "FAILURE")
    finish_slow = start_slow_poller()
    assert (poll(), finish_slow()) == ([FAILED], [])


@pytest.mark.parametrize("was_published", [False, True])
def test_a_slow_poller_cannot_put_a_failure_after_its_mending(
    main, inbox, poll, start_slow_poller, was_published
):
    poll()
    main.status("ci", "FAILURE")
    if was_published:
        poll()
        main.status("ci", "FAILURE", minute=12)
    finish_slow = start_slow_poller()
    main.status("ci", "PENDING", minute=13)
    assert poll() == [f"Closed: {FAILED}"] * was_published
    assert (finish_slow(), inbox.read()) == ([], "")


def test_a_poller_that_loses_to_an_older_view_asks_again(main, start_slow_poller):
    status = main.status("ci", "PENDING")
    finish_older = start_slow_poller()
    status.state = "FAILURE"
    finish_newer = start_slow_poller()
    assert (finish_older(), finish_newer()) == ([], [FAILED])
