"""`doctor` shows what an installation is made of, and each fault with its remedy."""

import json
import platform
import shutil
from pathlib import Path

import pytest
from support.hooks import settings_file, write_settings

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
    write_gaff_handlers(user, f"handlers:\n  - name: inbox\n    command:{command}\n")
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
