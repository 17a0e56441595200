"""`doctor` finds what keeps a host's hooks from reaching its agent."""

import json
import shutil
from pathlib import Path

import pytest
from support.doctor import faults, findings
from support.hooks import settings_file, write_settings
from support.node_agents import write_json
from support.repositories import new_checkout, new_worktree


def write_gaff_handlers(user, text, mode=0o600):
    path = Path(user.env["HOME"], ".config/gaff/handlers.yml")
    path.parent.mkdir(parents=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def test_it_shows_each_host_that_has_hooks(reviewer):
    reviewer.configure()
    reviewer("install", "claude", "--as", "reviewer", "--wake")
    reviewer("install", "codex", "--as", "reviewer", "--project")
    reviewer("install", "gemini", "--as", "@env")
    handlers = write_gaff_handlers(reviewer, reviewer("install", "gaff", "--as", "reviewer"))
    bound = "as reviewer, who is bound"
    assert [line for line in reviewer("doctor").splitlines() if line.startswith("ok")][-4:] == [
        f"ok     claude: hooks in {settings_file(reviewer, 'claude')}, {bound}",
        f"ok     codex: hooks in {reviewer.work}/.codex/hooks.json, {bound}",
        f"ok     gemini: hooks in {settings_file(reviewer, 'gemini')}, "
        "for whichever subscriber $TUNDISH_AS names",
        f"ok     gaff: hooks in {handlers}, {bound}",
    ]
    assert findings(reviewer("doctor"), "ok")["config"] == str(reviewer.config)


def test_an_unbound_subscriber_is_a_fault(user):
    user("install", "claude", "--as", "builder")
    assert faults(user)["claude"].endswith("tundish subscribe <name> --as builder")


def test_the_variable_wins_over_the_installed_name_as_it_does_in_the_hook(reviewer):
    reviewer("install", "claude", "--as", "reviewer")
    assert faults(reviewer, env={"TUNDISH_AS": "builder"})["claude"].endswith("--as builder")


def test_a_hook_written_by_hand_is_examined_too(user):
    hook = {"type": "command", "command": "tundish hook codex --as=builder||true"}
    write_settings(user, "codex", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    assert faults(user)["codex"].endswith("--as builder")


@pytest.mark.parametrize(
    "command",
    [
        ' ["/bin/sh", "tundish", "pull", "--due", "--as", "builder"]',
        " ['/bin/sh', 'tundish', 'pull', '--due', '--as', 'builder']",
        " /bin/sh tundish pull --due --as builder".replace(" ", "\n      - "),
    ],
    ids=["quoted", "single quotes", "block"],
)
def test_a_gaff_handler_written_by_hand_is_examined_too(user, command):
    write_gaff_handlers(
        user, f"handlers:\n  - name: inbox\n    every: {{}}\n    command:{command}\n"
    )
    assert faults(user)["gaff"].endswith("--as builder")


def test_a_hook_is_examined_against_its_own_inbox(user):
    user("subscribe", "s", "--as", "reviewer", "--queue", "q", "--db", "other.db")
    user("install", "claude", "--as", "reviewer", "--db", "other.db")
    assert findings(user("doctor"), "ok")["claude"].endswith("who is bound")


def test_a_hook_whose_program_is_gone_is_a_fault(reviewer):
    copy = Path(shutil.copy(reviewer.program, reviewer.work))
    reviewer("install", "claude", "--as", "reviewer", program=copy)
    copy.unlink()
    assert faults(reviewer)["claude"].endswith(
        f"runs {copy}, which is gone: run tundish install claude"
    )


@pytest.mark.parametrize(
    "flags",
    [
        ("claude", "--as", "@here", "--wake", "--max-wakes", 3, "--quiet", "--db", "my inbox.db"),
        ("codex", "--as", "reviewer", "--project", "--max-bytes", 2000),
        ("pi", "--as", "reviewer", "--wake"),
    ],
    ids=lambda flags: flags[0],
)
def test_the_install_that_it_advises_keeps_the_hooks_flags(reviewer, flags):
    copy = Path(shutil.copy(reviewer.program, reviewer.work))
    reviewer("install", *flags, program=copy)
    copy.unlink()
    assert reviewer.shell(faults(reviewer)[flags[0]].partition(": run ")[2]).code == 0
    assert reviewer("install", *flags).startswith("the hooks are already in")


def test_settings_that_cannot_be_parsed_are_a_fault_only_if_tundish_is_in_them(user):
    write_settings(user, "gemini", "// mine\n{}")
    path = write_settings(user, "claude", '{"tundish",')
    [(host, fault)] = faults(user).items()
    assert host == "claude" and fault.startswith(f"cannot parse {path}: ")


def test_gaff_handlers_that_others_can_write_are_a_fault(reviewer):
    path = write_gaff_handlers(reviewer, reviewer("install", "gaff", "--as", "reviewer"), 0o664)
    assert faults(reviewer)["gaff"].endswith(f"chmod go-w {path}")


def test_hooks_pasted_into_a_file_with_comments_are_examined(reviewer):
    hooks = reviewer("install", "gemini", "--as", "reviewer", "--print")
    write_settings(reviewer, "gemini", f'// mine\n{{"url": "http://x", /* too */ {hooks[1:]}')
    assert findings(reviewer("doctor"), "ok")["gemini"].endswith("who is bound")


def test_a_pull_that_is_larger_than_gaff_takes_is_a_fault(reviewer):
    handler = reviewer("install", "gaff", "--as", "reviewer", "--max-bytes", 2000)
    path = write_gaff_handlers(reviewer, handler)
    reviewer("doctor")
    path.write_text(handler.replace("max_bytes:", "# max_bytes:"))
    assert faults(reviewer)["gaff"].endswith("set max_bytes: 2000")


def test_a_gaff_handler_without_every_is_a_fault(reviewer):
    handler = reviewer("install", "gaff", "--as", "reviewer").replace("every:", "# every:")
    write_gaff_handlers(reviewer, f"{handler}  - name: other\n    every: {{prompts: 1}}\n")
    assert "without every" in faults(reviewer)["gaff"]


@pytest.mark.parametrize(
    ("host", "settings", "name"),
    [
        ("claude", {"disableAllHooks": True}, "disableAllHooks is true"),
        ("qwen", {"disableAllHooks": True}, "disableAllHooks"),
        ("gemini", {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled is false"),
        ("gemini", {"hooksConfig": {"disabled": ["tundish hook"]}}, "hooksConfig.disabled"),
    ],
)
def test_hooks_that_are_turned_off_are_a_fault(reviewer, host, settings, name):
    write_settings(reviewer, host, json.dumps(settings))
    reviewer("install", host, "--as", "reviewer")
    assert name in faults(reviewer)[host]


@pytest.mark.parametrize("name", [".github/copilot/settings.json", ".claude/settings.local.json"])
def test_a_project_that_turns_copilots_hooks_off_is_a_fault(reviewer, name):
    path = new_checkout(reviewer.work) / name
    path.parent.mkdir(parents=True)
    path.write_text('{"disableAllHooks": true}')
    reviewer("install", "copilot", "--as", "reviewer")
    assert faults(reviewer)["copilot"].endswith(f"disableAllHooks is true: take it out of {path}")


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_a_shell_that_prints_as_it_starts_is_a_fault(reviewer, host):
    reviewer("install", host, "--as", "reviewer")
    Path(reviewer.env["HOME"], ".bashrc").write_text("echo Good morning\n")
    fault = faults(reviewer, env={"SHELL": "/bin/bash", "SHLVL": "2"})[host]
    assert 'prints "Good morning"' in fault


@pytest.mark.parametrize(
    ("host", "name", "cause"),
    [
        ("claude", "builder", "would run as reviewer (from"),
        ("claude", "reviewer", "installed twice"),
        ("codex", "builder", "Codex ignores"),
    ],
)
def test_hooks_that_clash_across_worktrees_are_a_fault(reviewer, host, name, cause):
    reviewer("subscribe", "s", "--as", "builder")
    main = new_checkout(reviewer.work / "main")
    linked = new_worktree(main, "b")
    reviewer("install", host, "--project", "--as", "reviewer", cwd=main)
    reviewer("doctor", cwd=linked)
    assert cause in reviewer.run("install", host, "--project", "--as", name, cwd=linked).err
    assert cause in faults(reviewer, cwd=linked)[host]


def test_the_users_settings_are_not_counted_twice_in_the_home_folder(reviewer):
    reviewer("install", "codex", "--as", "reviewer")
    assert reviewer("doctor", cwd=reviewer.env["HOME"]).count("codex: hooks in") == 1


def test_nothing_to_join_is_no_fault_and_a_pattern_is_only_advice(reviewer):
    reviewer("install", "claude", "--watch", "none")
    reviewer.configure('queues:\n  "to-*":\n    max_items: 5\n')
    advice = findings(reviewer("doctor"), "advice")
    assert "claude" not in advice
    assert 'literal, so "to-*"' in advice["queues"]


@pytest.mark.parametrize(
    ("config", "is_off"),
    [
        ("[features]\napps = true\nhooks = false\n", True),
        ("features.hooks=false\r\n", True),
        ("features = { apps = true, hooks = false }\n", True),
        ("[features]\n# hooks = false\nplugin_hooks = false\n[other]\nhooks = false\n", False),
    ],
)
def test_codexs_switch_for_hooks_is_found_however_it_is_written(reviewer, config, is_off):
    reviewer("install", "codex", "--as", "reviewer")
    settings_file(reviewer, "codex").with_name("config.toml").write_text(config)
    assert ("features.hooks is false" in reviewer.run("doctor").out) == is_off


def test_what_codex_still_needs_is_advice(reviewer):
    reviewer("install", "codex", "--as", "@env", "--wake")
    said = reviewer("doctor", program=reviewer.program, env={"PATH": str(reviewer.bin)})
    assert "approve them in /hooks" in said and "--no-daemon" in said and "codex queue" in said


@pytest.mark.parametrize(
    ("command", "is_bare"),
    [
        ("tundish pull --due --as reviewer", True),
        ("'/my bin/tundish.pyz' pull s --as reviewer 2>/dev/null || true", True),
        ("tundish pull --due --as reviewer | jq -Rs '{reason: .}'", False),
        ("tundish pull --due --as reviewer --peek", False),
    ],
)
def test_a_bare_pull_in_a_hook_is_a_fault(reviewer, command, is_bare):
    hook = {"type": "command", "command": command}
    write_settings(reviewer, "claude", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    assert ("a bare tundish pull at Stop" in reviewer.run("doctor").out) == is_bare


def test_a_hooks_own_config_may_not_name_a_relative_database(user):
    (user.work / "other.yml").write_text("format: 1\ndatabase: x.db\n")
    user("install", "claude", "--as", "reviewer", "--config", "other.yml")
    assert "other.yml names x.db" in faults(user)["claude"]


def test_another_copy_is_tried_on_the_inbox_but_only_if_the_users_own_file_names_it(reviewer):
    copy = Path(shutil.copy(reviewer.program, reviewer.work))
    reviewer("install", "claude", "--as", "reviewer", program=copy)
    reviewer("install", "gemini", "--as", "reviewer", "--project", program=copy)
    reviewer("doctor")
    copy.write_text("raise SystemExit('the inbox is from a newer tundish')")
    [(host, fault)] = faults(reviewer).items()
    assert host == "claude" and 'which says "the inbox is from a newer tundish"' in fault


def test_it_names_a_hook_whose_answer_may_replace_ours_on_copilot(reviewer):
    reviewer("install", "copilot", "--as", "reviewer")
    for name in ("agentStop", "preToolUse"):
        write_json(
            Path(reviewer.env["HOME"]) / f".copilot/hooks/{name}.json", {"hooks": {name: []}}
        )
    report = reviewer("doctor")
    assert "agentStop.json has a hook" in report and "preToolUse" not in report
