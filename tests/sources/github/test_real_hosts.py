"""The whole way: from a check that fails to the model of the Claude Code on that branch."""

import contextlib

from support.agents import Claude
from support.repositories import new_worktree
from support.user import wait_until


def test_a_failure_wakes_the_agent_in_its_worktree_and_not_the_next(user, real_gh, github, widgets):
    folders = {name: new_worktree(user.work, name) for name in ("red", "green")}
    with contextlib.ExitStack() as agents:
        red, green = (
            agents.enter_context(contextlib.closing(Claude(user, trusted=folders.values())))
            for _ in folders
        )
        user("install", "claude", "--watch", "none", "--wake")
        user.start("github", "--every", "1s")
        wait_until(lambda: github.requests)
        for agent, folder in zip((red, green), folders.values()):
            agent.converse(cwd=folder)
            agent.wait_until_idle(1)

        widgets.branch("green").check("unit", "SUCCESS")
        wait_until(lambda: "All checks passed" in user("list", "github"))
        widgets.branch("red").check("unit", "FAILURE", log="FAILED test_rounding\n##[error]Exit 1")

        red.wait_until_idle(2)
        assert red.model.sightings("FAILED test_rounding", "[//]: # (tundish)") == [[0, 1], [1, 1]]
        green.terminal.enter("anything new?")
        green.wait_until_idle(2)
        assert green.model.sightings("anything new?", "github#") == [[0, 0], [1, 0]]
