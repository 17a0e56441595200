"""The real gaff runs the handler, within its default timeout."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import enclosure
from support.agents import Claude
from support.repositories import new_checkout

# On a loaded machine a pull may run out of time. It must then leave its items for the next.
TRIES = 40
OUT_OF_TIME = " delivered=0 more=1 unacked=0 parked=0 errors=0 dropped=0 "
STATUS = (
    "tundish: subscription=s subscriber=reviewer "
    "delivered={} more=0 unacked=0 parked=0 errors=0 dropped=0 lease=0"
)


class Gaff:
    def __init__(self, user):
        self.user, self._calls = user, itertools.count()
        self.handlers = Path(user.env["HOME"], ".config/gaff/handlers.yml")
        self.handlers.parent.mkdir(parents=True)
        self.handlers.touch(0o600)
        self.handlers.write_text(user("install", "gaff", "--as", "reviewer"))
        self("trust")

    def __call__(self, *arguments, **options):
        return enclosure.run(self.user, "gaff", *arguments, **options)

    def fire(self, event):
        """The context that gaff adds at an event that follows a tool call."""
        self._hook("PostToolUse")
        reply = self._hook(event)
        return reply and json.loads(reply)["hookSpecificOutput"]["additionalContext"]

    def fire_until_it_delivers(self, event):
        replies = (self.fire(event) for _ in range(TRIES))
        return next((text for text in replies if text and OUT_OF_TIME not in text), None)

    def _hook(self, event):
        fields = {"session_id": "one", "tool_name": "Bash", "tool_use_id": f"t{next(self._calls)}"}
        return self("hook", stdin=json.dumps({"hook_event_name": event, **fields}).encode())


@pytest.fixture
def gaff(namespaces, reviewer):
    program = shutil.which("gaff", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if program is None:
        pytest.skip("gaff is not installed; .ci/run installs it (pip install gaffr)")
    (reviewer.bin / "gaff").symlink_to(program)
    return Gaff(reviewer)


@pytest.mark.parametrize("handler", ["printed by install", "the file itself"])
def test_filtered_and_templated_items_arrive_once_at_each_event(gaff, reviewer, handler):
    if handler == "the file itself":
        command = [str(reviewer.program), "pull", "--due", "--as", "reviewer"]
        start = gaff.handlers.read_text().partition("command:")[0]
        gaff.handlers.write_text(f"{start}command: {json.dumps(command)}\n")
    rules = ["--filter", ".payload.failed", "--template", '"\\(.payload.job) failed"']
    reviewer("subscribe", "s", "--as", "reviewer", "--queue", "q", *rules)

    for event in ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop"):
        reviewer.publish("q", {"job": "lint", "failed": False}, {"job": event, "failed": True})
        assert gaff.fire_until_it_delivers(event) == (
            f"[gaff:handler:tundish]\n{STATUS.format(1)}\n{event} failed"
        )
    assert gaff.fire("UserPromptSubmit") == ""
    assert reviewer.status("s", "reviewer")["unread"] == 0


@pytest.mark.parametrize("budget", [[], ["--max-bytes", 4000]], ids=["default", "largest"])
def test_gaff_takes_all_of_a_pull_that_fills_its_budget(gaff, reviewer, budget):
    gaff.handlers.write_text(reviewer("install", "gaff", "--as", "reviewer", *budget))
    reviewer.publish("q", "x" * 9000)
    whole = reviewer("pull", "s", "--as", "reviewer", "--peek", *budget).rstrip("\n")
    assert gaff.fire_until_it_delivers("UserPromptSubmit") == f"[gaff:handler:tundish]\n{whole}"


def test_a_handler_for_here_reads_the_branch_of_the_folder_that_gaff_trusts(gaff, reviewer):
    new_checkout(reviewer.work)
    gaff.handlers.write_text(reviewer("install", "gaff", "--as", "@here"))
    reviewer("subscribe", "ci", "--queue", "ci", "--auto", "--filter", ".key == $branch")
    for branch in ("other", "main"):
        reviewer("publish", "ci", "0", "--key", branch)
    assert gaff.fire_until_it_delivers("UserPromptSubmit").endswith("lease=0\n[ci#2] main 0")
    assert "gaff trust" not in reviewer("doctor")
    assert "gaff trust" in reviewer("doctor", cwd=reviewer.root)


def test_an_item_goes_through_gaff_and_claude_code_to_the_model(gaff, make_agent, reviewer):
    agent = make_agent(Claude)
    gaff("init")
    reviewer.publish("q", "early-item")
    for _ in range(TRIES):
        agent.run()
        if reviewer.status("s", "reviewer")["unread"] == 0:
            break
    assert agent.model.sightings("early-item")[-1] == [1]
