"""`pull --due` and `--every`."""

from support.printed import batch, ids, reporters, standing


def due(user, *flags, by="w1"):
    return user("pull", "--due", "--as", by, *flags)


def test_nothing_due_is_silence_but_no_subscription_is_an_error(anyone):
    anyone.subscribe(name="inbox")
    assert due(anyone) == ""
    assert anyone.fails(2, "pull", "--due", "--as", "w2") == (
        "w2 holds no subscription, so nothing can be due: tundish subscribe <name> --as w2"
    )


def test_subscriptions_come_by_their_next_time_and_then_by_name(anyone):
    anyone.set_time(1000)
    anyone.subscribe(name="b")
    anyone.subscribe("--every", 5, name="a")
    anyone.subscribe("--every", 9, name="Z")
    anyone.subscribe("--filter", "false", name="quiet")
    anyone.publish("q", 1)
    assert due(anyone) == "".join(batch(name, "w1", "[q#1] 1") for name in "Zab")
    anyone.publish("q", 2)
    anyone.set_time(1009)
    assert reporters(due(anyone, "--peek")) == ["b", "a", "Z"]
    reports = anyone.json_lines("pull", "--due", "--as", "w1", "--json")
    assert [report["subscription"] for report in reports] == ["b", "a", "Z"]


def test_an_interval_holds_back_due_pulls_to_the_second(anyone):
    anyone.set_time(1000)
    anyone.subscribe("--every", "1m", "--limit", 1, name="inbox")
    anyone.publish("q", 1, 2)
    assert ids(due(anyone)) == [1]
    anyone.set_time(1059)
    assert due(anyone) == ""
    anyone.set_time(1060)
    assert ids(due(anyone)) == [2]


def test_a_named_pull_ignores_the_interval_and_starts_it_again(anyone):
    anyone.set_time(1000)
    anyone.subscribe("--every", "1m", "--limit", 1, name="inbox")
    anyone.publish("q", 1, 2)
    due(anyone)
    anyone.set_time(1010)
    assert ids(anyone("pull", "inbox", "--as", "w1")) == [2]
    assert standing(anyone, "inbox", "w1", "next_at") == (1070,)


def test_only_a_delivery_starts_the_interval(anyone):
    anyone.subscribe("--every", "1h", "--filter", ".payload + 0", name="inbox")
    assert due(anyone) == ""
    anyone.publish("q", "bad")
    assert due(anyone) == batch("inbox", "w1", errors=1)
    assert standing(anyone, "inbox", "w1", "next_at") == (0,)


def test_each_subscriber_has_an_interval_of_its_own(anyone):
    anyone.subscribe("--every", "1h", "--share", "one", "--limit", 1, name="inbox")
    anyone("subscribe", "inbox", "--as", "w2")
    anyone.publish("q", 1, 2, 3)
    assert [ids(due(anyone, by=who)) for who in ("w1", "w1", "w2", "w2")] == [[1], [], [2], []]


def test_a_due_pull_commits_all_of_its_subscriptions_or_none(anyone):
    anyone.subscribe(name="a")
    anyone.subscribe("--share", "one", name="b")
    anyone.publish("q", 1)
    assert anyone.shell("tundish pull --due --as w1 >/dev/full").code == 1
    assert reporters(due(anyone)) == ["a", "b"]
    assert due(anyone) == ""
