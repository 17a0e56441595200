"""A pool of workers: leases, parking, `release`, `extend`, `retry` and `--max-held`."""

from support.printed import LEASED, batch, ids, lease_line, listed, standing
from support.user import Result


def set_rules(user, *rules):
    user("subscribe", "work", "--as", "w1", "--queue", "q", *LEASED, "--lease", 100, *rules)


def start_pool(user, *rules, tasks=1):
    """At time 1000, two workers and some tasks, of which w1 pulls what it can."""
    user.set_time(1000)
    set_rules(user, *rules)
    user("subscribe", "work", "--as", "w2")
    user.publish("q", *range(1, tasks + 1))
    return pull(user, "w1")


def pull(user, worker):
    return user("pull", "work", "--as", worker)


def test_a_live_lease_hides_its_item_from_all_and_blocks_no_other(anyone):
    first = start_pool(anyone, "--limit", 1, tasks=2)
    assert first == batch("work", "w1", "[q#1] 1", more=1, lease=100)
    assert pull(anyone, "w2") == batch("work", "w2", "[q#2] 2", lease=100)
    anyone.set_time(1099)
    assert pull(anyone, "w1") == ""
    assert standing(anyone, "work", "w1", "cursor", "unread") == (2, 0)


def test_expired_leases_come_back_first_without_meeting_the_filter_again(anyone):
    start_pool(anyone, "--limit", 2, tasks=4)
    set_rules(anyone, "--limit", 3, "--filter", ".payload > 2")
    anyone.set_time(1100)
    assert standing(anyone, "work", "w2", "unread") == (4,)
    retried = ["[q#1] 1", "[q#2] 2", "[q#3] 3"]
    assert pull(anyone, "w2") == batch("work", "w2", *retried, more=1, lease=100)
    assert anyone("leases") == "".join(
        lease_line("work", item_id, "held", "w2", attempts, 1200)
        for item_id, attempts in [(1, 2), (2, 2), (3, 1)]
    )


def test_the_last_lease_parks_its_item_which_is_reported_once(anyone):
    start_pool(anyone, "--max-attempts", 2)
    anyone.set_time(1100)
    assert ids(pull(anyone, "w2")) == [1]
    anyone.set_time(1200)
    assert standing(anyone, "work", "w1", "unread", "parked") == (0, 1)
    assert pull(anyone, "w1") == batch("work", "w1", parked=1)
    assert pull(anyone, "w2") == ""
    assert standing(anyone, "work", "w1", "parked") == (1,)
    assert listed(anyone, "q", "id") == [1]


def test_more_attempts_do_not_unpark_an_item_but_an_ack_does(anyone):
    start_pool(anyone, "--max-attempts", 1)
    anyone.set_time(1100)
    set_rules(anyone, "--max-attempts", 5)
    assert pull(anyone, "w1") == batch("work", "w1", parked=1)
    assert anyone("ack", 1, "--as", "w2") == "acked 1\n"
    assert standing(anyone, "work", "w1", "parked") == (0,)


def test_release_ends_a_lease_now_and_the_attempt_counts(anyone):
    start_pool(anyone, "--max-attempts", 2)
    assert anyone("release", 1, "--as", "w1") == "released 1\n"
    anyone.set_time(1010)
    assert anyone("release", 1, "--as", "w1") == "released 1\n"
    assert anyone("leases") == lease_line("work", 1, "waiting", "w1", 1, 1000)
    assert ids(pull(anyone, "w2")) == [1]
    anyone("release", 1, "--as", "w2", "--subscription", "work")
    assert anyone("leases") == lease_line("work", 1, "parked", "w2", 2, 1010)


def test_extend_never_shortens_a_lease_and_revives_one_that_nobody_took(anyone):
    start_pool(anyone)
    anyone.set_time(1050)
    assert anyone("extend", 1, "--as", "w1", "--for", 10) == "extended 1 until 1100\n"
    assert anyone("extend", 1, "--as", "w1") == "extended 1 until 1150\n"
    anyone.set_time(2000)
    assert anyone("extend", 1, "--as", "w1", "--for", "1h") == "extended 1 until 5600\n"
    assert anyone("leases") == lease_line("work", 1, "held", "w1", 1, 5600)
    assert pull(anyone, "w2") == ""


def test_release_and_extend_need_a_lease_of_the_callers(anyone):
    start_pool(anyone, "--limit", 3, tasks=4)
    anyone("ack", 2, "--as", "w1")
    anyone("release", 3, "--as", "w1")
    for command in ("release", "extend"):
        assert anyone.run(command, 1, "--as=w2") == Result(3, "leased by w1 until 1100\n", "")
        assert anyone.run(command, 2, "--as=w1") == Result(3, "already acked by w1 at 1000\n", "")
        assert "w2 has no lease on item 3" in anyone.fails(2, command, 3, "--as=w2")
        assert "w1 has no lease on item 4" in anyone.fails(2, command, 4, "--as=w1")


def test_retry_offers_parked_items_again_or_changes_nothing(anyone):
    start_pool(anyone, "--max-attempts", 1, tasks=3)
    anyone.set_time(1100)
    assert "tundish retry work 1" in anyone.fails(2, "extend", 1, "--as", "w1")
    assert "item 9 is not parked" in anyone.fails(2, "retry", "work", 1, 9)
    assert anyone("retry", "work", 2) == "retrying 2\n"
    assert anyone("leases") == "".join(
        lease_line("work", item_id, state, "w1", attempts, 1100)
        for item_id, state, attempts in [(1, "parked", 1), (2, "waiting", 0), (3, "parked", 1)]
    )
    assert anyone("retry", "work") == "retrying 1\nretrying 3\n"
    assert anyone("retry", "work") == ""
    assert ids(pull(anyone, "w2")) == [1, 2, 3]


def test_max_held_caps_each_workers_live_leases(anyone):
    first = start_pool(anyone, "--max-held", 2, tasks=6)
    assert first == batch("work", "w1", "[q#1] 1", "[q#2] 2", lease=100)
    assert pull(anyone, "w1") == ""
    assert ids(pull(anyone, "w2")) == [3, 4]
    anyone("ack", 1, "--as", "w1")
    assert pull(anyone, "w1") == batch("work", "w1", "[q#5] 5", lease=100)
    anyone.set_time(1100)
    assert ids(pull(anyone, "w1")) == [2, 3]


def test_leases_are_listed_by_subscription_and_id(anyone):
    start_pool(anyone, tasks=2)
    anyone("subscribe", "audit", "--as", "w3", "--queue", "q", *LEASED, "--limit", 1)
    anyone("pull", "audit", "--as", "w3")
    rows = [line.split("\t")[:2] for line in anyone("leases").splitlines()]
    assert rows == [["audit", "1"], ["work", "1"], ["work", "2"]]
    assert anyone("leases", "audit", "--json") == (
        '{"subscription":"audit","id":1,"state":"held","owner":"w3","attempts":1,"until":1600}\n'
    )
    for command in ("leases", "retry"):
        assert anyone.fails(2, command, "nonesuch") == "no subscription named nonesuch"
