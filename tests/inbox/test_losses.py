"""What holds retention back, what counts as dropped, and how `purge` goes about it."""

import pytest
from support.clocked import DAY, HOUR, POOL, START, YEAR, ClockedInbox, branch

from tundish.inbox import losses, purge


@pytest.fixture
def make_inbox(database, tmp_path):
    opened = []

    def make(limits="{}"):
        opened.append(ClockedInbox(database, tmp_path, limits))
        return opened[-1]

    yield make
    for inbox in opened:
        inbox.close()


@pytest.mark.parametrize("share", ["all", "one"])
def test_an_open_delivery_holds_the_count_limit_until_it_is_confirmed(make_inbox, share):
    inbox = make_inbox("{max_items: 1}")
    inbox.subscribe("s", "ann", "q", share=share)
    inbox.fill(1)
    inbox.take("ann", event=("session", "prompt"))
    inbox.fill(2)
    assert inbox.kept() == [1, 2]
    inbox.take("ann", event=("session", "tool"))
    inbox.fill(3)
    assert inbox.kept() == [2, 3]
    inbox.ack(2, "ann")
    inbox.fill(4)
    assert (inbox.kept(), inbox.dropped()) == ([3, 4], {"ann": 0})


@pytest.mark.parametrize(("share", "reader"), [("all", "ann"), ("one", "")])
def test_a_postponed_item_is_unread(make_inbox, share, reader):
    inbox = make_inbox("{max_items: 1}")
    inbox.subscribe("s", "ann", "q", share=share, filter="false")
    inbox.fill(True, False)
    inbox.take("ann")
    inbox.postpone(1, reader)
    inbox.postpone(2, reader)
    inbox.change("s", filter=".payload")
    inbox.fill(False)
    assert inbox.kept() == [1, 2, 3]
    assert (inbox.purge("q"), inbox.dropped()) == (3, {"ann": 1})


@pytest.mark.parametrize("rules", [{}, {"share": "one"}, POOL], ids=["all", "one", "leased"])
def test_an_open_delivery_is_dropped_once(make_inbox, rules):
    inbox = make_inbox("{max_age: 1m}")
    inbox.subscribe("s", "ann", "q", **rules)
    inbox.fill(1)
    inbox.take("ann", event=("session", "prompt"))
    inbox.now += 61
    inbox.fill(2)
    assert (inbox.kept(), inbox.dropped()) == ([2], {"ann": 1})


def test_a_lease_that_seek_went_back_over_is_dropped_once(make_inbox):
    inbox = make_inbox()
    inbox.subscribe("s", "w1", "q", **POOL)
    inbox.fill(1)
    inbox.take("w1")
    inbox.seek("s", 1, "w1")
    assert (inbox.purge("q"), inbox.dropped()) == (1, {"w1": 1})


@pytest.mark.parametrize("rules", [{}, POOL], ids=["all", "leased"])
def test_a_replaced_item_is_never_dropped(make_inbox, rules):
    inbox = make_inbox()
    inbox.subscribe("s", "ann", "q", select="latest-per-key", **rules)
    inbox.subscribe("every", "bob", "q")
    inbox.fill("given", key="k")
    inbox.take("ann", event=("session", "prompt"))
    inbox.fill("unread", "newest", key="k")
    inbox.fill("no key")
    assert (inbox.purge("q"), inbox.dropped()) == (4, {"ann": 2, "bob": 4})


def test_each_subscribers_losses_are_judged_with_its_own_variables(make_inbox):
    inbox = make_inbox()
    inbox.subscribe("s", branch("a"), "q", filter=".payload[0] | IN($branch, $subscriber)")
    inbox.subscribe("s", branch("b"))
    inbox.subscribe("s", "ann")
    inbox.fill(["a"], ["a", "large" * 9000], ["b"], ["ann"], ["c", "large" * 9000], "an error")
    inbox.purge("q")
    assert inbox.dropped() == {"ann": 1, "widgets:a": 2, "widgets:b": 1}


def test_an_item_from_the_future_goes_when_one_behind_it_expires(make_inbox):
    inbox = make_inbox("{max_age: 1h}")
    for time in (5 * YEAR, 0, HOUR):
        inbox.now = START + time
        inbox.fill(time)
    assert inbox.kept() == [1, 2, 3]
    inbox.now += 1
    inbox.fill(0)
    assert inbox.kept() == [3, 4]


