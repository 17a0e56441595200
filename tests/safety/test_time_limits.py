"""A pull that is short of time commits what it has decided, and guesses at nothing."""

import os
import signal

import pytest
from support import hazards
from support.hazards import (
    ENDLESS,
    busy_for,
    drain,
    item_lines,
    on_payload,
    pull,
    subscribe,
    total,
)
from support.user import counts, finish, wait_until

pytestmark = pytest.mark.real_time

# Long enough for a busy machine to start, and shorter than the 1 s of CPU that an item gets.
DEADLINE = {"GAFF_TIMEOUT_MS": "900"}
LATEST = ("--select", "latest", "--limit", 5)


def pull_in_time(user, *flags):
    """The output of the first pull under the deadline that gets anywhere."""
    for _ in range(30):
        result = user.run("pull", "--due", "--as", "reviewer", *flags, env=DEADLINE)
        if result.code == 0 and total("delivered", result.out) + total("errors", result.out):
            return result.out
    raise AssertionError(result)


def test_a_pull_stops_evaluating_after_two_seconds(user):
    subscribe(user, "--filter", busy_for(0.1))
    user.publish("q", *range(100))
    status = counts(pull(user, "--max-bytes", 9999))
    assert 1 <= status["delivered"] <= 20
    assert (status["more"], status["errors"]) == (1, 0)
    assert user.status("s", "reviewer")["cursor"] == status["delivered"]


@pytest.mark.parametrize("flag", ["--filter", "--template"])
def test_a_slow_expression_works_through_a_backlog_under_a_deadline(user, flag):
    subscribe(user, flag, f'{busy_for(0.02)} | "[q#\\(.id)] \\(.payload)"')
    user.publish("q", *range(1, 51))
    output = drain(user, "--max-bytes", 9999, env=DEADLINE)
    assert counts(output)["more"] == 1
    assert item_lines(output) == [f"[q#{n}] {n}" for n in range(1, 51)]
    assert total("errors", output) == 0


def test_a_slow_filter_that_matches_nothing_still_advances(anyone):
    subscribe(anyone, "--filter", f"{busy_for(0.02)} | .payload == 50")
    anyone.publish("q", *range(1, 51))
    output = drain(anyone, env=DEADLINE)
    assert (item_lines(output), total("errors", output)) == (["[q#50] 50"], 0)


def test_an_item_that_is_cut_short_is_tried_again_and_postponed_only_when_first(user):
    subscribe(user, "--filter", on_payload(2, ENDLESS))
    user.publish("q", 1, 2, 3)
    first = pull_in_time(user)
    assert (item_lines(first), counts(first)["more"], total("errors", first)) == (["[q#1] 1"], 1, 0)
    rest = drain(user, env=DEADLINE)
    assert (item_lines(rest), total("errors", rest)) == (["[q#3] 3"], 1)
    assert user.status("s", "reviewer")["last_error"].startswith("item 2: jq passed the pull's")


def test_an_endless_template_does_not_block_the_queue_under_a_deadline(user):
    subscribe(user, "--template", on_payload(1, ENDLESS, '"fine"'))
    user.publish("q", 1, 2)
    output = drain(user, env=DEADLINE)
    assert (item_lines(output), total("errors", output)) == (["fine"], 1)
    assert user("why", 1).split("\t")[2] == "postponed"


@pytest.mark.parametrize("ignored", ["USR1", "CHLD"])
def test_a_first_item_that_got_little_cpu_is_neither_blamed_nor_let_through(user, ignored):
    subscribe(user, "--filter", ENDLESS)
    user.publish("q", 1)
    command = hazards.ignoring(ignored, "pull", "s", "--as", "reviewer")

    def starve_the_evaluator():
        process = user.start(*command, program="bash")
        evaluator = hazards.busy_evaluator(process, seconds=0.02)
        os.kill(evaluator, signal.SIGSTOP)
        if hazards.cpu_seconds(evaluator) <= 0.03:
            return process
        return user.end_processes()  # Too late, so try again.

    status = counts(finish(wait_until(starve_the_evaluator)).out)
    assert (status["delivered"], status["more"], status["errors"]) == (0, 1, 0)
    assert user.status("s", "reviewer")["cursor"] == 0


