"""`doctor` shows what an installation is made of, and each fault with its remedy."""

import contextlib
import json
import platform
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.hooks import settings_file, write_settings
from support.repositories import new_checkout, new_worktree
from support.user import wait_until

from tundish import __version__


def findings(output, verdict):
    lines = [line.split(None, 1) for line in output.splitlines()]
    return dict(rest.split(": ", 1) for word, rest in lines if word == verdict)


def faults(user, **options):
    result = user.run("doctor", **options)
    found = findings(result.out, "FAULT")
    assert (result.code, result.err) == (1, f"tundish: found faults in: {', '.join(found)}\n")
    return found


def write_gaff_handlers(user, text, mode=0o600):
    path = Path(user.env["HOME"], ".config/gaff/handlers.yml")
    path.parent.mkdir(parents=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def test_a_new_installation_is_sound_and_is_left_as_it_was(user):
    found = findings(user("doctor"), "ok")
    assert found.pop("jq").endswith(".whl")
    assert found.pop("database").startswith(str(user.database))
    assert found == {
        "tundish": f"{__version__} in {user.bin}/tundish",
        "python": f"{platform.python_version()} at {user.bin}/python3",
        "config": "no file, so the defaults apply",
        "hooks": "none; add them with tundish install <host> --as <subscriber>",
    }
    assert not user.database.exists()


def test_it_shows_each_host_that_has_hooks(reviewer):
    reviewer.configure()
    reviewer("install", "claude", "--as", "reviewer", "--wake")
    reviewer("install", "codex", "--as", "reviewer", "--project")
    reviewer("install", "gemini")
    handlers = write_gaff_handlers(reviewer, reviewer("install", "gaff", "--as", "reviewer"))
    bound = "as reviewer, who is bound"
    assert reviewer("doctor").splitlines()[-4:] == [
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
        f"runs {copy}, which is gone: tundish install claude again, with the same flags"
    )


def test_settings_that_cannot_be_parsed_are_a_fault_only_if_tundish_is_in_them(user):
    write_settings(user, "gemini", "// mine\n{}")
    path = write_settings(user, "claude", '{"tundish",')
    [(host, fault)] = faults(user).items()
    assert host == "claude" and fault.startswith(f"cannot parse {path}: ")


def test_gaff_handlers_that_others_can_write_are_a_fault(reviewer):
    path = write_gaff_handlers(reviewer, reviewer("install", "gaff", "--as", "reviewer"), 0o664)
    assert faults(reviewer)["gaff"].endswith(f"chmod go-w {path}")


def test_a_missing_jq_is_a_fault(make_user, built, tmp_path):
    [(subject, fault)] = faults(make_user(shutil.copy(built, tmp_path))).items()
    assert subject == "jq" and "pip" in fault


def test_a_broken_config_is_a_fault(user):
    user.configure("colour: red")
    found = faults(user)
    assert str(user.config) in found["config"] and "colour" in found["config"]
    assert found["database"] == "not examined; mend the config first"


def test_a_damaged_database_is_a_fault(user):
    user.database.parent.mkdir(parents=True)
    user.database.write_text("not a database" * 100)
    assert str(user.database) in faults(user)["database"]


def test_hooks_pasted_into_a_file_with_comments_are_examined(reviewer):
    hooks = reviewer("install", "gemini", "--as", "reviewer", "--print")
    write_settings(reviewer, "gemini", f'// mine\n{{"url": "http://x", /* too */ {hooks[1:]}')
    assert findings(reviewer("doctor"), "ok")["gemini"].endswith("who is bound")


def test_a_gaff_handler_without_every_is_a_fault(reviewer):
    handler = reviewer("install", "gaff", "--as", "reviewer").replace("every:", "# every:")
    write_gaff_handlers(reviewer, f"{handler}  - name: other\n    every: {{prompts: 1}}\n")
    assert "without every" in faults(reviewer)["gaff"]


@pytest.mark.parametrize(
    ("host", "settings", "name"),
    [
        ("claude", {"disableAllHooks": True}, "disableAllHooks is true"),
        ("gemini", {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled is false"),
    ],
)
def test_hooks_that_are_turned_off_are_a_fault(reviewer, host, settings, name):
    write_settings(reviewer, host, json.dumps(settings))
    reviewer("install", host, "--as", "reviewer")
    assert name in faults(reviewer)[host]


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
    assert reviewer("doctor", cwd=reviewer.env["HOME"]).count("codex: ") == 1


def test_older_hooks_and_nothing_to_join_and_patterns_are_only_advice(reviewer):
    reviewer("install", "claude", "--as", "reviewer")
    path = settings_file(reviewer, "claude")
    path.write_text(path.read_text().replace(" --receipts --notify", ""))
    reviewer("install", "codex", "--as", "@here")
    reviewer.configure('queues:\n  "to-*":\n    max_items: 5\n')
    advice = findings(reviewer("doctor"), "advice")
    assert "an older install" in advice["claude"] and "--auto" in advice["codex"]
    assert 'literal, so "to-*"' in advice["queues"]


@pytest.mark.parametrize(("path", "cause"), [("~/x.db", "~ is not expanded"), ("x.db", "relative")])
def test_a_relative_database_is_a_fault_wherever_it_is_stored(user, path, cause):
    user("doctor", "--db", "given-by-hand.db")
    user.configure(f"database: {path}\n")
    entry = {"command": "tundish", "args": ["mcp", "--db", path]}
    (user.work / ".mcp.json").write_text(json.dumps({"mcpServers": {"inbox": entry}}, indent=2))
    toml = f'[mcp_servers.inbox]\ncommand = "tundish"\nargs = ["mcp", "--db={path}"]\n'
    write_settings(user, "codex", "{}").with_name("config.toml").write_text(toml)
    found = faults(user)
    assert {subject: cause in text for subject, text in found.items()} == dict.fromkeys(
        ["database", "claude", "codex"], True
    )


def test_a_held_lock_is_a_fault(reviewer):
    with contextlib.closing(sqlite3.connect(reviewer.database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "locked" in faults(reviewer)["database"]


def test_a_broken_promise_is_a_fault_until_the_next_run_or_for_a_week(anyone):
    anyone.set_time(1000)
    anyone("publish", "ci", "1", "--expect-every", "15m")
    anyone.set_time(1900)
    anyone("doctor")
    anyone.set_time(6400)
    assert '"ci" has stopped: it last ran 1h30m ago' in faults(anyone)["publishers"]
    anyone("publish", "ci", "2", "--expect-every", "15m")
    anyone("doctor")
    anyone.set_time(7300 + 7 * 86400)
    anyone("doctor")


def test_a_subscriber_that_keeps_a_queue_far_over_its_limit_is_a_fault(anyone):
    anyone.configure("queues:\n  q:\n    max_items: 3\n")
    anyone.subscribe(name="s", to="gone")
    anyone.publish("q", *range(4))
    anyone("doctor")
    anyone.publish("q", *range(4))
    assert faults(anyone)["queues"].endswith("tundish unsubscribe s --as gone")


def test_a_parked_item_is_a_fault(anyone):
    anyone.subscribe("--share", "one", "--consume", "on-ack", "--max-attempts", 1, name="s")
    anyone.publish("q", 1)
    anyone("pull", "s", "--as", "w1")
    anyone("release", 1, "--as", "w1")
    assert "s has 1 parked item" in faults(anyone)["items"]


def test_a_postponed_item_is_a_fault(reviewer):
    reviewer.subscribe("--filter", "until(false; .)", name="s", to="reviewer")
    reviewer.publish("q", 1)

    def is_postponed():
        reviewer.run("pull", "--due", "--as", "reviewer", env={"GAFF_TIMEOUT_MS": "1000"})
        return "postponed" in reviewer("why", 1)

    wait_until(is_postponed)
    assert "s has 1 postponed item" in faults(reviewer)["items"]
