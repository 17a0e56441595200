"""Making, joining, changing and leaving a subscription."""

import pytest
from support.printed import LEASED, batch, ids, lease_line, listed, standing

DEFAULTS = (
    'rules: {"queue":"q","select":"since_last_read","consume":"on_read","share":"all",'
    '"lease":600,"max_attempts":3,"start":"all"}\n'
)


def pull(user, subscriber):
    return user("pull", "inbox", "--as", subscriber)


def test_subscribe_says_only_what_it_did(anyone):
    created = anyone.subscribe()
    assert created == "created inbox\nbound w1 to inbox\n" + DEFAULTS
    assert anyone.subscribe(queue=None) == DEFAULTS
    assert anyone.subscribe(to="w2", queue=None) == "bound w2 to inbox\n" + DEFAULTS
    assert anyone.subscribe() == "replaced the rules of inbox\n" + DEFAULTS
    assert anyone.subscribe(to="w3", queue="r") == (
        "moved inbox from q; its positions, acks, and leases were reset\n"
        "bound w3 to inbox\n" + DEFAULTS.replace('"q"', '"r"')
    )


def test_every_rule_is_stored_and_a_replacement_starts_from_the_defaults(anyone):
    flags = ["--max-held=4", "--start=new", "--max-attempts=5", "--lease=2h", '--template="é"']
    anyone.subscribe(
        *flags, "--every=1d", *LEASED, "--limit=2", "--filter=.id", "--queue=q", queue=None
    )
    assert anyone.subscribe(queue=None) == (
        'rules: {"queue":"q","filter":".id","select":"since_last_read","limit":2,'
        '"consume":"on_ack","share":"one","every":86400,"template":"\\"é\\"","lease":7200,'
        '"max_attempts":5,"start":"new","max_held":4}\n'
    )
    anyone.subscribe()
    assert anyone.subscribe(queue=None) == DEFAULTS


def test_the_largest_rules_can_be_used(anyone):
    most = 2**63 - 1
    counts = [f"--{flag}={most}" for flag in ("limit", "max-attempts", "max-held")]
    anyone.subscribe(
        "--queue=q", *LEASED, *counts, f"--lease={2**62}", f"--every={2**62}", queue=None
    )
    anyone.publish("q", 1)
    delivered = anyone("pull", "inbox", "--as", "w1", "--max-bytes", most)
    assert delivered == batch("inbox", "w1", "[q#1] 1", lease=2**62)
    assert anyone.fails(2, "show", most) == f"no item {most}"


@pytest.mark.parametrize(
    "expression",
    [
        *(".payload |", "1) , (2", "nonesuch", "env", "$ENV.HOME", '"\\(env.HOME)"', "input"),
        *("[inputs]", "halt", "halt_error(1)", 'import "a" as a; .', 'include "a"; .'),
    ],
)
def test_an_expression_that_does_not_compile_exits_1(user, expression):
    for flag in ("--filter", "--template"):
        message = user.fails(1, "subscribe", "inbox", "--as=w1", "--queue=q", flag, expression)
        assert message.startswith(f"{flag} does not compile: ")


def test_the_forbidden_words_are_fine_as_fields_strings_and_comments(user):
    expression = '.payload | .env == "input" and ({halt: 1, import: 2} | .halt == 1) # $ENV'
    user.subscribe("--filter", expression)
    user.publish("q", {"env": "prod"}, {"env": "input"})
    assert ids(pull(user, "w1")) == [2]


def test_a_refused_subscribe_changes_nothing(anyone):
    anyone.subscribe()
    before = anyone("status")
    anyone.fails(1, "subscribe", "inbox", "--as", "w2", "--queue", "r", "--filter", "(")
    anyone.fails(2, "subscribe", "inbox", "--as", "w2", "--queue", "r", "--limit", "0")
    assert anyone.fails(2, "subscribe", "other", "--as", "w2") == "no subscription named other"
    assert anyone("status") == before
    assert anyone.subscribe(queue=None) == DEFAULTS


