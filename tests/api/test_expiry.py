"""Subscribers that join by themselves and stay away, and the sweep that clears up after them."""

import pytest
from support.clocked import DAY, HOUR, POOL, START, YEAR, ClockedInbox, branch

from tundish import NotFoundError, UsageError

OWN_BRANCH = ".key == $branch"


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 2}") as opened:
        yield opened


def present(inbox):
    return [line.subscriber for line in inbox.status()]


def publish_at(inbox, time):
    inbox.now = time
    inbox.publish("other", 0)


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


def test_only_auto_needs_no_subscriber(inbox):
    with pytest.raises(UsageError, match="needs a subscriber"):
        inbox.subscribe("s", None, "q")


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
    for time in (DAY + HOUR, 2 * DAY + HOUR - 1, 2 * DAY + HOUR):
        publish_at(inbox, START + time)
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
    for time in (error, error + 1, 1, 2):
        publish_at(inbox, START + time)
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


def test_a_place_stays_for_as_long_as_it_has_a_binding(inbox):
    inbox.subscribe("s", branch("a"), "q", filter=OWN_BRANCH)
    for month in range(1, 4):
        publish_at(inbox, START + month * 30 * DAY)
    (item_id,) = inbox.fill(1, key="a")
    assert inbox.take("widgets:a") == [item_id]


def test_a_publish_to_any_queue_clears_away_what_has_lapsed(inbox):
    inbox.publish("retired", 1, dedupe="1h")
    inbox.sql(f"INSERT INTO sessions (id, expires_at) VALUES ('old', {START + HOUR})")
    inbox.sql(f"INSERT INTO source_states VALUES ('github', 'pr', 1, {START + HOUR}, '')")
    inbox.sql(f"INSERT INTO expectations VALUES ('poller', {HOUR}, {START})")

    def left_at(time):
        publish_at(inbox, START + time)
        return [inbox.rows(t) for t in ("sightings", "sessions", "source_states", "expectations")]

    assert left_at(HOUR - 1) == [1, 1, 1, 1]
    assert left_at(HOUR + 7 * DAY - 1) == [0, 0, 0, 1]
    assert left_at(HOUR + 7 * DAY) == [0, 0, 0, 0]


def test_under_ten_new_branches_a_day_the_database_stops_growing(database, tmp_path):
    tables = ("items", "bindings", "cursors", "outcomes", "spans", "awaited_acks", "places")
    sizes = {}
    with ClockedInbox(database, tmp_path, "{max_items: 20}") as inbox:
        inbox.subscribe("s", None, "q", auto=True, start="new", consume="on-ack", expire="2d")
        inbox.subscribe("optional", None, "elsewhere", auto=True, expire="2d")
        for day in range(37):
            inbox.now = START + day * DAY
            branches = [branch(f"{day}-{n}") for n in range(10)]
            inbox.unsubscribe("optional", branches[0])
            for each in branches:
                inbox.take(each)
            inbox.fill(*range(5))
            assert len(inbox.take(branches[1], event=(f"session{day}", "start"))) == 5
            sizes[day] = [inbox.rows(table) for table in (*tables, "departures")]
    assert sizes[36] == sizes[33] != sizes[20]
