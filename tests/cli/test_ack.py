"""`ack`, and how it finds its subscription."""

from support.printed import LEASED, ids, listed
from support.user import Result


def test_the_first_ack_wins_and_its_owner_may_repeat_it(anyone):
    anyone.set_time(1000)
    anyone.subscribe("--consume", "on-ack")
    anyone("subscribe", "inbox", "--as", "w2")
    anyone.publish("q", 1)
    assert anyone("ack", 1, "--as", "w1") == "acked 1\n"
    anyone.set_time(1005)
    assert anyone("ack", 1, "--as", "w1") == "acked 1\n"
    assert anyone.run("ack", 1, "--as", "w2") == Result(3, "already acked by w1 at 1000\n", "")


def test_a_live_lease_keeps_others_from_acking_and_an_expired_one_does_not(anyone):
    anyone.set_time(1000)
    anyone.subscribe(*LEASED, name="work")
    anyone("subscribe", "work", "--as", "w2")
    anyone.publish("q", 1)
    anyone("pull", "work", "--as", "w1")
    anyone.set_time(1599)
    assert anyone.run("ack", 1, "--as", "w2") == Result(3, "leased by w1 until 1600\n", "")
    anyone.set_time(1600)
    assert anyone("ack", 1, "--as", "w2") == "acked 1\n"
    assert (anyone("leases"), anyone("pull", "work", "--as", "w1")) == ("", "")


def test_under_share_one_an_item_acked_unread_is_passed_over(anyone):
    anyone.subscribe(*LEASED, name="work")
    anyone.publish("q", 1, 2, 3)
    anyone("ack", 2, "--as", "w1")
    assert anyone.status("work", "w1")["unread"] == 2
    assert ids(anyone("pull", "work", "--as", "w1")) == [1, 3]


def test_two_subscriptions_on_a_queue_need_a_name_and_share_no_claim(anyone):
    anyone.subscribe(*LEASED, name="first")
    anyone.subscribe(*LEASED, name="second")
    anyone.publish("q", 1)
    assert "first, second; name one with --subscription" in anyone.fails(2, "ack", 1, "--as", "w1")
    assert anyone("ack", 1, "--as", "w1", "--subscription", "first") == "acked 1\n"
    assert ids(anyone("pull", "second", "--as", "w1")) == [1]


def test_an_ack_needs_an_item_and_a_binding_on_its_queue(anyone):
    anyone.subscribe()
    anyone.subscribe(queue="r", name="elsewhere")
    anyone.publish("q", 1)
    refusals = {
        "9 --as w1": "no item 9",
        "1 --as w2": "tundish subscribe <name> --as w2",
        "1 --as w2 --subscription inbox": "tundish subscribe inbox --as w2",
        "1 --as w1 --subscription nonesuch": "no subscription named nonesuch",
        "1 --as w1 --subscription elsewhere": 'elsewhere does not read "q"',
    }
    for line, message in refusals.items():
        assert message in anyone.fails(2, "ack", *line.split())
    assert listed(anyone, "q", "id", "--unacked") == [1]
    assert anyone("ack", 1, "--as", "w1") == "acked 1\n"
