"""Ctrl-C and SIGTERM end a command with no word, no child left and nothing consumed."""

import os
import signal
import time

import pytest
from support import hazards
from support.hazards import ENDLESS, item_lines, on_payload, pull, subscribe, total
from support.user import Result, finish

# A terminal signals the whole group, and `kill` only the process.
endings = pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)],
    ids=["ctrl-c", "sigterm"],
)


@pytest.fixture(autouse=True)
def _ctrl_c_is_not_ignored():
    """It is when a script runs the tests in the background, and commands would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.real_time  # The evaluator must be stopped within its one second.
@endings
def test_a_pull_in_an_endless_filter_ends(anyone, number, send):
    subscribe(anyone, "--filter", on_payload(2, ENDLESS))
    anyone.publish("q", 1, 2)
    process = anyone.start("pull", "s", "--as", "reviewer")
    evaluator = hazards.busy_evaluator(process)
    os.kill(evaluator, signal.SIGSTOP)  # Now its own limit cannot end it.
    send(process.pid, number)
    assert finish(process) == Result(-number, "", "")
    assert hazards.has_ended(evaluator)
    status = anyone.status("s", "reviewer")
    assert (status["cursor"], status["errors"], status["last_error"]) == (0, 0, None)


@endings
def test_a_pull_that_is_printing_ends(user, number, send):
    process = hazards.start_stalled_pull(user)
    send(process.pid, number)
    process.wait()
    result = finish(process)
    assert (result.code, result.err) == (-number, "")
    assert total("delivered", pull(user)) == 1


@endings
def test_a_stream_that_waits_for_input_ends(user, number, send):
    process = user.start("publish", "q", "--each", "--jq", ".")
    assert hazards.send(process, 1) == "1"
    (evaluator,) = hazards.children(process)
    send(process.pid, number)
    process.wait()
    assert finish(process) == Result(-number, "", "")
    assert hazards.has_ended(evaluator)
    assert user("list") == "q\t1\n"


@endings
def test_a_pull_that_waits_ends(anyone, number, send):
    subscribe(anyone)
    process = anyone.start("pull", "s", "--as", "reviewer", "--wait", "1h")
    hazards.wait_for_connection(process)
    send(process.pid, number)
    assert finish(process) == Result(-number, "", "")


@pytest.mark.parametrize("name", ["HUP", "INT"])
def test_a_signal_that_is_ignored_does_not_end_a_stream(user, name):
    command = hazards.ignoring(name, "publish", "q", "--each", "--jq", ".")
    process = user.start(*command, program="bash")
    assert hazards.send(process, 1) == "1"
    os.killpg(process.pid, signal.Signals[f"SIG{name}"])
    assert finish(process, "2") == Result(0, "2\n", "")


@pytest.mark.real_time
def test_a_signal_that_is_ignored_costs_no_item(user):
    subscribe(user, "--filter", hazards.busy_for(0.9))
    user.publish("q", 1)
    process = user.start(*hazards.ignoring("HUP", "pull", "s", "--as", "reviewer"), program="bash")
    while process.poll() is None:
        if hazards.children(process):
            os.killpg(process.pid, signal.SIGHUP)
        time.sleep(0.1)
    assert item_lines(finish(process).out + hazards.drain(user)) == ["[q#1] 1"]
