"""Real agents of different vendors talk to each other."""

import itertools
import json
import re

import pytest
from support.agents import Claude, Codex
from support.hooks import WAKE_LINE
from support.repositories import new_checkout, new_worktree
from support.user import wait_until


@pytest.fixture
def pair(make_agent, reviewer):
    """Claude Code on main, and Codex in the next worktree."""
    beside = new_worktree(new_checkout(reviewer.work), "feat/a")
    claude, codex = make_agent(Claude), make_agent(Codex, trusted=[beside])
    reviewer("install", "--wake", "--max-wakes", 2, "--watch", "none")
    return claude, codex, beside


def agents(user):
    return {agent["name"]: agent for agent in user.json_lines("agents", "--json")}


def start(pair, user, claudes_script, codexs_script):
    claude, codex, beside = pair
    codex.converse(lambda: None, *codexs_script, cwd=beside)
    wait_until(lambda: agents(user).get("widgets:feat/a", {}).get("wakeable"))
    allowed = [*claude.first_prompt, "--allowedTools", "Bash(tundish:*)"]
    claude.converse(*claudes_script, arguments=allowed)


def shell(command):
    return lambda: ("Bash", {"command": command})


def test_claude_code_asks_an_idle_codex_and_gets_the_answer(pair, reviewer):
    claude, codex, _ = pair
    answer = ("mcp__tundish.reply", {"id": 1, "text": "Yes, to sum."})
    start(pair, reviewer, [shell("tundish send feat/a 'May I rename total?'")], [lambda: answer])

    expected = json.dumps('from widgets:feat/a (re "May I rename total?"): Yes, to sum.')[1:-1]
    wait_until(lambda: any(expected in request for request in claude.model.requests))
    question = "[@mail#1] from widgets:main: May I rename total?"
    assert codex.model.sightings(WAKE_LINE, question)[:2] == [[0, 0], [1, 1]]


def test_two_agents_that_answer_each_other_for_ever_stop_at_the_cap(pair, reviewer):
    def newest():
        return int(re.findall(r"\d+", reviewer("list", "@mail", "--template", ".id"))[-1])

    def answers(name, step):
        """Each answers once the other is idle, so that every answer takes a wake."""

        def answer():
            wait_until(lambda: agents(reviewer)[name]["state"] != "working")
            return step()

        return itertools.islice(itertools.cycle([answer, lambda: None]), 40)

    by_claude = answers("widgets:feat/a", lambda: shell(f"tundish reply {newest()} Why?")())
    by_codex = answers(
        "widgets:main", lambda: ("mcp__tundish.reply", {"id": newest(), "text": "So."})
    )
    start(pair, reviewer, [shell("tundish send feat/a Why?"), lambda: None, *by_claude], by_codex)

    def is_stopped():
        codex = agents(reviewer)["widgets:feat/a"]
        return (codex["state"], codex["waiting"]) == ("paused", 1)

    wait_until(is_stopped)
    assert re.search(r"widgets:feat/a +paused", reviewer("agents"))
    assert newest() == 5
