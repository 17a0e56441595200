"""`delete`, `purge` and `check`."""

import sqlite3
from contextlib import closing

from support.printed import LEASED, batch, ids, listed


def test_delete_names_the_subscribers_that_stand_in_its_way(anyone):
    anyone("subscribe", "inbox", "--as", "w1", "--queue", "q")
    anyone("subscribe", "inbox", "--as", "w2")
    refusal = anyone.fails(2, "delete", "inbox")
    assert "w1, w2" in refusal and "--force" in refusal
    for subscriber in ("w1", "w2"):
        anyone("unsubscribe", "inbox", "--as", subscriber)
    assert anyone("delete", "inbox") == "deleted inbox\n"
    assert anyone.fails(2, "delete", "inbox", "--force") == "no subscription named inbox"


def test_a_deleted_subscription_leaves_its_items_and_nothing_else(anyone):
    create = ("subscribe", "work", "--as", "w1", "--queue", "q", *LEASED)
    anyone(*create)
    anyone.publish("q", 1, 2)
    anyone("pull", "work", "--as", "w1")
    anyone("ack", 1, "--as", "w1")
    assert anyone("delete", "work", "--force") == "deleted work\n"
    assert (anyone("status"), anyone("leases")) == ("", "")
    assert listed(anyone, "q", "id", "--unacked") == [1, 2]
    assert anyone(*create).startswith("created work\nbound w1 to work\n")
    assert ids(anyone("pull", "work", "--as", "w1")) == [1, 2]


def test_purge_removes_items_as_max_age_would(anyone):
    anyone.set_time(1000)
    anyone("subscribe", "inbox", "--as=w1", "--queue=q", "--select=latest", "--limit=1")
    anyone.publish("q", 1, 2)
    anyone.publish("other", 3)
    anyone.set_time(1001)
    anyone.publish("q", 4)
    anyone.set_time(1061)
    assert anyone("purge", "q", "--older-than", "1m") == "purged 2 from q\n"
    assert anyone("pull", "inbox", "--as", "w1") == batch("inbox", "w1", "[q#4] 4", dropped=2)
    assert anyone("purge", "q") == "purged 1 from q\n"
    assert anyone("purge", "q") == "purged 0 from q\n"
    assert anyone("list") == "other\t1\n"


def test_check_passes_a_sound_inbox(anyone):
    assert anyone("check") == "ok\n"
    anyone("subscribe", "inbox", "--as=w1", "--queue=q", "--filter=.key", "--template=.id")
    assert anyone("check") == "ok\n"


def test_check_names_each_subscription_whose_expression_no_longer_compiles(user):
    for name in ("first", "second"):
        user("subscribe", name, "--as", "w1", "--queue", "q", "--filter", ".key")
    with closing(sqlite3.connect(user.database)) as database, database:
        database.execute("UPDATE subscriptions SET filter_jq = '.key |'")
    done = user.run("check")
    assert (done.code, done.out) == (2, "")
    first, second = done.err.splitlines()
    assert first.startswith("tundish: ") and "first" in first and "does not compile" in first
    assert "second" in second
