"""`send`, `reply` and `agents` as people and agents type them."""

import json

import pytest
from support import mcp_wire
from support.doctor import faults
from support.hooks import context, event
from support.repositories import git, new_checkout, new_worktree
from support.terminal import Terminal
from support.user import finish

from tundish import Inbox
from tundish.inbox.feeds import Feed, Problem
from tundish.inbox.subscribers import identify


def hook(user, folder, name):
    stdin = event(name, cwd=str(folder), session_id=folder.name)
    reply = user("hook", "claude", "--as", "@here", stdin=stdin)
    return reply and context(reply)


@pytest.fixture
def other(user):
    """The folder of `feat/a`, beside the work folder. Both have an idle agent."""
    user.set_time(1000)
    folder = new_worktree(new_checkout(user.work), "feat/a")
    for each in (user.work, folder):
        assert hook(user, each, "SessionStart") == ""
    return folder


def test_the_greeting_comes_before_the_first_item_of_one_that_had_nothing_to_join(user, other):
    assert user("send", "feat/a", stdin="Rebase.\n") == "1\twidgets:feat/a\tidle\n"
    greeting, _, item = hook(user, other, "PostToolBatch").partition("tundish: subscription=")
    assert (
        "widgets:feat/a" in greeting
        and "tundish reply" in greeting
        and "ack" not in greeting.split()
    )
    assert item.endswith("[@mail#1] from widgets:main: Rebase.\n")
    user("send", "feat/a", "Again.")
    assert hook(user, other, "PostToolBatch").startswith("tundish: subscription=")


def test_what_is_typed_in_a_submodule_is_the_projects_until_an_agent_runs_there(user, other):
    library = new_checkout(user.work.parent / "library", origin=None, branch="lib")
    git(other, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    typed = f"cd {other}/lib && tundish run -- true && tundish send widgets:main Hello."
    assert user.shell(typed).code == 0
    assert "[@mail#1] true passed" in hook(user, other, "PostToolBatch")
    assert "from widgets:feat/a: Hello." in hook(user, user.work, "PostToolBatch")
    hook(user, other / "lib", "SessionStart")
    assert user.shell(typed).code == 0
    assert hook(user, other, "PostToolBatch") == ""
    assert "[@mail#3] true passed" in hook(user, other / "lib", "PostToolBatch")


def test_the_fullest_greeting_fits_700_bytes(user):
    new_checkout(user.work, f"git@github.com:acme/{'r' * 40}.git", "b" * 100)
    user("subscribe", "github", "--queue", "github", "--auto", "--start", "new")
    user.subscribe("--share", "one", "--consume", "on-ack", to="@here")
    greeting = hook(user, user.work, "SessionStart")
    assert "lease" in greeting and "[//]: # (tundish)" in greeting
    assert len(greeting.encode()) <= 700


@pytest.mark.parametrize(
    ("env", "sender"),
    [({}, "user:"), ({"CLAUDECODE": "1"}, "widgets:main:"), ({"TUNDISH_AS": "bot"}, "bot")],
)
def test_at_a_terminal_the_sender_is_the_person_unless_a_host_started_it(user, other, env, sender):
    terminal = Terminal()
    finish(user.start("send", "feat/a", "hello", env=env, stdin=terminal.device))
    terminal.close()
    assert json.loads(user("show", 1))["from"].startswith(sender)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["feat/a", " "], "blank"),
        (["feat/a"], "blank"),
        ([], "either <agent> or --all"),
        (["--all", "feat/a", "hello"], "either <agent> or --all"),
        (["--all", "hello", "--wait", "1"], "cannot be used with --all"),
        (["feat/a", "hello", "--after", "8d"], "at most 7d"),
    ],
)
def test_a_bad_send_sends_nothing(user, other, arguments, cause):
    assert cause in user.fails(2, "send", *arguments)
    assert user("list") == ""


