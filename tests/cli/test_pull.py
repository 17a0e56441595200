"""A named pull: who gets which items."""

import json

from support.printed import LEASED, batch, ids, listed, standing


def join(user):
    user("subscribe", "inbox", "--as", "w2")


def pull(user, *flags, by="w1", **options):
    return user("pull", "inbox", "--as", by, *flags, **options)


def test_by_default_every_subscriber_gets_each_item_once(anyone):
    anyone.subscribe()
    join(anyone)
    anyone("publish", "q", '{"a": 1}')
    anyone("publish", "other", "0")
    anyone("publish", "q", '"b"', "--key", "k")
    for who in ("w1", "w2"):
        assert pull(anyone, by=who) == batch("inbox", who, '[q#1] {"a":1}', '[q#3] k "b"')
    assert pull(anyone) == ""
    assert listed(anyone, "q", "id", "--unacked") == [1, 3]


def test_on_ack_counts_earlier_unacked_items_but_only_beside_new_ones(anyone):
    anyone.subscribe("--consume", "on-ack", "--filter", ".payload > 0")
    join(anyone)
    anyone.publish("q", 1, 0, 3)
    assert pull(anyone) == batch("inbox", "w1", "[q#1] 1", "[q#3] 3")
    assert pull(anyone) == ""
    anyone("ack", 1, "--as", "w2")
    anyone.publish("q", 4)
    assert pull(anyone) == batch("inbox", "w1", "[q#4] 4", unacked=1)
    assert pull(anyone, by="w2") == batch("inbox", "w2", "[q#1] 1", "[q#3] 3", "[q#4] 4")


def test_share_one_on_read_gives_an_item_to_one_subscriber_and_acks_it(anyone):
    anyone.set_time(1000)
    anyone.subscribe("--share", "one", "--limit", 1)
    join(anyone)
    anyone.publish("q", 1, 2)
    assert pull(anyone, by="w2") == batch("inbox", "w2", "[q#1] 1", more=1)
    assert pull(anyone) == batch("inbox", "w1", "[q#2] 2")
    assert pull(anyone, by="w2") == ""
    assert listed(anyone, "q", "acks") == [
        [{"subscription": "inbox", "owner": owner, "at": 1000}] for owner in ("w2", "w1")
    ]


def test_a_pull_needs_a_subscription_and_a_binding(anyone):
    assert anyone.fails(2, "pull", "inbox", "--as", "w1") == "no subscription named inbox"
    anyone.subscribe()
    assert "tundish subscribe inbox --as w2" in anyone.fails(2, "pull", "inbox", "--as", "w2")


def test_only_false_null_and_no_output_fail_a_filter(user):
    user.subscribe("--filter", ".payload[]")
    user.publish("q", [False], [None], [], [0], [""], [[]], [{}], [False, None, True])
    assert ids(pull(user)) == [4, 5, 6, 7, 8]


def test_an_error_counts_only_before_the_first_truthy_output(user):
    user.subscribe("--filter", '.payload, error("too late")')
    user.publish("q", True, False)
    assert pull(user) == batch("inbox", "w1", "[q#1] true", errors=1)


def test_a_filter_error_is_reported_once_and_its_text_stays(anyone):
    anyone.subscribe("--filter", "error(.payload)")
    anyone.publish("q", "earlier", 'say\t"é"')
    assert pull(anyone) == batch("inbox", "w1", errors=2)
    assert pull(anyone) == ""
    *_, errors, _, last_error = anyone("status").split("\t")
    assert errors == "errors=0"
    assert json.loads(last_error.removeprefix("last_error=")).endswith('say\t"é"')


def test_looking_ahead_for_more_moves_nothing_so_each_error_counts_once(anyone):
    anyone.subscribe("--filter", ".payload + 0 > 0", "--limit", 1)
    anyone.publish("q", 1, "bad", 3, "bad", 0)
    assert pull(anyone) == batch("inbox", "w1", "[q#1] 1", more=1)
    assert standing(anyone, "inbox", "w1", "cursor", "errors") == (1, 0)
    assert pull(anyone) == batch("inbox", "w1", "[q#3] 3", errors=2)
    assert standing(anyone, "inbox", "w1", "cursor", "errors") == (5, 0)


def test_a_pull_scans_1000_items_and_says_if_more_lie_beyond(anyone):
    anyone.subscribe("--filter", ".payload")
    anyone.publish("q", *[False] * 1999, True)
    assert pull(anyone) == batch("inbox", "w1", more=1)
    assert standing(anyone, "inbox", "w1", "cursor", "unread") == (1000, 1000)
    assert pull(anyone) == batch("inbox", "w1", "[q#2000] true")


def test_latest_prints_the_newest_matches_oldest_first_and_skips_the_rest(anyone):
    anyone.subscribe("--select", "latest", "--limit", 2, "--filter", ".payload + 0 > 0")
    anyone.publish("q", "never looked at", 2, 3, "bad", 5, 0)
    assert pull(anyone) == batch("inbox", "w1", "[q#3] 3", "[q#5] 5", errors=1)
    assert standing(anyone, "inbox", "w1", "cursor", "unread") == (6, 0)


def test_latest_looks_no_further_back_than_1000_items(anyone):
    anyone.subscribe("--select", "latest", "--limit", 5, "--filter", ".payload")
    anyone.publish("q", True, True, *[False] * 999)
    assert pull(anyone) == batch("inbox", "w1", "[q#2] true")
    anyone.publish("q", True, *[False] * 1000)
    assert pull(anyone) == ""
    assert standing(anyone, "inbox", "w1", "unread") == (0,)


def test_a_peek_prints_what_a_pull_would_and_changes_nothing(anyone):
    anyone.subscribe(*LEASED, "--every", "1h", "--filter", ".payload + 0")
    anyone.publish("q", "bad", 2)
    before = anyone("status")
    expected = batch("inbox", "w1", "[q#2] 2", errors=1, lease=600)
    assert pull(anyone, "--peek") == anyone("pull", "--due", "--as", "w1", "--peek") == expected
    assert (anyone("status"), anyone("leases")) == (before, "")
    assert pull(anyone) == expected


def test_json_prints_whole_items_without_template_or_cut(anyone):
    anyone.set_time(1000)
    anyone.subscribe(*LEASED, "--limit", 1, "--template", '"unused"')
    payload = f'[1.0,"{"é" * 2000}"]'
    anyone("publish", "q", "--each", "--key", "k", stdin=payload + " 2")
    assert pull(anyone, "--json") == (
        '{"subscription":"inbox","subscriber":"w1","delivered":1,"more":true,"unacked":0,'
        '"parked":0,"errors":0,"dropped":0,"lease":600,'
        f'"items":[{{"id":1,"queue":"q","key":"k","payload":{payload},"created_at":1000}}]}}\n'
    )
    anyone("purge", "q")
    report = json.loads(pull(anyone, "--json"))
    assert (report["more"], report["dropped"], report["items"]) == (False, 2, [])
    assert pull(anyone, "--json") == ""


def test_a_json_batch_stops_once_it_passes_16_mib(user):
    user.subscribe()
    user.publish("q", *["x" * 9_000_000] * 2, "next")
    report = json.loads(pull(user, "--json"))
    assert (report["delivered"], report["more"]) == (2, True)
    assert ids(pull(user)) == [3]