def test_latest_out_of_time_delivers_the_matches_that_it_has(user):
    subscribe(user, *LATEST, "--filter", f"if .id == 9 then true else {ENDLESS} end")
    user.publish("q", *range(1, 10))
    output = pull_in_time(user)
    assert (item_lines(output), counts(output)["more"]) == (["[q#9] 9"], 0)
    assert user.status("s", "reviewer")["cursor"] == 9


def test_latest_out_of_time_with_no_match_counts_what_it_did_not_see(user):
    subscribe(user, *LATEST, "--filter", f"if .id == 9 then false else {ENDLESS} end")
    user.publish("q", *range(1, 10))
    status = counts(pull_in_time(user))
    assert (status["delivered"], status["more"], status["errors"]) == (0, 0, 8)
    assert user.status("s", "reviewer")["cursor"] == 9


def test_a_subscription_that_uses_all_the_time_does_not_starve_the_others(user):
    subscribe(user, "--filter", ENDLESS, name="a")
    subscribe(user, "--filter", "true", name="b", queue="other")
    subscribe(user, "--template", ".id", name="c", queue="other")
    user.publish("q", *range(100))
    user.publish("other", "news")
    output = ""
    while total("delivered", output) < 2:
        output += pull_in_time(user)
    assert sorted(item_lines(output)) == ["101", '[other#101] "news"']
    assert user.status("a", "reviewer")["unread"] > 90
    assert [user.status(name, "reviewer")["last_error"] for name in "bc"] == [None, None]


def test_rules_that_never_compile_in_time_do_not_starve_the_others(user):
    subscribe(user, name="a")
    subscribe(user, "--filter", "true", name="b")
    slow_to_compile = " or ".join(['"x" * 1e7 == ""'] * 2000)
    hazards.sql(
        user.database, "UPDATE subscriptions SET filter_jq = ? WHERE name = 'a'", slow_to_compile
    )
    user.publish("q", 1)
    pulls = (user.run("pull", "--due", "--as", "reviewer", env=DEADLINE) for _ in range(8))
    assert any(item_lines(result.out) == ["[q#1] 1"] for result in pulls)
    assert user.status("a", "reviewer")["cursor"] == 0


def test_output_that_is_slow_to_make_safe_does_not_block_the_queue(user):
    subscribe(user, "--consume", "on-ack", "--template", '"[\\n" * .payload')
    user.publish("q", 3_000_000)
    pulls = (user.run("pull", "s", "--as", "reviewer", env=DEADLINE) for _ in range(8))
    assert any(result.code == 0 and total("delivered", result.out) == 1 for result in pulls)


def test_the_deadline_counts_from_the_start_of_the_process(user):
    subscribe(user)
    user.publish("q", 1)
    shim = "sleep 1; exec tundish pull s --as reviewer"
    assert "deadline of 900 ms" in user.fails(1, "-c", shim, program="sh", env=DEADLINE)
    assert item_lines(pull(user)) == ["[q#1] 1"]


def test_a_deadline_that_has_passed_already_consumes_nothing(anyone):
    subscribe(anyone, "--filter", "true")
    anyone.publish("q", 1)
    result = anyone.run("pull", "s", "--as", "reviewer", env={"GAFF_TIMEOUT_MS": "0"})
    assert (result.code, result.out) == (1, "")
    assert hazards.missed_deadline(result.err)
    assert item_lines(pull(anyone)) == ["[q#1] 1"]


def test_a_hook_that_is_stopped_inside_its_filter_keeps_nobody_waiting(anyone):
    subscribe(anyone, "--filter", on_payload(1, ENDLESS))
    anyone.publish("q", 1)
    stopped = anyone.start("pull", "s", "--as", "reviewer")
    evaluator = hazards.busy_evaluator(stopped, seconds=0.02)
    for pid in (stopped.pid, evaluator):
        os.kill(pid, signal.SIGSTOP)
    anyone.publish("q", 2)
    anyone("seek", "s", 2, "--as", "reviewer")
    assert item_lines(pull(anyone)) == ["[q#2] 2"]
    for pid in (stopped.pid, evaluator):
        os.kill(pid, signal.SIGCONT)
    assert finish(stopped).out == ""


def test_a_plain_filter_reads_a_payload_near_the_limit(user):
    subscribe(user, "--filter", ".payload.ok == false")
    user.publish("q", {"rows": [{"n": 1, "text": "x" * 40}] * 260_000, "ok": False})
    assert counts(pull(user))["delivered"] == 1
