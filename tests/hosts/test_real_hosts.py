"""The real Copilot CLI, Qwen Code, opencode and pi. They start slowly, so a run proves much."""

import pytest
from support.hooks import WAKE_LINE, event
from support.mock_model import REFUSE, publishing
from support.node_agents import Copilot, Opencode, Pi, Qwen
from support.repositories import new_checkout, new_worktree
from support.user import wait_until

HOSTS = [Copilot, Qwen, Opencode, Pi]
GREETING = "You are the subscriber"


def prompt_elsewhere(user, subscriber, **options):
    """What another session is given, whose model then never runs."""
    prompt = event("UserPromptSubmit")
    return user("hook", "codex", "--as", subscriber, "--receipts", stdin=prompt, **options)


@pytest.mark.parametrize("host", HOSTS)
def test_each_item_reaches_the_branchs_agent_once_and_no_subagent(make_agent, reviewer, host):
    tree = new_worktree(new_checkout(reviewer.work / "widgets"), "a")
    agent = make_agent(host, is_moved=True, trusted=[tree])
    reviewer(
        "subscribe", "ci", "--queue", "q", "--auto", "--filter", ".key | . == null or . == $branch"
    )
    reviewer("install", host.name, "--as", "@here", *host.wake_flags)
    # Copilot CLI runs these too.
    reviewer("install", "claude", "--as", "@here", "--wake", "--project", cwd=tree)
    reviewer.publish("q", "unread-item")
    assert "unread-item" in prompt_elsewhere(reviewer, "@here", cwd=tree)
    reviewer("publish", "q", "--text", "early-item", "--key", "a")
    reviewer("publish", "q", "--text", "mains-item", "--key", "main")

    result = agent.run(
        publishing(reviewer, "middle-item", then=agent.harmless_tool),
        lambda: agent.subagent_tool,
        publishing(reviewer, "errand-time-item", then=agent.harmless_tool),
        lambda: None,
        publishing(reviewer, "late-item"),
        cwd=tree,
    )

    assert result.code == 0, result
    # A request holds the whole conversation, so an item delivered twice would count 2.
    texts = f"{GREETING} widgets:a:", "early-item", "middle-item", "errand-time-item", "late-item"
    assert agent.model.sightings(*texts) == [
        [1, 1, 0, 0, 0],
        [1, 1, 1, 0, 0],
        [0, 0, 0, 0, 0],  # the subagent's two
        [0, 0, 0, 0, 0],
        [1, 1, 1, 1, 0],
        [1, 1, 1, 1, 1],
    ]
    assert agent.model.sightings("mains-item", "gave the agent", WAKE_LINE)[-1] == [0, 0, 0]
    assert agent.model.sightings("unread-item")[-1] == [1]
    assert prompt_elsewhere(reviewer, "@here", cwd=tree) == ""


@pytest.mark.parametrize("host", HOSTS)
def test_a_projects_hooks_keep_an_item_that_a_failed_model_never_read(make_agent, reviewer, host):
    agent = make_agent(host)
    reviewer("install", host.name, "--project")
    agent.prepare_project()
    reviewer.publish("q", "early-item")

    reviewer.env["TUNDISH_AS"] = "reviewer"
    agent.run(*[lambda: REFUSE] * 10)

    assert agent.model.sightings(GREETING, "early-item")[0] == [1, 1]
    assert "early-item" in prompt_elsewhere(reviewer, "reviewer")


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
    assert GREETING in agent.model.requests[3].partition("afresh")[2]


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
