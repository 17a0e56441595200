"""The real hosts, set up by `install`, put items in what they send to the model."""

import json

import pytest
from support.agents import Claude, Codex, Gemini
from support.hooks import WAKE_LINE
from support.mock_model import publishing
from support.user import wait_until

GREETING = "You are the subscriber reviewer"


@pytest.mark.parametrize(
    ("host", "after_the_tool"),
    [(Claude, [1, 1, 1, 0]), (Codex, [1, 1, 1, 0]), (Gemini, [1, 1, 0, 0])],
)
def test_items_from_the_start_the_middle_and_the_stop_each_reach_the_model_once(
    make_agent, reviewer, host, after_the_tool
):
    agent = make_agent(host, is_moved=True)  # The other tests have it in its usual folder.
    assert f" {agent.folder}/" in reviewer("install", host.name, "--as", "reviewer")
    reviewer.publish("q", "early-item")

    agent.run(
        publishing(reviewer, "middle-item", then=host.harmless_tool),
        publishing(reviewer, "late-item"),
    )

    # A request holds the whole conversation, so an item delivered twice would count 2.
    assert agent.model.sightings(GREETING, "early-item", "middle-item", "late-item") == [
        [1, 1, 0, 0],
        after_the_tool,
        [1, 1, 1, 1],
    ]
    assert reviewer.status("s", "reviewer")["unread"] == 0


@pytest.mark.parametrize("host", [Claude, Codex, Gemini])
def test_a_projects_hooks_go_by_tundish_as_and_no_waker_holds_up_a_single_prompt(
    make_agent, reviewer, host
):
    agent = make_agent(host)
    reviewer("install", host.name, "--project", *["--wake"] * (host is not Gemini))
    reviewer.publish("q", "early-item")
    reviewer.env["TUNDISH_AS"] = "reviewer"
    agent.run()
    assert agent.model.sightings(GREETING, "early-item") == [[1, 1]]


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
