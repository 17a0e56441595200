"""`doctor` shows what an installation is made of, and each fault with its remedy."""

import contextlib
import json
import platform
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.doctor import faults, findings
from support.hooks import event, write_settings
from support.user import wait_until

from tundish import __version__


def test_a_new_installation_is_sound_and_is_left_as_it_was(user):
    found = findings(user("doctor"), "ok")
    assert found.pop("jq").endswith(".whl")
    assert found.pop("database").startswith(str(user.database))
    assert found == {
        "tundish": f"{__version__} in {user.bin}/tundish",
        "python": f"{platform.python_version()} at {user.bin}/python3",
        "config": "no file, so the defaults apply",
        "hooks": "none; add them with tundish install",
    }
    assert not user.database.exists()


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
        ["database"] if path[0] == "~" else ["database", "claude", "codex"], True
    )


def test_the_flags_expand_a_tilde_as_a_shell_would(user):
    home = user.env["HOME"]
    Path(home, "x.yml").write_text("format: 1\n")
    found = findings(user("doctor", "--db=~/x.db", "--config=~/x.yml"), "ok")
    assert found["config"] == f"{home}/x.yml" and f"{home}/x.db" in found["database"]


def test_a_hook_that_names_a_folder_called_tilde_is_a_fault(user):
    user.run("install", "claude", "--as", "a", "--db", user.work / "~/x.db")
    assert "~ is not expanded" in faults(user)["claude"]


def test_a_config_yaml_is_never_passed_over_in_silence(user):
    user.config.with_suffix(".yaml").write_text("format: 1\n")
    assert "config.yaml would be passed over" in faults(user)["config"]
    for command in (["check"], ["publish", "q", "1"]):
        assert "config.yaml" in user.run(*command).err
    assert not user.database.exists()
    user.configure()
    assert "config.yaml" in findings(user("doctor"), "advice")["config"]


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


@pytest.mark.parametrize("rules", [[], ["--share", "one", "--consume", "on-ack"]])
def test_so_is_one_that_has_read_on_but_left_an_item_unfinished(anyone, rules):
    anyone.configure("queues:\n  q:\n    max_items: 3\n")
    anyone.subscribe("--filter", ".payload", *rules, name="s", to="gone")
    anyone.publish("q", True)
    anyone("hook", "claude", "--as", "gone", "--receipts", stdin=event("SessionStart"))
    anyone.publish("q", *[False] * 7)
    anyone("pull", "s", "--as", "gone")
    assert faults(anyone)["queues"] == (
        'gone keeps "q" at 8 items, far over its max_items of 3, with item 1 unfinished: '
        "see tundish why 1, or run tundish unsubscribe s --as gone"
    )


def test_a_filter_on_the_branch_is_pointed_out_for_a_subscriber_that_has_none(anyone):
    anyone.subscribe("--filter", ".key == $branch", name="s", to="@here")
    assert findings(anyone("doctor"), "advice") == {}
    anyone.subscribe(name="s", to="ann", queue=None)
    assert "which are null for ann" in findings(anyone("doctor"), "advice")["rules"]


def test_a_postgresql_role_that_cannot_write_is_a_fault(user, server):
    database = server.new_database()
    user.connect(database)
    user.subscribe()
    user.config.write_text(f"format: 1\ndatabase: {database.new_role()[1]}\n")
    assert "permission denied" in faults(user)["database"]
