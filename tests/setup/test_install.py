"""`install` changes tundish's hooks in a host's settings, and nothing else."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from support.doctor import faults, findings
from support.hooks import batch, context, event, installed, settings_file, write_settings
from support.node_agents import write_json
from support.repositories import git, new_checkout, new_worktree
from support.user import PYTHON

from tundish import Inbox
from tundish.inbox.feeds import Feed, Problem

MINE = {"type": "command", "command": "echo tundish hook of my own"}
THEIRS = {
    "theme": "é",
    "hooks": {"Stop": [{"matcher": "*", "hooks": [MINE]}], "Other": [], "enabled": True},
    "last": [None, {}],
}
# The user's and the project's, of those that are all tundish's.
OWN_FILES = {
    "copilot": (".copilot/hooks/tundish.json", ".github/hooks/tundish.json"),
    "opencode": (".config/opencode/plugins/tundish.js", ".opencode/plugins/tundish.js"),
    "pi": (".pi/agent/extensions/tundish.js", ".pi/extensions/tundish.js"),
}


def install(user, host="claude", *flags, **options):
    return user("install", host, "--as", "reviewer", *flags, **options)


def run_hook(user, **options):
    """Run the installed command as a host would, from elsewhere and with nothing on its PATH."""
    [hook] = installed(user, "claude", "UserPromptSubmit")
    options = {"stdin": event("UserPromptSubmit"), "env": {"PATH": "/nowhere"}, **options}
    return user("-c", hook["command"], program="/bin/sh", cwd="/", **options)


def files_in(user):
    return sorted(str(p.relative_to(user.root)) for p in user.root.rglob("*.json*"))


@pytest.mark.parametrize(
    ("host", "events", "timeout"),
    [
        (
            "claude",
            ["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "StopFailure"],
            10,
        ),
        ("codex", ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"], 10),
        ("gemini", ["SessionStart", "BeforeAgent", "AfterAgent", "PreCompress"], 10_000),
    ],
)
def test_each_host_gets_one_hook_at_each_of_its_events(user, host, events, timeout):
    printed = json.loads(install(user, host, "--print"))
    assert files_in(user) == []
    install(user, host)

    command = installed(user, host, "SessionStart")[0]["command"]
    assert command.endswith(f" hook {host} --as reviewer --receipts --notify || true")
    groups = [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
    written = json.loads(settings_file(user, host).read_text())
    assert written == printed
    if host == "gemini":
        assert written["hooks"]["PreCompress"][0].pop("matcher") == "manual"
    if host == "codex":  # It warns of a longer one.
        [end] = written["hooks"]["SessionEnd"][0]["hooks"]
        assert end["timeout"] == 3
        end["timeout"] = timeout
    assert written == {"hooks": dict.fromkeys([*events, "SessionEnd"], groups)}


@pytest.mark.parametrize(
    ("host", "flags", "variable", "path"),
    [
        ("claude", [], None, "env-home/.claude/settings.json"),
        ("claude", [], "CLAUDE_CONFIG_DIR", "moved/settings.json"),
        ("codex", [], "CODEX_HOME", "moved/hooks.json"),
        ("gemini", [], "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("claude", ["--project"], "CLAUDE_CONFIG_DIR", "work/.claude/settings.local.json"),
        ("codex", ["--project"], None, "work/.codex/hooks.json"),
        ("gemini", ["--project"], None, "work/.gemini/settings.json"),
    ],
)
def test_the_settings_are_found_as_the_host_finds_them(user, host, flags, variable, path):
    install(user, host, *flags, env=variable and {variable: str(user.root / "moved")})
    assert files_in(user) == [path]


def test_the_rest_of_the_file_is_kept_through_install_and_removal(user):
    text = json.dumps(THEIRS, indent="\t", ensure_ascii=False) + "\n"
    text = text.replace("null", "12345678901234567890.10").replace("\n", "\r\n")
    path = write_settings(user, "claude", text)
    install(user, "claude", "--wake")
    assert installed(user, "claude", "Stop")[0] == MINE

    assert user("install", "claude", "--remove") == f"removed the tundish hooks in {path}\n"
    assert path.read_bytes() == text.encode()
    assert user("install", "claude", "--remove") == f"found no tundish hooks in {path}\n"


def test_removal_makes_no_file(user):
    user("install", "codex", "--remove")
    assert files_in(user) == []


def test_a_repeat_changes_nothing_and_a_flag_can_be_undone(user):
    install(user)
    path = settings_file(user, "claude")
    first, inode = path.read_bytes(), path.stat().st_ino
    assert install(user).startswith(f"the hooks are already in {path}\n")
    assert path.stat().st_ino == inode

    user("install", "claude", "--as", "builder", "--wake")
    assert b"reviewer" not in path.read_bytes()
    install(user, "claude", "--no-wake")
    assert path.read_bytes() == first


def test_the_file_is_replaced_whole_and_keeps_its_mode_and_its_link(user):
    kept = user.work / "dotfile.json"
    kept.write_text("{}")
    kept.chmod(0o640)
    link = settings_file(user, "claude")
    link.parent.mkdir()
    link.symlink_to(kept)
    with kept.open() as reader:
        install(user)
        assert reader.read() == "{}"
    assert link.is_symlink() and "hooks" in json.loads(kept.read_text())
    assert (kept.stat().st_mode & 0o777, os.listdir(user.work)) == (0o640, ["dotfile.json"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,,', "not JSON at line 1, column 9"),
        ('{"a": [1', "it ends too early"),
        ('{\n"a": ",}",\n}', "line 2 has a trailing comma"),
        ("```json\n{}\n```", "line 1 is a Markdown fence"),
        ("{\u201ca\u201d: 1}", "straight double quote"),
        ("{\u00a0}", "U+00A0"),
        ("{}\n{}", "more follows the settings"),
        ("\n// mine\n{}", "line 2 has a comment"),
        ("[]", "must be an object"),
        ('{"hooks": []}', "must be an object"),
        ('{"hooks": {"Stop": "echo"}}', "hooks.Stop is not a list"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_by_its_cause_and_left_alone(user, text, cause):
    path = write_settings(user, "claude", text)
    message = user.fails(1, "install", "claude", "--as", "reviewer")
    assert message.startswith(f"cannot parse {path}: ") and "--print" in message
    assert cause in message
    assert path.read_text() == text


def test_it_says_what_is_left_to_do(user):
    assert install(user).splitlines() == [
        f"installed the hooks in {settings_file(user, 'claude')}",
        "  Claude Code has --as reviewer",
        "From now on:",
        "- Agents that all run as reviewer split its items between them. "
        "To give each branch its own, install with --as @here.",
        "Left to do:",
        "- Subscribe: tundish subscribe <name> --as reviewer --queue <queue>",
        "- Start a new Claude Code session.",
        "- To have an item wake an idle agent, at a paid turn each, run this again with --wake.",
    ]


def test_the_steps_fit_the_host_and_what_is_done_already(reviewer):
    (reviewer.bin / "tundish").unlink()
    said = install(reviewer, "codex", program=reviewer.program)
    assert "/hooks" in said and "$PATH" in said and "Subscribe" not in said


def test_under_env_the_hooks_go_by_the_variable(reviewer):
    assert "unless $TUNDISH_AS names its subscriber" in reviewer(
        "install", "claude", "--as", "@env"
    )
    reviewer.publish("q", 1)
    assert run_hook(reviewer) == ""
    assert context(run_hook(reviewer, env={"TUNDISH_AS": "reviewer"})) == batch("[q#1] 1")


def test_the_command_holds_absolute_quoted_paths_and_no_shim(reviewer):
    folder = reviewer.work / 'it\'s "a" $HOME'
    folder.mkdir()
    shutil.copy(reviewer.program, folder)
    shim = reviewer.bin / "python3"
    shim.unlink()
    shim.write_text(f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    shim.chmod(0o755)
    install(reviewer, program=f"./{folder.name}/tundish.pyz")

    words = shlex.split(installed(reviewer, "claude", "Stop")[0]["command"])
    assert [*words[:2], words[3]] == [str(PYTHON), "-ISc", str(folder / "tundish.pyz")]
    reviewer.publish("q", 1)
    assert context(run_hook(reviewer)) == batch("[q#1] 1")


def test_the_command_succeeds_even_when_the_program_is_gone(user):
    install(user)
    (user.bin / "tundish").unlink()
    [hook] = installed(user, "claude", "UserPromptSubmit")
    process = user.start("-c", hook["command"], program="sh")
    assert (process.communicate()[0], process.returncode) == (b"", 0)


def test_the_command_keeps_to_the_inbox_that_install_was_given(user):
    (user.work / "other.yml").write_text("format: 1\n")
    inbox = ["--db", "other.db", "--config", "other.yml"]
    user("subscribe", "s", "--as", "reviewer", "--queue", "q", *inbox)
    user("publish", "q", "1", *inbox)
    install(user, "claude", *inbox)
    assert context(run_hook(user)) == batch("[q#1] 1")


@pytest.mark.parametrize(("host", "setting"), [("claude", "asyncRewake"), ("codex", "async")])
def test_wake_adds_a_background_hook_at_the_stop_that_may_wait_a_week(user, host, setting):
    install(user, host, "--wake")
    ordinary, waker = installed(user, host, "Stop")
    assert (waker[setting], waker["timeout"]) == (True, 604_800)
    assert "--wake" in waker["command"] and "--wake" not in ordinary["command"]


def test_for_gaff_it_prints_a_handler_and_edits_nothing(reviewer):
    [handler] = yaml.safe_load(install(reviewer, "gaff"))["handlers"]
    program, *arguments = handler.pop("command")
    assert handler == {
        "name": "tundish",
        "events": ["session_start", "prompt", "tool_batch", "stop"],
        "every": {"tool_calls": 1, "prompts": 1},
    }
    assert os.path.isabs(program) and list(Path(reviewer.env["HOME"]).iterdir()) == []
    reviewer.publish("q", 1)
    assert reviewer(*arguments, program=program) == batch("[q#1] 1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cursor", "cursor"),
        ("claude --as a/b", "a subscriber name is"),
        ("claude --print --remove", "cannot be used together"),
        ("claude --db postgresql://me:secret@127.0.0.1:1/inbox", "must not hold a password"),
        ("claude --db postgres:/me:secret@127.0.0.1:1/inbox", "is written postgresql://"),
        ("gemini --wake", "Gemini CLI has no way to be woken"),
        ("copilot --wake", "no way to be woken"),
        ("qwen --wake", "no way to be woken"),
        ("claude --max-bytes 399", "at least 400"),
        ("claude --max-wakes 3", "only with --wake"),
        ("claude --wake --max-wakes 0", "at least 1"),
        ("gaff --as reviewer --max-bytes 4001", "at most 4000"),
        ("gaff --as @env", "needs a subscriber"),
        ("gaff --as reviewer --wake", "gaff has no way to be woken"),
        ("gaff --watch git", "--watch does not apply to gaff"),
        ("claude --watch gitlab", "gitlab"),
        ("claude --wake --no-wake", "cannot be used together"),
        ("", "name one of claude, codex"),
        ("gaff --as reviewer --project", "--project does not apply to gaff"),
    ],
)
def test_a_usage_error_writes_nothing(user, arguments, cause):
    message = user.fails(2, "install", *arguments.split(), env={"PATH": str(user.bin)})
    assert cause in message and "secret" not in message
    assert files_in(user) == []


@pytest.mark.parametrize(
    "text",
    [
        '// first\n{\n  "url": "http://x/*", // why\n  "s": "\\ud83d" /* last */\n}\n// end\n',
        '{\n  "hooks": {\n    "AfterAgent": [\n      {"hooks": []} // mine\n    ]\n  }\n}',
        '{"a":1e400,"a":2}',
    ],
)
@pytest.mark.parametrize("host", ["gemini", "qwen"])
def test_comments_and_every_other_byte_outlast_install_and_removal(reviewer, host, text):
    path = write_settings(reviewer, host, text)
    install(reviewer, host)
    assert f"hook {host}" in path.read_text()
    assert path.read_text().count("// ") == text.count("// ")
    assert "who is bound" in reviewer("doctor")
    reviewer("install", host, "--remove")
    assert path.read_text() == text


def test_the_flags_go_into_the_hooks(user):
    install(user, "claude", "--wake")
    assert "--max-wakes 10;" in installed(user, "claude", "Stop")[1]["command"]
    install(user, "claude", "--wake", "--max-wakes", 3, "--max-bytes", 4000, "--quiet")
    ordinary, waker = (hook["command"] for hook in installed(user, "claude", "Stop"))
    assert ordinary.endswith("--as reviewer --max-bytes 4000 --receipts --max-wakes 3 || true")
    assert "--wake --as reviewer --max-bytes 4000 --max-wakes 3;" in waker


@pytest.mark.parametrize("kind", ["--symlinks", "--copies"])
def test_the_hooks_outlive_the_virtualenv_that_install_ran_in(reviewer, kind):
    reviewer("-m", "venv", "--without-pip", kind, "venv", program=PYTHON)
    reviewer(reviewer.program, "install", "claude", "--as", "reviewer", program="venv/bin/python3")
    shutil.rmtree(reviewer.work / "venv")
    reviewer.publish("q", 1)
    assert context(run_hook(reviewer)) == batch("[q#1] 1")


def test_it_warns_when_two_names_would_run_in_one_folder(user):
    main = new_checkout(user.work / "main")
    user("install", "claude", "--project", "--as", "ann", cwd=new_worktree(main, "b"))
    result = user.run("install", "claude", "--project", "--as", "bob", cwd=main)
    assert result.code == 0 and "as bob (from" in result.err and "as ann (from" in result.err


@pytest.mark.parametrize("host", OWN_FILES)
def test_a_file_of_its_own_is_printed_installed_examined_and_removed(reviewer, host):
    users, projects = (
        Path(reviewer.env["HOME"]) / OWN_FILES[host][0],
        reviewer.work / OWN_FILES[host][1],
    )
    command = ("install", host, "--as", "reviewer")
    printed = reviewer(*command, "--print")
    assert not users.exists()
    assert reviewer(*command).startswith(f"installed the hooks in {users}\n")
    assert reviewer(*command).startswith("the hooks are already in")
    assert users.read_text() == printed
    assert findings(reviewer("doctor"), "ok")[host].endswith("as reviewer, who is bound")

    assert "installed twice" in reviewer.run(*command, "--project").err
    assert f"{users} and {projects}" in faults(reviewer)[host]

    reviewer("install", host, "--remove", "--project")
    assert (users.exists(), projects.exists()) == (True, False)
    reviewer("install", host, "--remove")
    assert not users.exists()


@pytest.mark.parametrize("host", OWN_FILES)
def test_anothers_file_of_the_same_name_is_left_alone(reviewer, host):
    path = Path(reviewer.env["HOME"]) / OWN_FILES[host][0]
    write_json(path, "mine")
    assert "did not write" in reviewer.fails(1, "install", host, "--as", "reviewer")
    assert reviewer("install", host, "--remove").startswith("found no")
    assert path.read_text() == '"mine"'


def test_below_the_top_of_a_checkout_each_host_has_its_own_idea_of_the_project(reviewer):
    below = new_checkout(reviewer.work) / "below"
    below.mkdir()
    warning = reviewer.run("install", "copilot", "--project", cwd=below).err
    assert "ignores" in warning and "below the top of a checkout" in warning
    reviewer("install", "opencode", "--project")
    assert "installed twice" in reviewer.run("install", "opencode", "--project", cwd=below).err


def untracked(checkout):
    return git(checkout, "status", "--porcelain", "-uall").stdout.decode().split()[1::2]


@pytest.mark.parametrize("host", ["claude", "codex", "opencode --wake"])
def test_a_projects_files_are_kept_from_git_until_their_last_removal(user, host):
    main = new_checkout(user.work / "main")
    exclude = main / ".git/info/exclude"
    before = exclude.read_bytes()
    folders = [tree / "a [b]*" for tree in (main, new_worktree(main, "b"))]
    command = ("install", *host.split(), "--as", "a", "--project")
    for folder in folders:
        folder.mkdir()
        assert user.run(*command, cwd=folder).code == 0
    for folder in folders:
        assert [untracked(each) for each in folders] == [[], []]
        user("install", host.split()[0], "--remove", "--project", cwd=folder)
    assert [path for folder in folders for path in folder.rglob("*") if path.is_file()] == []
    assert exclude.read_bytes() == before


def test_a_projects_file_that_is_also_the_users_is_not_hidden(user):
    write_json(new_checkout(user.work) / ".gemini/settings.json", {"theme": "dark"})
    assert "out of your commits" in install(user, "gemini", "--project")
    assert untracked(user.work) == [".gemini/settings.json"]


def test_the_folders_that_it_makes_are_private(user):
    install(user, "pi", umask=0o002)
    folders = [path for path in Path(user.env["HOME"]).rglob("*") if path.is_dir()]
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 3


def test_a_later_hook_of_the_users_keeps_the_place_by_which_codex_approved_it(user):
    install(user, "codex", "--wake")
    path = settings_file(user, "codex")
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append({"hooks": [MINE]})
    path.write_text(json.dumps(settings))
    user("install", "codex", "--remove")
    places = [{"hooks": []}, {"hooks": []}, {"hooks": [MINE]}]
    assert json.loads(path.read_text()) == {"hooks": {"Stop": places}}

    install(user, "codex", "--wake")
    assert json.loads(path.read_text()) == settings
    settings["hooks"]["Stop"][0]["hooks"].append(MINE)
    path.write_text(json.dumps(settings))
    assert "Approve your own hooks again" in user("install", "codex", "--remove")


def test_opencodes_list_of_plugins_is_otherwise_kept(user):
    path = Path(user.env["HOME"], ".config/opencode/tui.jsonc")
    path.parent.mkdir(parents=True)
    path.write_text(text := '{\n  // mine\n  "plugin": ["x"]\n}\n')
    install(user, "opencode", "--wake")
    assert '"./tundish-tui.js"' in path.read_text()
    user("install", "opencode", "--remove")
    assert path.read_text() == text and not path.with_name("tundish-tui.js").exists()


def in_force(said):
    return dict(line.strip().split(" has ") for line in said.splitlines() if " has --as" in line)


def put_on_path(user, name, script):
    (user.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (user.bin / name).chmod(0o755)


def test_with_no_host_it_serves_those_that_it_finds_and_removes_them_all(user):
    user.env["PATH"] = str(user.bin)
    home = Path(user.env["HOME"])
    for folder in (".gemini", ".config/opencode", ".config/gaff"):
        (home / folder).mkdir(parents=True)
    put_on_path(user, "codex", "exit 1")
    user.configure()
    flags = "--as @here --watch github,git"
    found = in_force(user("install", "--wake"))
    assert list(found) == ["Codex", "Gemini CLI", "opencode"] and user.database.exists()
    assert found["Gemini CLI"] == flags and "--wake" in found["Codex"]

    write_settings(user, "qwen", "{ broken, and none of ours")
    said = user("install", "--remove")
    assert all(f"remains at {path}\n" in said for path in (user.database, user.config, user.cache))
    assert [p for p in home.rglob("*") if p.is_file() and "tundish" in p.read_text()] == []


def test_one_hosts_broken_settings_do_not_stop_the_others(user):
    write_settings(user, "claude", "{")
    write_settings(user, "qwen", "{}")
    result = user.run("install", "--as", "a", env={"PATH": str(user.bin)})
    assert (result.code, list(in_force(result.out))) == (1, ["Qwen Code"])
    assert "cannot parse" in result.err


@pytest.mark.parametrize("host", ["claude", "codex", "pi"])
def test_it_keeps_the_flags_that_it_is_not_given(user, host):
    def after(*flags):
        [flags] = in_force(user("install", host, *flags)).values()
        return set(re.split(r" (?=--)", flags))

    kept = {"--as @env", f"--db {user.work}/a.db", "--watch none", "--max-bytes 4000"}
    after("--as", "@env", "--db", "a.db", "--watch", "none", "--wake", "--quiet")
    assert after("--max-wakes", 3) >= {"--wake", "--quiet"}
    assert after("--max-bytes", 4000) == {*kept, "--wake", "--max-wakes 3", "--quiet"}
    assert after("--no-wake", "--no-quiet") == kept
    assert "--watch none" in after("--as", "@here")


def test_the_hook_and_the_waker_both_watch(user):
    hooks = json.loads(user("install", "claude", "--wake", "--print"))["hooks"]["Stop"]
    assert ["--watch github,git" in group["hooks"][0]["command"] for group in hooks] == [True] * 2


@pytest.mark.parametrize(
    ("gh", "step"), [(None, "install GitHub's CLI"), ("exit 1", "Log in"), ("echo a-token", None)]
)
def test_it_says_whether_gh_is_ready(user, gh, step):
    if gh:
        put_on_path(user, "gh", gh)
    said = user("install", "claude", env={"PATH": str(user.bin)})
    assert ("gh auth login" in said) == bool(step) and (step or "") in said
    assert "a-token" not in said and "Subscribe" not in said


def test_a_database_that_cannot_be_made_shows_at_once(user):
    (user.work / "file").write_text("")
    assert "Mend the inbox" in user("install", "claude", "--as", "@env", "--db", "file/a.db")


@pytest.mark.parametrize("undo", ["--watch=none", "--remove"])
def test_a_sources_problem_goes_with_the_last_hook_that_watches_it(user, undo):
    for host in ("claude", "qwen"):
        user("install", host)
    user.configure()
    with Inbox(user.database, user.config) as inbox:
        feed = Feed(inbox, "github")
        feed.end_poll(feed.machine, [Problem("it is down")], 0)
    for host in ("claude", "qwen"):
        assert "it is down" in faults(user)["sources"]
        user("install", host, undo)
    assert "it is down" not in user("doctor")
