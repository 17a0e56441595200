"""`max_items` and `max_age`, and how a subscriber hears of what it lost."""

from support.printed import LEASED, batch, listed, standing


def pull(user, by="w1"):
    return user("pull", "inbox", "--as", by)


def kept(user):
    return listed(user, "q", "id")


def test_only_a_queue_that_the_config_does_not_name_gets_10000_items(anyone):
    anyone.configure("queues: {free: {}, aged: {max_age: 1d}}")
    for queue in ("aged", "free", "unnamed"):
        anyone.publish(queue, *range(10_001))
    assert anyone("list") == "aged\t10001\nfree\t10001\nunnamed\t10000\n"


def test_retention_runs_at_a_publish_to_its_queue_and_takes_the_oldest(anyone):
    anyone.publish("q", 1, 2, 3)
    anyone.configure("queues: {q: {max_items: 2}}")
    anyone.publish("other", 4)
    assert kept(anyone) == [1, 2, 3]
    anyone.publish("q", 5)
    assert kept(anyone) == [3, 5]


def test_max_items_keeps_what_any_subscriber_has_not_read_but_not_what_is_unacked(anyone):
    anyone.configure("queues: {q: {max_items: 1}}")
    anyone.subscribe("--consume", "on-ack")
    anyone("subscribe", "inbox", "--as", "w2")
    anyone.publish("q", 1, 2)
    pull(anyone)
    anyone.publish("q", 3)
    assert kept(anyone) == [1, 2, 3]
    anyone("unsubscribe", "inbox", "--as", "w2")
    anyone.publish("q", 4)
    assert kept(anyone) == [3, 4]
    assert pull(anyone) == batch("inbox", "w1", "[q#3] 3", "[q#4] 4")


def test_an_open_lease_holds_retention_until_it_is_parked(anyone):
    anyone.set_time(1000)
    anyone.configure("queues: {q: {max_items: 1}}")
    anyone.subscribe(*LEASED, "--max-attempts", 1)
    anyone.publish("q", 1, 2, 3)
    pull(anyone)
    anyone("ack", 1, "--as", "w1")
    anyone("ack", 3, "--as", "w1")
    anyone.publish("q", 4)
    assert kept(anyone) == [2, 3, 4]
    anyone.set_time(1600)
    anyone.publish("q", 5)
    assert kept(anyone) == [4, 5]
    assert pull(anyone) == batch("inbox", "w1", "[q#4] 4", "[q#5] 5", parked=1, lease=600)


def test_a_subscription_without_subscribers_holds_nothing(anyone):
    anyone.configure("queues: {q: {max_items: 1}}")
    anyone.subscribe("--share", "one")
    anyone("unsubscribe", "inbox", "--as", "w1")
    anyone.publish("q", 1, 2)
    assert kept(anyone) == [2]


def test_max_age_takes_unread_items_and_each_subscriber_hears_once_of_its_matches(anyone):
    anyone.configure("queues: {q: {max_age: 1m}}")
    anyone.set_time(1000)
    anyone.subscribe("--filter", ".payload", "--limit", 1)
    anyone("subscribe", "inbox", "--as", "w2")
    anyone.publish("q", True, False, True)
    pull(anyone)
    anyone.set_time(1060)
    anyone.publish("q", False)
    assert kept(anyone) == [1, 2, 3, 4]
    anyone.set_time(1061)
    anyone.publish("q", False)
    assert standing(anyone, "inbox", "w2", "cursor", "unread", "dropped") == (3, 2, 2)
    assert pull(anyone) == batch("inbox", "w1", dropped=1)
    assert pull(anyone, "w2") == batch("inbox", "w2", dropped=2)
    assert pull(anyone) == ""


def test_under_share_one_leased_and_unread_items_count_as_dropped_and_acked_ones_do_not(anyone):
    anyone.configure("queues: {q: {max_age: 1m}}")
    anyone.set_time(1000)
    anyone.subscribe(*LEASED, "--limit", 1)
    anyone("subscribe", "inbox", "--as", "w2")
    anyone.publish("q", "leased", "acked", "unread")
    pull(anyone)
    anyone("ack", 2, "--as", "w1")
    anyone.set_time(1061)
    anyone.publish("q", 4)
    assert anyone.fails(2, "ack", 1, "--as", "w1") == "no item 1"
    assert pull(anyone, "w2") == batch("inbox", "w2", "[q#4] 4", dropped=2, lease=600)
    assert pull(anyone) == ""
