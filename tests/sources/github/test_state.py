"""What a poller keeps in the inbox, on each engine, and what two of them do to each other."""

import threading

import pytest
from support.clocked import DAY, START
from support.repositories import new_checkout
from support.user import PATIENCE

from tundish import Inbox
from tundish.errors import DatabaseError
from tundish.store import source_states

FAILED = "Check ci failed on a1b2c3d"


def test_a_branch_is_polled_for_two_days_after_its_agent_was_seen(main, inbox, poll):
    inbox.now = START + 2 * DAY
    status = main.status("ci", "FAILURE")
    assert poll() == [FAILED]
    inbox.now += 1
    status.state = "PENDING"
    assert poll() == []
    inbox.read()
    assert poll() == [f"Closed: {FAILED}"]


def test_the_current_folder_is_polled_with_no_agent(widgets, poll, tmp_path):
    new_checkout(tmp_path, branch="mine")
    widgets.branch("mine").status("ci", "FAILURE")
    assert poll() == [FAILED]


def test_an_open_fact_whose_item_has_gone_is_published_again(main, inbox, poll, database, tmp_path):
    (config := tmp_path / "small.yml").write_text("format: 1\nqueues:\n  github: {max_items: 1}\n")
    main.status("ci", "FAILURE")
    assert poll() == [FAILED]
    with Inbox(database, config) as small:
        small.publish("github", {})
    assert (poll(), poll()) == ([FAILED], [])
    inbox.purge("github")
    assert (poll(), poll()) == ([FAILED], [])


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
    assert sizes[-4:] == [sizes[-1]] * 4 and sizes[-1][0] == 5


def test_items_and_state_are_stored_together_or_not_at_all(main, inbox, poll, monkeypatch):
    def fail(*_):
        raise DatabaseError("The disk is full.")

    main.status("ci", "FAILURE")
    with monkeypatch.context() as patch, pytest.raises(DatabaseError):
        patch.setattr(source_states, "save", fail)
        poll()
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
