"""Hooks stay in a host's settings across upgrades, so what the first release wrote must work."""

import json
import re
import shlex

import pytest
from support.doctor import findings
from support.hooks import WAKE_LINE, batch, event, installed, settings_file, write_settings
from support.program import ROOT
from support.user import PYTHON, Result

FROM_THE_FILE = """-ISc 'import sys;exec(open(sys.argv[1],"rb").read(4096))#tundish'"""
FROM_A_PACKAGE = (
    "-ISc 'import sys;sys.path.append(sys.argv.pop(1));import tundish.__main__#tundish'"
)
EVENTS = {
    "claude": ["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop"],
    "codex": ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"],
    "gemini": ["SessionStart", "BeforeAgent", "AfterAgent"],
}


def older_line(user, host):
    return f"{PYTHON} {FROM_THE_FILE} {user.program} hook {host} --as reviewer || true"


def run(user, line, name, **fields):
    return user.run("-c", line, program="sh", stdin=event(name, **fields))


@pytest.mark.parametrize("host", EVENTS)
def test_each_event_delivers_once_with_no_notice(reviewer, host):
    greeting = reviewer("prime") + "You are the subscriber reviewer: use --as reviewer\n"
    for n, name in enumerate(EVENTS[host], start=1):
        reviewer.publish("q", n)
        if host == "gemini":  # It would turn the angles into entities.
            greeting = re.sub(r"<(\w+)>", lambda found: found[1].upper(), greeting)
        text = greeting * (n == 1) + batch(f"[q#{n}] {n}")
        expected = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        if host != "claude" and name == EVENTS[host][-1]:
            expected = {"decision": "block", "reason": text}
        result = run(reviewer, older_line(reviewer, host), name)
        assert (json.loads(result.out), result.err) == (expected, "")


def test_the_waker(reviewer):
    waker = "hook claude --wake --as reviewer; [ $? -eq 75 ] && exit 2 || true"
    line = f"{PYTHON} {FROM_THE_FILE} {reviewer.program} {waker}"
    reviewer.publish("q", 1)
    assert run(reviewer, line, "Stop") == Result(2, "", f"{WAKE_LINE}\n")


def test_a_hook_that_names_an_installed_package(reviewer):
    reviewer.publish("q", 1)
    line = f"{PYTHON} {FROM_A_PACKAGE} {ROOT} hook claude --as reviewer || true"
    assert "[q#1] 1" in run(reviewer, line, "Stop").out


def test_gaffs_handler(reviewer):
    reviewer.publish("q", 1)
    words = [*shlex.split(FROM_THE_FILE), reviewer.program, "pull", "--due", "--as", "reviewer"]
    assert reviewer(*words, program=PYTHON) == batch("[q#1] 1")


def test_install_replaces_them(reviewer):
    groups = [{"hooks": [{"type": "command", "command": older_line(reviewer, "claude")}]}]
    write_settings(
        reviewer, "claude", json.dumps({"hooks": dict.fromkeys(EVENTS["claude"], groups)})
    )
    reviewer("install", "claude", "--as", "reviewer")
    [hook] = installed(reviewer, "claude", "Stop")
    assert "--receipts" in hook["command"] and findings(reviewer("doctor"), "advice") == {}
    reviewer("install", "claude", "--remove")
    assert json.loads(settings_file(reviewer, "claude").read_text()) == {}
