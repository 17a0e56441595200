"""An item wakes a real host that is idle."""

import json

import pytest
from support.agents import Claude, Codex
from support.hooks import WAKE_LINE
from support.mock_model import REFUSE, publishing
from support.node_agents import Opencode, Pi
from support.user import wait_until


def test_claude_code_is_woken_between_prompts_that_come_as_a_stream(make_agent, reviewer):
    agent = make_agent(Claude)
    reviewer("install", "claude", "--as", "reviewer", "--wake")
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    process = agent.start("-p", "--permission-mode", "default", *streams)
    process.stdin.write(b'{"type":"user","message":{"role":"user","content":"hello"}}\n')
    process.stdin.flush()
    next(line for line in process.stdout if json.loads(line)["type"] == "result")

    reviewer.publish("q", "first-item")

    wait_until(lambda: len(agent.model.requests) == 2)
    assert agent.model.sightings(WAKE_LINE, "first-item") == [[0, 0], [1, 1]]


def wait_until_waiting(agent, turns):
    wait_until(lambda: len(agent.model.requests) == turns)
    wait_until(lambda: list(agent.user.cache.glob("waiter-*")))


def test_an_idle_opencode_is_woken_in_plan_mode_and_greeted_after_compaction(make_agent, reviewer):
    agent = make_agent(Opencode)
    reviewer("install", "opencode", "--as", "reviewer", "--wake")
    agent.open_session(lambda: None, publishing(reviewer, "late-item"))
    agent.set_mode("plan")
    agent.prompt("hello")

    reviewer.publish("q", "first-item")
    wait_until_waiting(agent, turns=3)
    assert agent.model.sightings(WAKE_LINE, "first-item", "late-item") == [
        [0, 0, 0],
        [1, 1, 0],
        [1, 1, 1],
    ]
    assert agent.model.sightings("Plan Mode - System Reminder") == [[1], [1], [1]]

    agent.prompt("/compact")
    agent.prompt("afresh")
    assert "You are the subscriber" in agent.model.requests[3].partition("afresh")[2]


def test_an_idle_pi_is_woken_up_to_the_cap_and_again_after_a_prompt(make_agent, reviewer):
    agent = make_agent(Pi)
    reviewer("install", "pi", "--as", "reviewer", "--wake", "--max-wakes", 1)
    agent.converse()
    wait_until_waiting(agent, turns=1)

    reviewer.publish("q", "first-item")
    wait_until(lambda: b"waking is paused" in agent.terminal.shown)
    reviewer.publish("q", "second-item")
    agent.terminal.enter("carry on")
    wait_until_waiting(agent, turns=3)
    reviewer.publish("q", "third-item")
    wait_until(lambda: len(agent.model.requests) == 4)

    assert agent.model.sightings(WAKE_LINE, "first-item", "second-item", "third-item") == [
        [0, 0, 0, 0],
        [1, 1, 0, 0],
        [1, 1, 1, 0],
        [2, 1, 1, 1],
    ]


@pytest.mark.parametrize("host", [Claude, Codex, Pi])
def test_an_agent_whose_turn_failed_is_woken_by_the_next_item(make_agent, reviewer, host):
    agent = make_agent(host)
    reviewer("install", host.name, "--as", "reviewer", "--wake")
    is_down = [True]
    agent.converse(*[lambda: REFUSE if is_down else None] * 20)
    wait_until(lambda: list(reviewer.cache.glob("waiter-*")))
    is_down.clear()

    reviewer.publish("q", "first-item")
    wait_until(lambda: agent.model.sightings(WAKE_LINE, "first-item")[-1] == [1, 1])


def test_after_new_opencode_wakes_a_new_session_and_shows_it(make_agent, reviewer):
    agent = make_agent(Opencode)
    reviewer("install", "opencode", "--as", "reviewer", "--wake")
    agent.converse(arguments=["--prompt", "left-behind"])
    wait_until_waiting(agent, turns=1)
    agent.terminal.enter("/new")
    agent.terminal.wait_until_still()

    reviewer.publish("q", "first-item")
    wait_until(lambda: len(agent.model.requests) == 2)
    assert agent.model.sightings("left-behind", "first-item") == [[1, 0], [0, 1]]
    wait_until(lambda: WAKE_LINE.encode() in agent.terminal.shown)
