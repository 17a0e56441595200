"""`show`, `list` and `status`, and trying rules with them."""

import pytest
from support.hazards import wait_until_asleep
from support.printed import listed
from support.user import Result, finish

SHOWN = """\
{
  "id": 1,
  "queue": "q",
  "key": "é",
  "payload": {
    "n": [
      1.0,
      1e3
    ],
    "empty": {}
  },
  "created_at": 1000
}
"""


def test_a_new_inbox_has_nothing_to_list(anyone):
    for line in ("list", "list q", "status", "status --json", "leases"):
        assert anyone(*line.split()) == ""
    assert anyone.fails(2, "show", 1) == "no item 1"


def test_show_indents_by_two_and_keeps_the_spelling_of_numbers(anyone):
    anyone.set_time(1000)
    anyone("publish", "q", '{"n":[1.0,1e3],"empty":{}}', "--key", "é")
    assert anyone("show", 1) == SHOWN


def test_acks_come_last_and_by_subscription(anyone):
    anyone.set_time(1000)
    anyone.publish("q", 1)
    for name, subscriber in [("a", "w1"), ("B", "w2")]:
        anyone("subscribe", name, "--as", subscriber, "--queue", "q")
        anyone("ack", 1, "--as", subscriber)
    item = (
        '{"id":1,"queue":"q","key":null,"payload":1,"created_at":1000,"acks":['
        '{"subscription":"B","owner":"w2","at":1000},{"subscription":"a","owner":"w1","at":1000}]}'
    )
    assert anyone("list", "q") == item + "\n"
    assert "".join(anyone("show", 1).split()) == item


def test_list_takes_the_newest_items_and_prints_them_oldest_first(anyone):
    everything = anyone.publish("q", *range(60))
    for flags, expected in [
        ([], everything[-50:]),
        (["--limit", 2], [59, 60]),
        (["--limit", 0], []),
        (["--limit=-1"], everything),
    ]:
        assert [item["id"] for item in anyone.json_lines("list", "q", *flags)] == expected
    assert anyone("list", "--limit", 0, "--unacked") == "q\t60\n"


def test_unacked_means_in_any_subscription_unless_one_is_named(anyone):
    anyone.publish("q", 1, 2, 3)
    for name, item_id in [("a", 2), ("b", 3)]:
        anyone("subscribe", name, "--as", "w1", "--queue", "q")
        anyone("ack", item_id, "--as", "w1", "--subscription", name)
    assert listed(anyone, "q", "id", "--unacked") == [1]
    assert listed(anyone, "q", "id", "--unacked", "--subscription", "a") == [1, 3]
    assert anyone.json_lines("list", "q", "--unacked", "--limit", 1)[0]["id"] == 1
    assert anyone.status("a", "w1")["cursor"] == 0


def test_status_has_a_line_for_each_binding_in_order(anyone):
    anyone.set_time(1000)
    anyone("subscribe", "inbox", "--as=w2", "--queue=q", "--every=2", "--filter=.payload")
    anyone("subscribe", "inbox", "--as=w1")
    anyone("subscribe", "Zone", "--as=w3", "--queue=r")
    anyone.publish("q", True, False)
    anyone("pull", "inbox", "--as", "w2")
    rest = "\tdropped=0\terrors=0\tparked=0\tlast_error=\n"
    assert anyone("status") == (
        f"Zone\tw3\tqueue=r\tcursor=0\tunread=0\tnext_at=0{rest}"
        f"inbox\tw1\tqueue=q\tcursor=0\tunread=2\tnext_at=0{rest}"
        f"inbox\tw2\tqueue=q\tcursor=2\tunread=0\tnext_at=1002{rest}"
    )
    assert anyone("status", "--json").splitlines()[2] == (
        '{"subscription":"inbox","subscriber":"w2","queue":"q","cursor":2,"unread":0,'
        '"next_at":1002,"dropped":0,"errors":0,"parked":0,"last_error":null}'
    )


def test_the_limit_counts_matches_and_stderr_counts_what_was_looked_at(anyone):
    anyone.publish("q", 1, "two", 3, 4, "five", 6, 7)
    tried = ["list", "q", "--filter", ".payload % 3 == 0", "--template", ".payload"]
    result = anyone.run(*tried)
    matched, failed = result.err.splitlines()
    assert (result.code, result.out, matched) == (0, "3\n6\n", "tundish: 2 of 7 items matched")
    assert failed.startswith("tundish: the filter failed on 2 of them, last on item 5: ")
    assert anyone.run(*tried, "--limit", 1) == Result(0, "6\n", "tundish: 1 of 2 items matched\n")


@pytest.mark.parametrize("form", [["--brief"], ["--template", ".payload.text"]])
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


def test_lists_expressions_see_the_item_as_list_prints_it(anyone):
    anyone.subscribe()
    anyone.publish("q", 1, 2, 3)
    anyone("ack", 1, 3, "--as", "w1", "--result", '"done"')
    listed = anyone.run("list", "q", "--filter", ".acks", "--template", ".acks[0].result")
    assert listed.out == "done\ndone\n"
