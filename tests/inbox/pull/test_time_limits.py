"""A pull that is short of time commits what it has decided, and guesses at nothing."""

import itertools
import os
import signal

import pytest
from support import hazards
from support.clocked import ClockedInbox
from support.hazards import ENDLESS, item_lines, on_payload, pull, subscribe, total
from support.printed import ids
from support.pulls import ids_in, publish, verdict
from support.stopwatches import Stopwatch, short_of_time
from support.user import counts, finish, wait_until

from tundish.deadline import Deadline
from tundish.evaluator.guard import Evaluator

# Long enough for a busy machine to start, and shorter than the 1 s of CPU that an item gets.
DEADLINE = {"GAFF_TIMEOUT_MS": "900"}
LATEST = {"select": "latest", "limit": 5}


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path) as opened:
        yield opened


@pytest.fixture
def slow_jq(monkeypatch):
    """A stopwatch on which each request to jq takes 0.25 s."""
    stopwatch, run_together = Stopwatch(), Evaluator.run_together

    def slowly(*arguments):
        results = run_together(*arguments)
        stopwatch.now += 0.25
        return results

    monkeypatch.setattr(Evaluator, "run_together", slowly)
    return stopwatch


def hurry(inbox, deadline=short_of_time):
    return inbox.pull(None, "ann", max_bytes=99_999, deadline=deadline())


def drain(inbox, deadline=short_of_time):
    """The batches of hurried pulls, until one has nothing to say."""
    deliveries = itertools.takewhile(bool, (hurry(inbox, deadline) for _ in range(60)))
    return [batch for delivery in deliveries for batch in delivery.batches]


def test_a_pull_stops_evaluating_after_two_seconds(inbox, slow_jq):
    inbox.subscribe("s", "ann", "q", template=".id")
    publish(inbox, *range(100))
    (batch,) = hurry(inbox, lambda: Deadline(stopwatch=slow_jq)).batches
    assert (batch.delivered, batch.more, batch.errors, inbox.status()[0].cursor) == (8, True, 0, 8)


@pytest.mark.parametrize("rule", ["filter", "template"])
def test_a_slow_expression_works_through_a_backlog_under_a_deadline(inbox, slow_jq, rule):
    inbox.subscribe("s", "ann", "q", **{rule: ".id"})
    ids = publish(inbox, *range(4))
    batches = drain(inbox, lambda: Deadline(0.4, stopwatch=slow_jq))
    assert [(batch.ids, batch.errors) for batch in batches] == [([n], 0) for n in ids]


def test_a_slow_filter_that_matches_nothing_still_advances(inbox, slow_jq):
    inbox.subscribe("s", "ann", "q", filter=".payload")
    publish(inbox, False, False, True)
    batches = drain(inbox, lambda: Deadline(0.4, stopwatch=slow_jq))
    assert [(batch.ids, batch.errors) for batch in batches] == [([], 0), ([], 0), ([3], 0)]


def test_an_item_that_is_cut_short_is_tried_again_and_postponed_only_when_first(inbox):
    inbox.subscribe("s", "ann", "q", filter=on_payload(2, ENDLESS))
    publish(inbox, 1, 2, 3)
    assert [(batch.ids, batch.errors) for batch in drain(inbox)] == [([1], 0), ([], 1), ([3], 0)]
    assert inbox.status()[0].last_error.startswith("item 2: jq passed the pull's deadline")


def test_an_endless_template_does_not_block_the_queue_under_a_deadline(inbox):
    inbox.subscribe("s", "ann", "q", template=on_payload(1, ENDLESS))
    publish(inbox, 1, 2)
    assert [(batch.ids, batch.errors) for batch in drain(inbox)] == [([], 1), ([2], 0)]
    assert verdict(inbox, 1) == "postponed"


def test_latest_out_of_time_delivers_the_matches_that_it_has(inbox):
    inbox.subscribe("s", "ann", "q", filter=on_payload(9, "true", ENDLESS), **LATEST)
    publish(inbox, *range(1, 10))
    (batch,) = hurry(inbox).batches
    assert (batch.ids, batch.more, inbox.status()[0].cursor) == ([9], False, 9)


def test_latest_out_of_time_with_no_match_counts_what_it_did_not_see(inbox):
    inbox.subscribe("s", "ann", "q", filter=on_payload(9, "false", ENDLESS), **LATEST)
    publish(inbox, *range(1, 10))
    (batch,) = hurry(inbox).batches
    assert (batch.ids, batch.more, batch.errors, inbox.status()[0].cursor) == ([], False, 8, 9)


def test_a_subscription_that_uses_all_the_time_does_not_starve_the_others(inbox):
    inbox.subscribe("a", "ann", "q", filter=ENDLESS)
    inbox.subscribe("b", "ann", "other", filter="true")
    inbox.subscribe("c", "ann", "other", template=".id")
    publish(inbox, *range(100))
    inbox.publish("other", "news")
    assert ids_in(hurry(inbox)) + ids_in(hurry(inbox)) == [101, 101]
    a, b, c = inbox.status()
    assert (a.unread > 90, b.last_error, c.last_error) == (True, None, None)


def test_rules_that_never_compile_in_time_do_not_starve_the_others(inbox):
    inbox.subscribe("a", "ann", "q")
    inbox.subscribe("b", "ann", "q", filter="true")
    slow_to_compile = " or ".join(['"x" * 1e7 == ""'] * 2000)
    inbox.sql(f"UPDATE subscriptions SET filter_jq = '{slow_to_compile}' WHERE name = 'a'")
    publish(inbox, 1)
    assert ids_in(hurry(inbox)) + ids_in(hurry(inbox)) == [1]
    assert [line.cursor for line in inbox.status()] == [0, 1]


@pytest.mark.real_time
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


@pytest.mark.real_time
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
    for which in ("s", "--due"):
        result = anyone.run("pull", which, "--as", "reviewer", env={"GAFF_TIMEOUT_MS": "0"})
        assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
        assert result.err.startswith("tundish: ") and "the deadline of" in result.err
    assert item_lines(pull(anyone, env={"GAFF_TIMEOUT_MS": "60000"})) == ["[q#1] 1"]


@pytest.mark.real_time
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


@pytest.mark.real_time
def test_a_plain_filter_reads_a_payload_near_the_limit(user):
    subscribe(user, "--filter", ".payload.ok == false")
    user.publish("q", {"rows": [{"n": 1, "text": "x" * 40}] * 260_000, "ok": False})
    assert counts(pull(user))["delivered"] == 1


@pytest.mark.parametrize("value", ["", "-1", "0.5", "1ms", "\u0660", "9" * 30])
def test_a_timeout_that_is_not_a_usable_number_sets_no_deadline(user, value):
    subscribe(user)
    user.publish("q", 1)
    assert ids(pull(user, env={"GAFF_TIMEOUT_MS": value})) == [1]
