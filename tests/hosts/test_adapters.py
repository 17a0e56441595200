"""`hook`, `install` and `doctor` for Copilot CLI, Qwen Code, opencode and pi, with no host."""

import json
from pathlib import Path

import pytest
from support.doctor import faults, findings
from support.hooks import batch, context, event, unread
from support.node_agents import write_json
from support.repositories import new_checkout

# The user's and the project's, of those that are all tundish's.
OWN_FILES = {
    "copilot": (".copilot/hooks/tundish.json", ".github/hooks/tundish.json"),
    "opencode": (".config/opencode/plugins/tundish.js", ".opencode/plugins/tundish.js"),
    "pi": (".pi/agent/extensions/tundish.js", ".pi/extensions/tundish.js"),
}
GREETING = "You are the subscriber"
NOTICE = "tundish: gave the agent 1 item from s (#1)"


def hook(user, host, name, **fields):
    flags = ("--as", "reviewer", "--receipts", "--notify")
    return user("hook", host, *flags, stdin=event(name, **fields))


def home(user):
    return Path(user.env["HOME"])


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("PostToolUseFailure", {"additionalContext": batch("[q#1] 1")}),
        ("Stop", {"decision": "block", "reason": batch("[q#1] 1")}),
    ],
)
def test_copilot_gets_a_line_of_progress_and_then_both_shapes(reviewer, name, answer):
    reviewer.publish("q", 1)
    assert list(map(json.loads, hook(reviewer, "copilot", name).splitlines())) == [
        {"type": "progress", "message": NOTICE},
        {**answer, "hookSpecificOutput": {"hookEventName": name, **answer}},
    ]


def test_copilot_is_greeted_at_the_prompt_after_a_compaction(reviewer):
    reviewer.publish("q", 1)
    assert (hook(reviewer, "copilot", "PreCompact"), unread(reviewer)) == ("", 1)
    prompts = [hook(reviewer, "copilot", "UserPromptSubmit", prompt="hi") for _ in range(2)]
    assert [GREETING in reply for reply in prompts] == [True, False]


def test_qwen_starts_with_the_greeting_alone_and_no_angles(reviewer):
    reviewer.publish("q", 1)
    greeting = context(hook(reviewer, "qwen", "SessionStart"))
    assert GREETING in greeting and not {"<", ">"} & set(greeting)
    assert unread(reviewer) == 1


def test_qwens_empty_prompt_shows_that_the_model_ran(reviewer):
    reviewer.publish("q", 1)
    replies = [hook(reviewer, "qwen", "UserPromptSubmit", prompt=p) for p in ("a", "b", "", "c")]
    assert ["[q#1]" in reply for reply in replies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("opencode", "tool.execute.after"),
        ("opencode", "experimental.text.complete"),
        ("pi", "turn_end"),
        ("pi", "agent_before_settle"),
    ],
)
def test_the_reply_that_installed_scripts_rely_on(reviewer, host, name):
    reviewer.publish("q", 1)
    assert hook(reviewer, host, name, agent_id="7") == ""
    assert json.loads(hook(reviewer, host, name)) == {"text": batch("[q#1] 1"), "notice": NOTICE}


@pytest.mark.parametrize("outcome", ["error", "aborted"])
def test_pi_takes_nothing_for_a_turn_that_cannot_go_on(reviewer, outcome):
    reviewer.publish("q", 1)
    assert (hook(reviewer, "pi", "turn_end", outcome=outcome), unread(reviewer)) == ("", 1)


@pytest.mark.parametrize("host", OWN_FILES)
def test_a_file_of_its_own_is_printed_installed_examined_and_removed(reviewer, host):
    users, projects = home(reviewer) / OWN_FILES[host][0], reviewer.work / OWN_FILES[host][1]
    install = ("install", host, "--as", "reviewer")
    printed = reviewer(*install, "--print")
    assert not users.exists()
    assert reviewer(*install).startswith(f"installed the hooks in {users}\n")
    assert reviewer(*install).startswith("the hooks are already in")
    assert users.read_text() == printed
    assert findings(reviewer("doctor"), "ok")[host].endswith("as reviewer, who is bound")

    assert "installed twice" in reviewer.run(*install, "--project").err
    assert f"{users} and {projects}" in faults(reviewer)[host]

    reviewer("install", host, "--remove", "--project")
    assert (users.exists(), projects.exists()) == (True, False)
    reviewer("install", host, "--remove")
    assert not users.exists()


@pytest.mark.parametrize("host", OWN_FILES)
def test_anothers_file_of_the_same_name_is_left_alone(reviewer, host):
    path = home(reviewer) / OWN_FILES[host][0]
    write_json(path, "mine")
    assert "did not write" in reviewer.fails(1, "install", host, "--as", "reviewer")
    assert reviewer("install", host, "--remove").startswith("found no")
    assert path.read_text() == '"mine"'


def test_qwens_settings_keep_their_comments(reviewer):
    path = home(reviewer) / ".qwen/settings.json"
    path.parent.mkdir()
    path.write_text(before := '{\n  // mine\n  "theme": "dark"\n}\n')
    reviewer("install", "qwen", "--as", "reviewer")
    assert "// mine" in path.read_text() and "hook qwen" in path.read_text()
    reviewer("install", "qwen", "--remove")
    assert path.read_text() == before


@pytest.mark.parametrize("host", ["copilot", "qwen"])
def test_a_host_that_cannot_be_woken_refuses_wake(user, host):
    assert "no way to be woken" in user.fails(2, "install", host, "--wake")


def test_doctor_finds_qwens_hooks_turned_off(reviewer):
    write_json(home(reviewer) / ".qwen/settings.json", {"disableAllHooks": True})
    reviewer("install", "qwen", "--as", "reviewer")
    assert "disableAllHooks" in faults(reviewer)["qwen"]


def test_doctor_names_a_hook_whose_answer_may_replace_ours_on_copilot(reviewer):
    reviewer("install", "copilot", "--as", "reviewer")
    for name in ("agentStop", "preToolUse"):
        write_json(home(reviewer) / f".copilot/hooks/{name}.json", {"hooks": {name: []}})
    report = reviewer("doctor")
    assert "agentStop.json has a hook" in report and "preToolUse" not in report


def test_below_the_top_of_a_checkout_each_host_has_its_own_idea_of_the_project(reviewer):
    below = new_checkout(reviewer.work) / "below"
    below.mkdir()
    warning = reviewer.run("install", "copilot", "--project", cwd=below).err
    assert "ignores" in warning and "below the top of a checkout" in warning
    reviewer("install", "opencode", "--project")
    assert "installed twice" in reviewer.run("install", "opencode", "--project", cwd=below).err
