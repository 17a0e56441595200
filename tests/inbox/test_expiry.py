"""Subscribers that join by themselves and stay away, and the sweep that clears up after them."""

import time

import pytest
from support.clocked import DAY, HOUR, POOL, START, YEAR, ClockedInbox, branch
from support.proxy import Proxy
from support.pulls import locked
from support.user import PATIENCE

from tundish import NotFoundError, UsageError
from tundish.store import engine

OWN_BRANCH = ".key == $branch"


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 2}") as opened:
        yield opened


def present(inbox):
    return [line.subscriber for line in inbox.status()]


def publish_at(inbox, now):
    inbox.now = now
    inbox.publish("other", 0)


@pytest.mark.parametrize(("start", "first"), [("all", [1]), ("new", [])])
def test_a_branch_joins_at_its_next_pull_under_the_start_rule(inbox, start, first):
    inbox.subscribe("s", None, "q", auto=True, start=start)
    inbox.fill(1)
    assert present(inbox) == []
    assert inbox.take(branch("a")) == first
    inbox.fill(2)
    assert (inbox.take(branch("a")), present(inbox)) == ([2], ["widgets:a"])
    with pytest.raises(NotFoundError, match="holds no subscription"):
        inbox.take("ann")


@pytest.mark.parametrize("name", [None, "all"])
def test_a_peek_prints_what_joining_would_bring_and_joins_nothing(inbox, name):
    inbox.subscribe("all", None, "q", auto=True, template="$branch")
    inbox.subscribe("new", None, "q", auto=True, start="new")
    inbox.fill(1, 2)
    peeked = inbox.pull(name, branch("a"), peek=True).text
    assert (present(inbox), inbox.rows("places")) == ([], 0)
    assert peeked.endswith("\na\na\n") and peeked == inbox.pull(name, branch("a")).text


def test_a_peek_brings_back_no_retired_subscriber(inbox):
    inbox.subscribe("s", "ann", "q", expire=DAY)
    inbox.fill(1)
    inbox.now = START + 2 * DAY
    assert (inbox.take("ann", peek=True), present(inbox)) == ([1], [])


def test_one_that_has_left_does_not_join_again_until_it_is_subscribed(inbox):
    main = branch("main")
    for name in ("ci", "reviews"):
        inbox.subscribe(name, None, "q", auto=True)
    inbox.take(main)
    inbox.unsubscribe("ci", main.name)
    inbox.take(main)
    assert [line.subscription for line in inbox.status()] == ["reviews"]
    with pytest.raises(NotFoundError):
        inbox.unsubscribe("ci", main)
    assert inbox.subscribe("ci", main).newly_bound
    assert [(each.name, each.subscribers) for each in inbox.subscriptions()] == [
        ("ci", [main.name]),
        ("reviews", []),
    ]


def test_leaving_everything_covers_what_the_next_pull_would_have_joined(inbox):
    inbox.subscribe("ci", None, "q", auto=True)
    inbox.subscribe("own", branch("main"), "q")
    assert inbox.unsubscribe_all(branch("main")) == ["ci", "own"]
    with pytest.raises(NotFoundError, match="holds no subscription"):
        inbox.take(branch("main"))


def test_only_auto_needs_no_subscriber_and_it_refuses_a_pool(inbox):
    with pytest.raises(UsageError, match="needs a subscriber"):
        inbox.subscribe("s", None, "q")
    with pytest.raises(UsageError, match="share one"):
        inbox.subscribe("s", None, "q", auto=True, share="one")


def test_a_shared_position_takes_variables_in_its_template_but_not_its_filter(inbox):
    inbox.subscribe("s", "w1", "q", share="one", template="$subscriber", filter='.key != "$repo"')
    inbox.subscribe("t", "w1", "q", filter=OWN_BRANCH)
    for name, change in [("s", {"filter": OWN_BRANCH}), ("t", {"share": "one"})]:
        with pytest.raises(UsageError, match="share one"):
            inbox.change(name, **change)


def test_a_retired_subscriber_holds_nothing_and_comes_back_to_hear_what_it_lost(inbox):
    inbox.subscribe("s", branch("a"), "q", filter=OWN_BRANCH, expire="1d")
    inbox.fill(1, key="a")
    inbox.fill(2, 3, key="b")
    inbox.now += DAY
    inbox.fill(4, key="a")
    assert (present(inbox), inbox.kept()) == (["widgets:a"], [1, 2, 3, 4])
    inbox.now += HOUR
    inbox.fill(5, key="b")
    assert (present(inbox), inbox.kept()) == ([], [4, 5])
    (batch,) = inbox.pull(None, branch("a")).batches
    assert (batch.ids, batch.dropped, present(inbox)) == ([4], 1, ["widgets:a"])