def test_the_table_and_one_agents_story(user, other):
    user("send", "feat/a", "One.")
    hook(user, other, "UserPromptSubmit")
    user.set_time(1020)
    user("send", "feat/a", "Two.")
    user("send", "@user", "Which region?")
    assert user("agents") == (
        "AGENT           STATE        WAITING  STANDING\n"
        "widgets:feat/a  working 20s  1\n"
        "widgets:main    idle 20s     0\n"
        "1 item waits for the person, not for an agent: tundish pull --due --as @user\n"
    )
    assert user("agents", "feat/a") == (
        "widgets:feat/a: working 20s; no waker waits for it\n"
        f"claude in {other}\n"
        "Given:\n  20s ago  [@mail#1] from widgets:main: One.\n"
        "Waiting:\n  [@mail#2] from widgets:main: Two.\n"
    )
    assert user("recall", "--as", "feat/a").endswith("[@mail#1] from widgets:main: One.\n")
    assert user("why", 2, "--as", "widgets:feat/a").endswith("\tunread\n")


def test_a_story_gives_a_message_as_it_was_read(user, other):
    user("send", "feat/a", "One.")
    hook(user, other, "UserPromptSubmit")
    user.set_time(1000 + 7200)
    assert "  2h ago  [@mail#1] from widgets:main: One.\n" in user("agents", "feat/a")


def test_a_problem_that_all_have_is_said_once_below_the_table(user, other):
    with Inbox(user.database, clock=lambda: 1000) as inbox:
        own = Problem("never pushed", identify("@here", str(other)).name)
        (feed := Feed(inbox, "github")).begin_poll(feed.machine, 60)
        feed.end_poll(feed.machine, [Problem("GitHub is down"), own], 0)
    assert user("agents").splitlines()[1:] == [
        "widgets:feat/a  idle 0s  0        PROBLEM: never pushed",
        "widgets:main    idle 0s  0",
        "PROBLEM for all: GitHub is down",
    ]


def test_the_table_tells_repositories_of_one_name_apart_and_lines_up_wide_letters(user, other):
    hook(user, new_checkout(user.root / "fork", "git@github.com:ann/widgets.git", "価格"), "Stop")
    assert user("agents") == (
        "AGENT                STATE    WAITING  STANDING\n"
        "acme/widgets:feat/a  idle 0s  0\n"
        "acme/widgets:main    idle 0s  0\n"
        "ann/widgets:価格     idle 0s  0\n"
    )


def test_a_subscription_made_for_an_unheard_branch_ends_the_fault(user):
    new_checkout(user.work)
    assert "--auto" in user.run("publish", "q", "1", "--to", "@here").err
    user("subscribe", "s", "--queue", "q", "--auto", "--filter", "true")
    user("doctor")


def test_they_are_tools_and_need_no_jq(user, other, tmp_path):
    (user.bin / "tundish").unlink()
    (user.bin / "tundish").write_bytes(user.program.read_bytes())
    (user.bin / "tundish").chmod(0o755)
    sent, listed = mcp_wire.serve(
        user, mcp_wire.tool("send", agent="feat/a", text="-"), mcp_wire.tool("agents", json=True)
    )
    assert mcp_wire.text(sent) == "1\twidgets:feat/a\tidle\n"
    assert json.loads(mcp_wire.text(listed).splitlines()[0])["waiting"] == 1
    assert hook(user, other, "UserPromptSubmit").endswith("from reviewer: -\n")


def test_to_from_names_the_reader_and_one_that_will_not_get_its_item_is_told_of(user, other):
    stream = '{"b":"feat/a"} {"b":null} {"b":"feat/a"} {"b":"nobody"}'
    result = user.run("publish", "q", "--each", "--to-from", ".b", stdin=stream)
    assert (result.code, result.out) == (2, "1\n2\n3\n")
    assert result.err.count('has no subscription on "q"') == 1 and '"nobody"' in result.err
    assert ["to" in item for item in user.json_lines("list", "q")] == [True, False, True]
    assert 'no subscription on "q"' in faults(user)["items"]
    user("subscribe", "s", "--queue", "q", "--auto", "--filter", "true")
    user("doctor")
