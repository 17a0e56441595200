"""The real hosts, set up by `install`, put items in what they send to the model."""

import pytest
from support.agents import Claude, Codex, Gemini

GREETING = "You are the subscriber reviewer"


def publishing(user, payload, then=None):
    """A step of the model's: an item arrives while it thinks, and then it uses a tool or stops."""

    def step():
        user.publish("q", payload)
        return then

    return step


@pytest.mark.parametrize(
    ("host", "after_the_tool"),
    [(Claude, [1, 1, 1, 0]), (Codex, [1, 1, 1, 0]), (Gemini, [1, 1, 0, 0])],
)
def test_items_from_the_start_the_middle_and_the_stop_each_reach_the_model_once(
    make_agent, reviewer, host, after_the_tool
):
    agent = make_agent(host)
    reviewer("install", host.name, "--as", "reviewer")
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
def test_a_host_reads_the_projects_settings_and_passes_on_tundish_as(make_agent, reviewer, host):
    agent = make_agent(host)
    reviewer("install", host.name, "--project")
    reviewer.publish("q", "early-item")
    reviewer.env["TUNDISH_AS"] = "reviewer"
    agent.run()
    assert agent.model.sightings(GREETING, "early-item") == [[1, 1]]


@pytest.mark.parametrize("host", [Claude, Codex, Gemini])
def test_a_host_and_install_agree_on_the_folder_that_its_variable_names(make_agent, reviewer, host):
    agent = make_agent(host, is_moved=True)
    assert f" {agent.folder}/" in reviewer("install", host.name, "--as", "reviewer")
    reviewer.publish("q", "early-item")
    agent.run()
    assert agent.model.sightings("early-item") == [[1]]
