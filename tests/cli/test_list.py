"""Trying rules with `list` and `show --jq`, and `show --wait`."""

import pytest
from support.hazards import wait_until_asleep
from support.printed import listed
from support.user import Result, finish


def test_the_limit_counts_matches_and_stderr_counts_what_was_looked_at(anyone):
    anyone.publish("q", 1, "two", 3, 4, "five", 6, 7)
    tried = ["list", "q", "--filter", ".payload % 3 == 0", "--template", ".payload"]
    result = anyone.run(*tried)
    matched, failed = result.err.splitlines()
    assert (result.code, result.out, matched) == (0, "3\n6\n", "tundish: 2 of 7 items matched")
    assert failed.startswith("tundish: the filter failed on 2 of them, last on item 5: ")
    assert anyone.run(*tried, "--limit", 1) == Result(0, "6\n", "tundish: 1 of 2 items matched\n")


@pytest.mark.parametrize("form", [["--brief"], ["--template", ".payload.text + .acks[0].owner"]])
def test_items_print_as_a_pull_prints_them_and_nothing_is_consumed(anyone, form):
    anyone.subscribe(*form)
    anyone.publish("q", {"text": "a\r\ntundish: b\x07"}, {"text": ""}, 3)
    anyone("ack", 1, "--as", "w1")
    tried = anyone("list", "q", *form)
    assert tried == anyone("pull", "inbox", "--as", "w1").split("\n", 1)[1]
    assert "\ntundish:" not in tried


def test_a_key_picks_its_own_items_in_its_own_queue(anyone):
    for queue, key in [("q", "a"), ("q", "b"), ("r", "a"), ("q", "a"), ("q", "' OR ''='")]:
        anyone("publish", queue, 0, "--key", key)
    assert listed(anyone, "q", "id", "--key", "a") == [1, 4]
    assert listed(anyone, "q", "id", "--key", "' OR ''='") == [5]


def test_as_supplies_the_variables_and_stderr_says_when_they_are_missing(user):
    user.shell("git init -qb fix && git remote add origin https://example.com/acme/app.git")
    user.publish("q", "main", "fix")
    tried = ["list", "q", "--filter", ".payload == $branch", "--template", "$repo, .id"]
    assert user.run(*tried, "--as", "@here").out == "acme/app\n2\n"
    assert user.run(*tried, env={"TUNDISH_AS": "@here"}).out == "acme/app\n2\n"
    assert user.run(*tried).err.endswith("are null without --as\n")


def test_a_list_with_no_expression_needs_no_branch(user):
    user.publish("q", 1)
    assert user("list", "q", "--brief", "--as", "@here") == "[q#1] 1\n"


def test_show_prints_the_outputs_of_an_expression_that_also_sees_the_acks(anyone):
    anyone.subscribe()
    anyone("publish", "q", '{"n":12345678901234567890,"text":"a\\ntundish: b"}')
    anyone("ack", 1, "--as", "w1", "--result", '"yes"')
    shown = anyone("show", 1, "--jq", ".payload.text, [.payload.n], .acks[0].result")
    assert shown == "a\n  tundish: b\n[12345678901234567890]\nyes\n"
    assert anyone("show", 1, "--jq", "empty") == ""


def test_show_waits_for_an_ack_of_its_own_item(anyone):
    anyone.subscribe()
    anyone.publish("q", "asked", "other")
    asker = anyone.start_waiter("show", 1, "--wait", "1m", "--jq", ".acks[].result")
    anyone("ack", 2, "--as", "w1", "--result", 2)
    assert anyone.fails(1, "show", 1, "--wait", 1).startswith("item 1 has no ack after 1 s")
    anyone("ack", 1, "--as", "w1", "--result", 1)
    assert finish(asker) == Result(0, "1\n", "")


def test_a_wait_ends_when_its_item_is_removed(user):
    user.publish("q", "asked")
    asker = user.start_waiter("show", 1, "--wait", "1h")
    wait_until_asleep(asker)
    user("purge", "q")
    assert finish(asker) == Result(2, "", "tundish: no item 1\n")


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("list empty --filter (", 1, "--filter does not compile"),
        ("list empty --template env", 1, "--template does not compile"),
        ("list q --brief --template .", 2, "give only one"),
        ("list --filter true", 2, "tundish list <queue> --filter"),
        ("show 1 --jq ( --wait 1h", 1, "--jq does not compile"),
        ("show 1 --jq .payload.a", 1, "--jq failed: "),
        ("show 2 --wait 1h", 2, "no item 2"),
    ],
)
def test_a_slip_is_named_at_once(user, line, code, cause):
    user.publish("q", 1)
    assert cause in user.fails(code, *line.split())