@pytest.mark.parametrize("step", [3 * HOUR, 5 * YEAR])
def test_a_clock_that_steps_back_and_returns_removes_no_younger_item(make_inbox, step):
    inbox = make_inbox("{max_age: 1h}")
    for time in (0, -step, 1 - step, 2):
        inbox.now = START + time
        inbox.fill(time)
    assert inbox.kept() == [1, 2, 3, 4]


def test_purge_counts_exactly_however_long_the_filter_takes(make_inbox):
    inbox = make_inbox()
    inbox.subscribe("s", "ann", "q", filter="false")
    inbox.fill(*range(5))
    inbox.stopwatch.tick = losses.FILTER_SECONDS
    assert (inbox.purge("q"), inbox.dropped()) == (5, {"ann": 0})


def test_others_write_between_the_slices_of_a_purge_and_keep_what_they_add(make_inbox, monkeypatch):
    inbox, other = make_inbox(), make_inbox()
    inbox.subscribe("s", "ann", "q", filter=".payload % 3 == 0")
    inbox.publish_many("q", range(1500))
    rehearse, seen = losses.Losses.rehearse, []

    def rehearse_beside_a_publisher(self, last_id):
        seen.append(other.queues()["q"])
        other.fill(0)
        rehearse(self, last_id)

    monkeypatch.setattr(purge, "SLICE_ITEMS", 600)
    monkeypatch.setattr(losses.Losses, "rehearse", rehearse_beside_a_publisher)
    assert inbox.purge("q") == 1500
    assert seen == [1500, 901, 302]
    assert (inbox.kept(), inbox.dropped()) == ([1501, 1502, 1503], {"ann": 500})


def test_a_slice_is_smaller_the_more_readers_have_a_filter(make_inbox, monkeypatch):
    inbox, ends = make_inbox(), []
    inbox.subscribe("s", None, "q", auto=True, filter=".payload == $branch")
    for name in "abc":
        inbox.take(branch(name))
    inbox.fill(*"aabaaba")
    monkeypatch.setattr(purge, "SLICE_VERDICTS", 8)
    monkeypatch.setattr(losses.Losses, "rehearse", lambda _, last_id: ends.append(last_id))
    inbox.purge("q")
    assert ends == [3, 6, 7]
    assert inbox.dropped() == {"widgets:a": 5, "widgets:b": 2, "widgets:c": 0}


def test_purge_older_than_stops_at_the_first_young_item(make_inbox):
    inbox = make_inbox()
    for time in (0, DAY, 0):
        inbox.now = START + time
        inbox.fill(time)
    inbox.now = START + DAY
    assert (inbox.purge("q", "1h"), inbox.kept()) == (1, [2, 3])


def test_status_takes_no_more_steps_than_its_subscribers_and_its_backlog_added(tmp_path):
    def steps(subscribers, backlog):
        taken = []
        with ClockedInbox(tmp_path / f"{subscribers}-{backlog}.db", tmp_path) as inbox:
            inbox.publish_many("q", range(backlog))
            for number in range(subscribers):
                inbox.subscribe("s", f"w{number:02}", "q")
                inbox.seek("s", number + 1, f"w{number:02}")
            with inbox.pool.borrow() as db:
                db._db()._sqlite.set_progress_handler(lambda: taken.append(1), 1)
            assert [line.unread for line in inbox.status()] == [
                backlog - number for number in range(subscribers)
            ]
        return len(taken)

    assert 0 < steps(30, 5000) <= steps(30, 500) + steps(3, 5000)


def test_a_retired_reader_is_left_alone_and_told_once_on_its_return(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 1}") as inbox:
        inbox.subscribe("s", "ann", "q", expire="1d")
        inbox.now += 2 * DAY
        *_, last = inbox.fill(1, 2, 3, 4)
        assert inbox.rows("cursors WHERE position > 0") == 0
        batches = [inbox.pull(None, "ann").batches for _ in range(2)]
        assert [[(b.ids, b.dropped) for b in each] for each in batches] == [[([last], 1)], []]


def test_what_a_branchs_filter_had_no_time_for_stays_for_a_later_publish(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_age: 1d}") as inbox:
        inbox.subscribe("s", None, "q", auto=True, filter=".payload == $branch")
        for name in "abcdef":
            inbox.take(branch(name))
        old = inbox.fill("a", "a", "f")
        inbox.now += 2 * DAY
        inbox.stopwatch.tick = 0.004
        inbox.fill("z")
        assert inbox.kept()[:3] == old
        for _ in range(20):
            inbox.fill("z")
        assert inbox.kept()[0] > old[-1]
        assert {who: n for who, n in inbox.dropped().items() if n} == {
            "widgets:a": 2,
            "widgets:f": 1,
        }