def test_start_new_applies_to_each_new_subscriber_under_share_all(anyone):
    anyone.publish("q", "old")
    anyone.subscribe("--start", "new")
    anyone.publish("q", "between")
    anyone.subscribe(to="w2", queue=None)
    anyone.subscribe(queue=None)
    anyone.publish("q", "new")
    assert (ids(pull(anyone, "w1")), ids(pull(anyone, "w2"))) == ([2, 3], [3])


def test_start_new_applies_once_under_share_one(anyone):
    anyone.publish("q", "old")
    anyone.subscribe("--start", "new", "--share", "one")
    anyone.publish("q", "between")
    anyone.subscribe(to="w2", queue=None)
    assert ids(pull(anyone, "w2")) == [2]


@pytest.mark.parametrize("share", ["all", "one"])
def test_a_new_filter_does_not_go_back(anyone, share):
    anyone.subscribe("--share", share, "--filter", ".payload")
    anyone.publish("q", False)
    assert pull(anyone, "w1") == ""
    anyone.subscribe("--share", share)
    anyone.publish("q", False)
    assert ids(pull(anyone, "w1")) == [2]


def test_from_share_one_to_all_everyone_takes_the_position_and_leases_go(anyone):
    anyone.subscribe(*LEASED, "--limit", 1)
    anyone.subscribe(to="w2", queue=None)
    anyone.publish("q", "a", "b")
    pull(anyone, "w1")
    anyone.subscribe()
    assert anyone("leases") == ""
    assert (ids(pull(anyone, "w1")), ids(pull(anyone, "w2"))) == ([2], [2])


def test_from_share_all_to_one_the_lowest_position_is_taken(anyone):
    anyone.subscribe()
    anyone.subscribe(to="w2", queue=None)
    anyone.publish("q", "a")
    pull(anyone, "w2")
    anyone.publish("q", "b")
    pull(anyone, "w1")
    anyone.subscribe("--share", "one", to="w3")
    assert ids(pull(anyone, "w1")) == [2]


def test_counts_not_yet_reported_survive_a_change_of_share(anyone):
    anyone.subscribe()
    anyone.publish("q", "a", "b")
    anyone("purge", "q")
    anyone.subscribe("--share", "one")
    assert standing(anyone, "inbox", "w1", "dropped") == (2,)
    anyone.subscribe()
    assert pull(anyone, "w1") == batch("inbox", "w1", dropped=2)


def test_a_move_resets_all_but_the_time_of_the_next_pull(anyone):
    anyone.set_time(1000)
    anyone.subscribe("--queue=q", *LEASED, "--every=1m", "--filter=.payload + 0", queue=None)
    anyone.publish("r", "old")
    anyone.publish("q", 1, 2, "not a number")
    pull(anyone, "w1")
    anyone("ack", 2, "--as", "w1")
    assert anyone("leases") == lease_line("inbox", 3, "held", "w1", 1, 1600)
    anyone.subscribe("--queue=r", *LEASED, "--every=1m", "--start=new", queue=None)
    assert anyone("status") == (
        "inbox\tw1\tqueue=r\tcursor=1\tunread=0\tnext_at=1060\t"
        "dropped=0\terrors=0\tparked=0\tlast_error=\n"
    )
    assert anyone("leases") == ""
    assert listed(anyone, "q", "id", "--unacked") == [2, 3, 4]


@pytest.mark.parametrize(("share", "again"), [("all", [1]), ("one", [])])
def test_unsubscribe_removes_the_subscriber_and_leaves_the_subscription(anyone, share, again):
    anyone.subscribe("--share", share)
    anyone.publish("q", 1)
    pull(anyone, "w1")
    leave = ("unsubscribe", "inbox", "--as", "w1")
    assert anyone(*leave) == "unbound w1 from inbox; its read position was removed\n"
    assert "tundish subscribe inbox --as w1" in anyone.fails(2, *leave)
    assert anyone.subscribe(queue=None).startswith("bound w1 to inbox\n")
    assert ids(pull(anyone, "w1")) == again
