"""An expression that loops, hoards or crashes costs one item, and nothing else."""

import os
import re
import signal

import pytest
from support import hazards
from support.hazards import ENDLESS, HOG, drain, item_lines, on_payload, pull, subscribe, total
from support.user import finish

OUT_OF_CPU = "jq passed its limit of 1 s of CPU"
OUT_OF_MEMORY = "jq passed its limit of 1 GiB of memory"
runaways = pytest.mark.parametrize(
    ("runaway", "cause"), [(ENDLESS, OUT_OF_CPU), (HOG, OUT_OF_MEMORY)], ids=["loop", "hog"]
)


@runaways
def test_a_runaway_filter_is_an_error_for_that_item_alone(user, runaway, cause):
    subscribe(user, "--filter", on_payload(2, runaway))
    user.publish("q", 1, 2, 3)
    output = pull(user, env=user.timeless)
    assert item_lines(output) == ["[q#1] 1", "[q#3] 3"]
    assert total("errors", output) == 1
    assert re.fullmatch(f"item 2: {cause}", user.status("s", "reviewer")["last_error"])


@runaways
def test_a_runaway_template_still_delivers_its_item(user, runaway, cause):
    subscribe(user, "--template", on_payload(2, runaway, '"fine"'))
    user.publish("q", 1, 2, 3)
    output = pull(user, env=user.timeless)
    first, second, third = item_lines(output)
    assert (first, third, total("errors", output)) == ("fine", "fine", 0)
    assert re.fullmatch(rf"\[q#2\] 2 \(template error: item 2: {cause}\)", second)


@pytest.mark.parametrize(
    ("flag", "runaway", "limit"),
    [("--jq", ENDLESS, "1 s of CPU"), ("--key-from", HOG, "1 GiB of memory")],
)
def test_a_runaway_in_a_stream_keeps_what_came_before(user, flag, runaway, limit):
    expression = f"if . == 2 then {runaway} else . end"
    result = user.run("publish", "q", "--each", flag, expression, stdin="1\n2\n3\n")
    assert (result.code, result.out) == (1, "1\n")
    assert result.err == (
        f"tundish: {flag} failed on the input at line 2: jq passed its limit of {limit}\n"
    )
    assert user("list") == "q\t1\n"


def test_each_item_has_a_second_of_its_own(user):
    result = user("publish", "q", "--each", "--jq", hazards.busy_for(0.4), stdin="1 2 3 4")
    assert result == "1\n2\n3\n4\n"


def test_the_memory_limit_leaves_room_for_a_large_value(user):
    assert user("publish", "q", "--jq", "type[:1] * 50000000 | length", "1") == "1\n"
    assert user.json_lines("list", "q")[0]["payload"] == 50_000_000


def test_a_crash_is_an_error_for_the_item_in_hand_and_leaves_no_core(anyone):
    subscribe(anyone, "--filter", on_payload(1, ENDLESS))
    anyone.publish("q", 1, 2)
    script = 'ulimit -c "$(ulimit -Hc)"; exec tundish pull s --as reviewer'
    process = anyone.start("-c", script, program="bash")
    os.kill(hazards.busy_evaluator(process), signal.SIGSEGV)
    output = finish(process).out + drain(anyone)
    assert (item_lines(output), total("errors", output)) == (["[q#2] 2"], 1)
    assert anyone.status("s", "reviewer")["last_error"].startswith("item 1: jq crashed (signal 11)")
    assert list(anyone.work.iterdir()) == []


def test_the_limit_is_named_even_if_the_caller_ignores_sigchld(user):
    command = hazards.ignoring("CHLD", "publish", "q", "--jq", HOG, "1")
    assert user.fails(1, *command, program="bash").endswith(OUT_OF_MEMORY)


def test_latest_looks_past_a_runaway(user):
    subscribe(user, "--select", "latest", "--limit", 2, "--filter", on_payload(3, HOG))
    user.publish("q", 0, 1, 2, 3)
    output = pull(user)
    assert (item_lines(output), total("errors", output)) == (["[q#2] 1", "[q#3] 2"], 1)


def test_a_runaway_filter_leases_nothing(user):
    subscribe(user, "--share", "one", "--consume", "on-ack", "--filter", on_payload(1, HOG))
    user.publish("q", 1, 2)
    assert item_lines(drain(user)) == ["[q#2] 2"]
    assert [lease["id"] for lease in user.json_lines("leases", "--json")] == [2]


@pytest.mark.parametrize("flag", ["--filter", "--template"])
def test_an_expression_that_exhausts_the_compiler_is_refused(user, flag):
    message = user.fails(1, "subscribe", "s", "--as", "w1", "--queue", "q", flag, '"x" * 2e9')
    assert message == f"{flag} does not compile: {OUT_OF_MEMORY}"
    assert user("status") == ""


def test_subscribe_and_check_compile_an_expression_without_running_it(user):
    subscribe(user, "--filter", ENDLESS, "--template", HOG)
    user.publish("q", 1)
    assert user("check") == "ok\n"


def test_check_goes_on_after_rules_that_exhaust_the_compiler(user):
    for name, stored in {"a": '"x" * 2e9', "b": ".payload", "c": "nonsense"}.items():
        subscribe(user, name=name)
        update = "UPDATE subscriptions SET filter_jq = ? WHERE name = ?"
        hazards.sql(user.database, update, stored, name)
    result = user.run("check")
    first, second = result.err.splitlines()
    assert (result.code, result.out) == (2, "")
    assert first == f"tundish: subscription a: --filter does not compile: {OUT_OF_MEMORY}"
    assert second.startswith("tundish: subscription c: --filter does not compile: nonsense/0")


def test_errors_inside_jq_do_not_disturb_later_items(user):
    subscribe(user, "--filter", '.payload as $pattern | "a" | test($pattern)')
    user.publish("q", "(", "a", None, "a", "[", "a")
    output = drain(user)
    assert item_lines(output) == ['[q#2] "a"', '[q#4] "a"', '[q#6] "a"']
    assert total("errors", output) == 3


def test_very_deep_output_is_an_error_and_no_crash(user):
    deep = "reduce range(20000) as $_ (.; [.])"
    assert user.fails(1, "publish", "q", "--jq", deep, "1").startswith("--jq failed on the input")
    assert user("list") == ""


def test_a_filter_and_a_template_keep_out_of_each_others_way(user):
    """They share a program. Together, these would pass jq's limit on one function."""
    bulk = "[" + ",".join(["(. and .)"] * 2000) + "] as $bulk | "
    subscribe(
        user,
        *("--filter", f"def f: .payload > 1; {bulk} f # a comment \\"),
        *("--template", f'def f: "own"; def _test: f; {bulk} _test, ($bulk | length) # another'),
    )
    user.publish("q", 1, 2)
    assert item_lines(drain(user)) == ["own", "2000"]
