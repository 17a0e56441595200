"""A publish wakes the real hosts, idle at their own prompts."""

import json

import pytest
from support.agents import Claude, Codex
from support.user import wait_until

WAKE_LINE = "tundish: an item is waiting in your inbox."


@pytest.mark.parametrize("host", [Claude, Codex])
def test_each_publish_wakes_an_idle_agent_and_the_ordinary_hook_delivers(
    make_agent, reviewer, host
):
    agent = make_agent(host)
    reviewer("install", host.name, "--as", "reviewer", "--wake")
    agent.converse()

    for turns, payload in enumerate(["first-item", "second-item"], start=1):
        agent.wait_until_idle(turns)
        reviewer.publish("q", payload)
    agent.wait_until_idle(3)

    assert agent.model.sightings(WAKE_LINE, "first-item", "second-item") == [
        [0, 0, 0],
        [1, 1, 0],
        [2, 1, 1],
    ]


@pytest.mark.parametrize("host", [Claude, Codex])
def test_the_waker_does_not_hold_up_a_run_of_one_prompt(make_agent, reviewer, host):
    agent = make_agent(host)
    reviewer("install", host.name, "--as", "reviewer", "--wake")
    agent.run()
    assert agent.model.sightings(WAKE_LINE) == [[0]]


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
