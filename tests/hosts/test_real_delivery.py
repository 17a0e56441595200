"""The real hosts, set up by `install`, put items in what they send to the model."""

import pytest
from support.agents import Claude, Codex, Gemini
from support.hooks import WAKE_LINE, event
from support.mock_model import REFUSE, publishing
from support.node_agents import Copilot, Opencode, Pi, Qwen
from support.repositories import new_checkout, new_worktree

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
    reviewer("install", host.name, "--as", "@env", "--project", *["--wake"] * (host is not Gemini))
    reviewer.publish("q", "early-item")
    reviewer.env["TUNDISH_AS"] = "reviewer"
    agent.run()
    assert agent.model.sightings(GREETING, "early-item") == [[1, 1]]


def prompt_elsewhere(user, subscriber, **options):
    """What another session is given, whose model then never runs."""
    prompt = event("UserPromptSubmit")
    return user("hook", "codex", "--as", subscriber, "--receipts", stdin=prompt, **options)


@pytest.mark.parametrize("host", [Copilot, Qwen, Opencode, Pi])
def test_each_item_reaches_the_branchs_agent_once_and_no_subagent(make_agent, reviewer, host):
    tree = new_worktree(new_checkout(reviewer.work / "widgets"), "a")
    agent = make_agent(host, is_moved=True, trusted=[tree])
    reviewer(
        "subscribe", "ci", "--queue", "q", "--auto", "--filter", ".key | . == null or . == $branch"
    )
    reviewer("install", host.name, "--watch", "none", *host.wake_flags)
    # Copilot CLI runs these too.
    reviewer("install", "claude", "--watch", "none", "--wake", "--project", cwd=tree)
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
    texts = (
        "You are the subscriber widgets:a ",
        "early-item",
        "middle-item",
        "errand-time-item",
        "late-item",
    )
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
    later = prompt_elsewhere(reviewer, "@here", cwd=tree)
    assert "another session was given" in later and "-item" not in later


@pytest.mark.parametrize("host", [Copilot, Qwen, Opencode, Pi])
def test_a_projects_hooks_keep_an_item_that_a_failed_model_never_read(make_agent, reviewer, host):
    agent = make_agent(host)
    reviewer("install", host.name, "--as", "@env", "--project")
    agent.prepare_project()
    reviewer.publish("q", "early-item")

    reviewer.env["TUNDISH_AS"] = "reviewer"
    agent.run(*[lambda: REFUSE] * 10)

    assert agent.model.sightings(GREETING, "early-item")[0] == [1, 1]
    assert "early-item" in prompt_elsewhere(reviewer, "reviewer")
