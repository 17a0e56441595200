"""The whole way: after `install` alone, from a check that fails to the model on that branch."""

import contextlib

import pytest
from support.agents import Claude, Codex, Gemini
from support.node_agents import Copilot, Opencode, Pi, Qwen
from support.repositories import new_worktree
from support.user import wait_until

LOG = "FAILED test_rounding\n##[error]Process completed with exit code 1."

pytestmark = pytest.mark.usefixtures("real_gh")


@pytest.mark.parametrize("host", [Claude, Codex, Gemini, Copilot, Qwen, Opencode, Pi])
def test_a_failure_reaches_the_model(user, main, host):
    def work_until_polled():
        wait_until(lambda: "test_rounding" in user("list", "github"))
        return host.harmless_tool

    main.check("unit", "FAILURE", log=LOG)
    with contextlib.closing(host(user)) as agent:
        user("install")
        agent.run(work_until_polled)
        assert agent.model.sightings("FAILED test_rounding")[-1] == [1]


@pytest.mark.parametrize("host", [Claude, Codex])
def test_a_failure_wakes_the_idle_agent_of_its_worktree_and_not_the_next(user, widgets, host):
    folder = new_worktree(user.work, "red")
    user.configure("github:\n  every: 1s\n")
    user("github")  # It makes main known too.
    with contextlib.closing(host(user, trusted=[folder])) as agent:
        user("install", "--wake")
        agent.converse(cwd=folder)
        agent.wait_until_idle(1)

        widgets.branch("main").check("unit", "FAILURE", log="FAILED test_of_main")
        widgets.branch("red").check("unit", "FAILURE", log=LOG)

        agent.wait_until_idle(2)
        sightings = agent.model.sightings("FAILED test_rounding", "test_of_main", "# (tundish)")
        assert sightings == [[0, 0, 1], [1, 0, 1]]
