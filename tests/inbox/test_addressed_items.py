"""Items that carry their reader, their time, or that they are worth no wake."""

import itertools

import pytest
from support.clocked import DAY, HOUR, POOL, ClockedInbox, branch
from support.sessions import lines

from tundish import NotFoundError, UsageError


@pytest.fixture
def make(database, tmp_path):
    with_limits = []

    def make(limits="{}", **rules):
        with_limits.append(inbox := ClockedInbox(database, tmp_path, limits))
        inbox.subscribe("s", "ann", "q", **rules)
        inbox.subscribe("s", "bob")
        return inbox

    yield make
    for inbox in with_limits:
        inbox.close()


def has_news(inbox, who="ann"):
    looks = itertools.count()
    return inbox.wait_for_news(who, lambda: next(looks) < 2)


@pytest.mark.parametrize("select", ["since-last-read", "latest-per-key"])
def test_anothers_items_are_not_there_for_a_reader(make, select):
    inbox = make(select=select)
    inbox.subscribe("all", "lead", "q", overhear=True, select=select)
    inbox.publish_many("q", range(1200), to="bob")
    own, everyones = inbox.publish("q", 1, "k", to="ann"), inbox.publish("q", 1)
    assert {line.subscriber: line.unread for line in inbox.status()} == {
        "ann": 2,
        "bob": 1201,
        "lead": 1202,
    }
    assert inbox.take("ann") == [own, everyones]
    assert [fate.subscriber for fate in inbox.why(own)] == ["lead", "ann"]
    assert inbox.take("lead")[:2] == [1, 2]


def test_a_key_belongs_to_its_addressee(make):
    inbox = make(select="latest-per-key")
    for options in ({"if_changed": True}, {"dedupe": 60}):
        first, second, again = (
            inbox.publish("q", "red", f"{options}", to=to, **options)
            for to in ("ann", "bob", "ann")
        )
        assert first == again != second
        assert (inbox.take("ann"), inbox.take("bob")) == ([first], [second])


def test_a_reader_neither_holds_back_nor_loses_anothers_items(make):
    inbox = make("{max_items: 2, max_age: 1d}")
    inbox.publish_many("q", range(4), to="bob")
    assert len(inbox.kept()) == 4
    inbox.take("bob")
    inbox.publish("q", 5, to="bob")
    assert inbox.kept() == [4, 5]
    inbox.now += 2 * DAY
    inbox.publish("q", 6, to="bob")
    assert inbox.dropped() == {"ann": 0, "bob": 1}


def test_addressing_a_branch_has_it_join_first(make):
    inbox = make()
    inbox.subscribe("auto", None, "q", auto=True, start="new")
    item_id = inbox.publish("q", 1, to=branch("new"))
    assert inbox.take(branch("new")) == [item_id]


def test_an_unknown_addressee_publishes_nothing(make):
    inbox = make()
    with pytest.raises(NotFoundError, match="there are ann, bob"):
        inbox.publish_many("q", ["ann", "anne"], to=str)
    assert inbox.kept() == []


@pytest.mark.parametrize("rules", [{}, {"select": "latest", "limit": 1}, POOL])
def test_a_delayed_item_comes_on_time_and_holds_nothing_up(make, rules):
    inbox = make("{max_items: 1}", **rules)
    late, prompt = inbox.publish("q", 1, after="3d"), inbox.publish("q", 2)
    assert inbox.take("ann") == [prompt]
    inbox.ack(prompt, "ann")
    for step in (DAY, DAY, DAY - 1):
        inbox.now += step
        assert inbox.take("ann") == []
    assert inbox.status("ann")[0].unread == 1
    assert inbox.why(late, "ann")[0].details == {"due_at": inbox.now + 1}
    inbox.now += 1
    assert (inbox.take("ann"), inbox.take("ann")) == ([late], [])


def test_a_delay_has_limits(make):
    inbox = make("{max_age: 2h}")
    with pytest.raises(UsageError, match="max_age, which is 2h"):
        inbox.publish("q", 1, after="3h")
    with pytest.raises(UsageError, match="at most 7d"):
        inbox.publish("other", 1, after=7 * DAY + 1)


def test_what_is_worth_no_wake_waits_for_a_prompt(make):
    inbox = make()
    inbox.publish("q", "quiet", wake=False)
    assert (has_news(inbox), lines(inbox, "ann", "stop")) == (False, [])
    inbox.publish("q", "loud")
    assert (has_news(inbox), lines(inbox, "ann", "stop")) == (True, ['[q#2] "loud"'])
    assert lines(inbox, "ann", "tool") == ['[q#1] "quiet"']


def test_a_new_item_wakes_behind_a_large_one_that_has(make):
    inbox = make()
    inbox.publish("q", "x" * 2000)
    assert (has_news(inbox), has_news(inbox)) == (True, False)
    inbox.publish("q", 2, after=HOUR)
    assert not has_news(inbox)
    inbox.now += HOUR
    assert (has_news(inbox), has_news(inbox)) == (True, False)
    assert (inbox.take("ann"), inbox.take("ann")) == ([1], [2])


@pytest.mark.parametrize("queue", ["@mail", "@git"])
def test_tundishs_own_queues_are_refused(make, queue):
    with pytest.raises(UsageError, match="tundish's own"):
        make().publish(queue, 1)