@pytest.mark.parametrize("expire", [10, HOUR, 14 * DAY])
def test_idle_pulls_count_and_expiry_is_never_early_nor_an_hour_late(inbox, expire):
    inbox.subscribe("s", "ann", "q", expire=expire)
    for gap in (expire, 1, expire, expire // 11, expire // 9):
        inbox.now += gap
        assert present(inbox) == ["ann"]
        assert inbox.take("ann") == []
    inbox.now += expire
    assert present(inbox) == ["ann"]
    inbox.now += min(expire // 10, HOUR)
    assert present(inbox) == []


def test_a_waiter_is_seen_for_as_long_as_it_waits(inbox, monkeypatch):
    monkeypatch.setattr(engine, "SLOW_LOOK_SECONDS", 0.001)
    inbox.stopwatch.tick = 0.001
    inbox.subscribe("s", "ann", "q", expire="1d")
    seen = []

    def keep_waiting():
        if inbox.rows(f"bindings WHERE retire_at > {inbox.now + DAY}"):
            seen.append(inbox.now)
            inbox.now += 20 * HOUR
        return len(seen) < 3 and time.monotonic() < give_up

    give_up = time.monotonic() + PATIENCE
    inbox.wait_for_news("ann", keep_waiting)
    assert (len(seen), present(inbox)) == (3, ["ann"])


def test_an_idle_pull_does_not_wait_for_a_writer_to_say_that_it_was_seen(inbox):
    inbox.subscribe("s", "ann", "q", expire="1d")
    inbox.now += 2 * DAY
    inbox.stopwatch.tick = 0.001
    with locked(inbox):
        began = time.monotonic()
        assert inbox.take("ann") == []
        assert time.monotonic() - began < engine.LOCK_WAIT_SECONDS / 2
    assert present(inbox) == []
    inbox.take("ann")
    assert present(inbox) == ["ann"]


@pytest.mark.parametrize("how", ["leaves", "expires"])
def test_the_lease_of_one_that_has_gone_runs_out_by_itself_and_still_names_it(inbox, how):
    inbox.subscribe("s", "gone", "q", expire="1m", lease="1d", **POOL)
    inbox.fill(1)
    inbox.take("gone")
    if how == "leaves":
        inbox.unsubscribe("s", "gone")
    else:
        for hours in (1, 2):
            publish_at(inbox, START + hours * HOUR)
    assert inbox.rows("bindings") == 0
    assert [(fate.subscriber, fate.verdict) for fate in inbox.why(1)] == [("gone", "delivered")]
    inbox.subscribe("s", "w2")
    assert inbox.take("w2") == []
    assert [(lease.owner, lease.state) for lease in inbox.leases()] == [("gone", "held")]
    assert inbox.why(1)[0].details["by"] == "gone"
    inbox.now = START + DAY
    assert inbox.take("w2") == [1]


def test_a_pool_whose_workers_have_all_retired_holds_nothing(inbox):
    inbox.subscribe("s", "w1", "q", expire="1m", lease="1d", **POOL)
    inbox.fill(1)
    inbox.take("w1")
    inbox.now += HOUR
    inbox.fill(2)
    assert [lease.owner for lease in inbox.leases()] == ["w1"]
    inbox.fill(3, 4)
    assert inbox.kept() == [3, 4]


def test_it_is_deleted_once_it_has_stayed_retired_for_as_long_again(inbox):
    inbox.subscribe("s", "ann", "q", expire="1d")
    bindings = []
    for seconds in (DAY + HOUR, 2 * DAY + HOUR - 1, 2 * DAY + HOUR):
        publish_at(inbox, START + seconds)
        bindings.append(inbox.rows("bindings"))
    assert (bindings, inbox.rows("cursors")) == ([1, 1, 0], 0)


def test_a_new_expire_counts_from_when_each_was_last_seen(inbox):
    inbox.subscribe("s", "ann", "q", expire="1d")
    inbox.now += 10 * HOUR
    inbox.subscribe("s", "bob")
    inbox.change("s", expire="2h")
    assert present(inbox) == ["bob"]
    inbox.change("s", unset=["expire"])
    inbox.now += YEAR
    assert present(inbox) == ["ann", "bob"]
    inbox.change("s", expire=1)
    inbox.now += 1
    assert present(inbox) == ["ann", "bob"]
    inbox.now += 1
    assert present(inbox) == []


@pytest.mark.parametrize("error", [10 * YEAR, -10 * YEAR])
def test_one_wrong_reading_of_the_clock_costs_no_binding_and_no_place(inbox, error):
    inbox.subscribe("s", None, "q", auto=True)
    inbox.subscribe("left", None, "q", auto=True)
    inbox.unsubscribe("left", branch("a"))
    inbox.take(branch("a"))
    for seconds in (error, error + 1, 1, 2):
        publish_at(inbox, START + seconds)
    assert present(inbox) == ["widgets:a"]
    assert (inbox.rows("places"), inbox.rows("departures")) == (1, 1)


@pytest.mark.parametrize("wrong_step", ["pull", "sweep"])
def test_what_a_clock_wrote_while_it_was_ahead_still_goes_in_the_end(inbox, wrong_step):
    inbox.subscribe("s", None, "q", auto=True)
    inbox.take(branch("gone"))
    inbox.now += 10 * YEAR
    if wrong_step == "pull":
        inbox.take(branch("gone"))
    else:
        inbox.publish("other", 0)
    for week in range(1, 12):
        inbox.now = START + week * 7 * DAY
        inbox.take(branch(f"week{week}"))
    assert inbox.rows("bindings WHERE subscriber = 'widgets:gone'") == 0
    assert inbox.rows("places WHERE subscriber = 'widgets:gone'") == 0


def test_one_last_seen_by_a_clock_that_was_ahead_does_not_hold_retention_for_years(inbox):
    inbox.now += 10 * YEAR
    inbox.subscribe("s", "gone", "q", expire="1d")
    for day in range(3):
        inbox.now = START + day * DAY
        inbox.fill(1, 2)
    assert (present(inbox), inbox.kept()) == ([], [5, 6])


def test_a_place_stays_for_as_long_as_it_has_a_binding(inbox):
    inbox.subscribe("s", branch("a"), "q", filter=OWN_BRANCH)
    for month in range(1, 4):
        publish_at(inbox, START + month * 30 * DAY)
    (item_id,) = inbox.fill(1, key="a")
    assert inbox.take("widgets:a") == [item_id]


def test_a_publish_to_any_queue_clears_away_what_has_lapsed(inbox):
    inbox.publish("retired", 1, dedupe="1h")
    inbox.sql(f"INSERT INTO sessions (id, expires_at) VALUES ('old', {START + HOUR})")
    inbox.sql(f"INSERT INTO source_states VALUES ('github', 'pr', 1, {START + HOUR}, '', '', 'a')")
    inbox.sql(f"INSERT INTO expectations VALUES ('poller', {HOUR}, {START})")

    def left_at(seconds):
        publish_at(inbox, START + seconds)
        return [inbox.rows(t) for t in ("sightings", "sessions", "source_states", "expectations")]

    assert left_at(HOUR - 1) == [1, 1, 1, 1]
    assert left_at(HOUR + 7 * DAY - 1) == [0, 0, 0, 1]
    assert left_at(HOUR + 7 * DAY) == [0, 0, 0, 0]


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_sweep_takes_as_few_trips_for_many_branches_as_for_one(on_server):
    def trips_to_delete(count):
        for number in range(count):
            inbox.pull(None, branch(number))
        for _ in range(2):
            clock[0] += 15 * DAY
            trips = proxy.trips_of(lambda: inbox.publish("q", 0))
        assert on_server.sql("SELECT COUNT(*) FROM tundish.cursors") == "0"
        return len(trips)

    clock = [START]
    with Proxy(on_server) as proxy, proxy.inbox(clock=lambda: clock[0]) as inbox:
        inbox.subscribe("s", None, "q", auto=True)
        assert trips_to_delete(1) == trips_to_delete(20)


def test_the_time_at_which_one_was_seen_never_moves_back(inbox):
    inbox.subscribe("s", "ann", "q", expire="14d")
    inbox.now = 1000
    inbox.take("ann")
    inbox.now = START + 60
    assert present(inbox) == ["ann"]


def test_known_branches_join_when_a_subscription_becomes_auto(inbox):
    inbox.subscribe("first", branch("a"), "other")
    inbox.subscribe("s", None, "q", auto=True, start="new")
    assert inbox.fill(1) == inbox.take(branch("a"))
