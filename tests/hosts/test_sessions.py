"""What hooks do across a session's events: its branch, receipts, the greeting and notices."""

import contextlib
import json
import re
import shlex
import shutil
import sqlite3

import pytest
from support.hooks import event, installed, unread
from support.postgres import NO_SETTINGS
from support.repositories import git, new_checkout, new_worktree

from tundish import Inbox, hosts
from tundish.hosts.adapter import END, FAILED
from tundish.inbox.sessions import Session


def reply(user, name, *flags, host="claude", to="reviewer", **fields):
    printed = user("hook", host, "--as", to, *flags, stdin=event(name, **fields))
    return json.loads(printed or "{}")


def text(user, name, *flags, **options):
    answer = reply(user, name, "--receipts", *flags, **options)
    return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def tags(user, name, **options):
    return re.findall(r"^\[(.*?)\]", text(user, name, **options), re.MULTILINE)


@pytest.fixture
def trees(anyone):
    """The folders of `main` and of `b`, whose agents read the items with their branch as key."""
    anyone("subscribe", "ci", "--queue", "ci", "--auto", "--filter", ".key == $branch")
    main = new_checkout(anyone.work / "main")
    return str(main), str(new_worktree(main, "b"))


def publish_for(user, *branches):
    for branch in branches:
        user("publish", "ci", "0", "--key", branch)


def test_a_tool_keeps_the_sessions_folder_and_reads_its_branch_anew(anyone, trees):
    main, other = trees
    assert tags(anyone, "UserPromptSubmit", to="@here", cwd=main) == []
    publish_for(anyone, "b", "main", "c")
    assert tags(anyone, "PostToolBatch", to="@here", cwd=other) == ["ci#2"]
    git(main, "checkout", "-b", "c")
    assert tags(anyone, "PostToolBatch", to="@here", cwd=other) == ["ci#3"]
    assert tags(anyone, "Stop", to="@here", cwd=other) == ["ci#1"]


@pytest.mark.parametrize("tool", ["EnterWorktree", "ExitWorktree"])
def test_a_tool_that_changes_worktree_moves_the_session_at_once(anyone, trees, tool):
    main, other = trees
    tags(anyone, "UserPromptSubmit", to="@here", cwd=main)
    publish_for(anyone, "main", "b")
    calls = [{"tool_name": "Bash"}, {"tool_name": tool}]
    assert tags(anyone, "PostToolBatch", to="@here", cwd=other, tool_calls=calls) == ["ci#2"]
    assert tags(anyone, "PostToolBatch", to="@here", cwd=main) == []
    assert tags(anyone, "PostToolUse", to="@here", cwd=main, tool_name=tool) == ["ci#1"]


def test_a_session_stays_with_its_project_in_a_submodule_but_not_in_a_worktree(anyone, trees):
    main = trees[0]
    library = new_checkout(anyone.work / "library", origin=None, branch="lib")
    git(main, "-c", "protocol.file.allow=always", "submodule", "add", library, "a lib")
    git(main, "worktree", "add", "a lib2", "-b", "c")
    tags(anyone, "UserPromptSubmit", to="@here", cwd=main)
    inside = {"to": "@here", "cwd": f"{main}/a lib"}
    for n, name in enumerate(["UserPromptSubmit", "PostToolBatch", "Stop"], start=1):
        publish_for(anyone, "main")
        assert tags(anyone, name, **inside) == [f"ci#{n}"]
    publish_for(anyone, "c", "lib")
    assert tags(anyone, "Stop", to="@here", cwd=f"{main}/a lib2") == ["ci#4"]
    assert tags(anyone, "SessionStart", session_id="starts-there", **inside) == ["ci#5"]


@pytest.mark.parametrize(
    ("host", "name", "moment"),
    [
        *((host, "SessionEnd", END) for host in ("claude", "codex", "gemini", "copilot", "qwen")),
        ("opencode", "dispose", END),
        ("pi", "session_shutdown", END),
        ("claude", "StopFailure", FAILED),
        ("qwen", "StopFailure", FAILED),
        ("opencode", "session.error", FAILED),
        ("pi", "agent_settled", FAILED),
    ],
)
def test_an_end_or_a_failure_takes_nothing(reviewer, host, name, moment):
    read = hosts.load(host).read({"hook_event_name": name, "source": "startup"})
    assert (read.moment, read.takes_items, read.needs_greeting) == (moment, False, False)
    reviewer.publish("q", 1)
    assert reply(reviewer, name, host=host) == {} and unread(reviewer) == 1


@pytest.mark.parametrize(
    ("prompt", "is_from_person"),
    [
        ('<agent-message from="a">Done.', False),
        ("\n<cross-session-message>", False),
        ("<task-notification>", False),
        ("What is an <agent-message>?", True),
    ],
)
def test_another_agents_message_is_not_a_persons_prompt(prompt, is_from_person):
    fields = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    assert hosts.load("claude").read(fields).is_from_person == is_from_person


def test_a_codex_tool_in_a_session_with_no_known_folder_takes_nothing(anyone, trees):
    publish_for(anyone, "b")
    assert tags(anyone, "PostToolUse", host="codex", to="@here", cwd=trees[1]) == []


def test_with_nothing_to_join_it_says_nothing_and_is_known_all_the_same(user):
    assert reply(user, "SessionStart", "--notify", to="@here", cwd=str(user.work)) == {}
    assert [agent["folder"] for agent in user.json_lines("agents", "--json")] == [str(user.work)]


def test_an_idle_hook_of_a_new_session_does_not_wait_for_a_writer(user):
    user("subscribe", "ci", "--queue", "ci", "--auto", "--start", "new")
    user("pull", "--due", "--as", "@here")
    with contextlib.closing(sqlite3.connect(user.database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert reply(user, "UserPromptSubmit", "--receipts", to="@here", cwd=str(user.work)) == {}


@pytest.mark.parametrize("change", [{"folder": "/b"}, {"wakes": 0}, {"needs_greeting": 1}])
def test_what_no_later_event_would_make_up_for_outlasts_a_writer(tmp_path, change):
    database, waited = tmp_path / "inbox.db", [0.0]
    with Inbox(database, NO_SETTINGS) as inbox:
        inbox.publish("q", 1)
        Session(inbox, "s").note(folder="/a", wakes=3)
    with contextlib.closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN IMMEDIATE")

        def stopwatch():
            waited[0] += 0.02
            if waited[0] > 0.5:
                writer.rollback()
            return waited[0]

        with Inbox(database, NO_SETTINGS, stopwatch=stopwatch) as inbox:
            Session(inbox, "s").note(**change)
            assert change.items() <= vars(Session(inbox, "s")).items()


@pytest.mark.parametrize("origin", ["git@github.com:acme/w.git", "https://github.com/acme/w", ""])
def test_an_idle_hook_in_a_worktree_starts_no_other_program(user, origin):
    folder = new_worktree(new_checkout(user.work / "main", origin), "b")
    user("subscribe", "ci", "--queue", "ci", "--auto", "--filter", ".key == $branch")
    user("install", "claude", "--watch", "none")
    reply(user, "SessionStart", to="@here", cwd=str(folder))
    words = shlex.split(installed(user, "claude", "Stop")[0]["command"])[:-2]
    trace = ["--trace=%process", "--output=calls", *words]
    for name in ("UserPromptSubmit", "PostToolBatch", "Stop"):
        assert user(*trace, program="strace", stdin=event(name, cwd=str(folder))) == ""
        calls = re.findall(r"^\w+", (user.work / "calls").read_text(), re.MULTILINE)
        assert calls == ["execve", "exit_group"]


def test_a_prompt_whose_hook_failed_leaves_nothing_for_a_tool_to_confirm(reviewer):
    reviewer.publish("q", 1)
    assert tags(reviewer, "UserPromptSubmit") == ["q#1"]
    reviewer.configure("colour: red")
    reviewer.run("hook", "claude", "--as", "reviewer", stdin=event("UserPromptSubmit"))
    reviewer.configure()
    assert [tags(reviewer, "PostToolBatch") for _ in range(2)] == [["q#1"], []]


def test_a_hook_that_runs_only_at_prompts_can_do_without_receipts(reviewer):
    reviewer.publish("q", 1)
    replies = [reply(reviewer, "UserPromptSubmit", "--no-receipts") for _ in range(2)]
    assert [bool(each) for each in replies] == [True, False]


@pytest.mark.parametrize(
    ("name", "fields", "confirms"),
    [
        ("PostToolUse", {}, True),
        ("PostToolUse", {"tool_response": "x" * 100_000}, True),
        ("Stop", {"stop_hook_active": True}, True),
        ("UserPromptSubmit", {"prompt": "tundish: subscription=s subscriber=reviewer"}, False),
        ("UserPromptSubmit", {"prompt": "hello"}, False),
        ("PostToolUse", {"agent_id": "sub"}, False),
        ("PostToolUse", {"session_id": "another"}, False),
    ],
)
def test_only_a_sign_that_its_model_ran_confirms_a_delivery(reviewer, name, fields, confirms):
    reviewer.publish("q", 1)
    assert tags(reviewer, "Stop", host="codex") == ["q#1"]
    text(reviewer, name, host="codex", **fields)
    again = tags(reviewer, "SessionStart", host="codex", session_id="next")
    assert again == ([] if confirms else ["q#1"])


@pytest.mark.parametrize(
    ("name", "fields"),
    [("PreCompress", {}), ("BeforeAgent", {"prompt": "tundish: subscription=s"})],
)
def test_an_aside_leaves_a_delivery_for_the_stop_to_confirm(reviewer, name, fields):
    reviewer.publish("q", 1)
    assert tags(reviewer, "BeforeAgent", host="gemini") == ["q#1"]
    assert tags(reviewer, name, host="gemini", **fields) == []
    text(reviewer, "AfterAgent", host="gemini")
    assert tags(reviewer, "BeforeAgent", host="gemini") == []


def test_copilots_start_does_not_repeat_what_came_with_the_prompt_before_it(reviewer):
    reviewer.publish("q", 1)
    assert tags(reviewer, "UserPromptSubmit", host="copilot") == ["q#1"]
    for name in ("SessionStart", "PostToolUse", "UserPromptSubmit"):
        assert tags(reviewer, name, host="copilot") == []


@pytest.mark.parametrize(
    ("unfinished", "again"), [("SessionStart", []), ("UserPromptSubmit", ["q#1"])]
)
def test_copilots_start_neither_leaves_a_doubt_nor_acts_on_one(reviewer, unfinished, again):
    """It runs at once with the first prompt's hook, and a running hook looks like a failed one."""
    reviewer.publish("q", 1)
    assert tags(reviewer, "UserPromptSubmit", host="copilot") == ["q#1"]
    reviewer.configure("colour: red")
    reviewer.run("hook", "copilot", "--as", "reviewer", stdin=event(unfinished))
    reviewer.configure()
    assert tags(reviewer, "SessionStart", host="copilot") == []
    assert tags(reviewer, "PostToolUse", host="copilot") == again


@pytest.mark.parametrize("session", [None, "", 7, "a\0b", "x" * 5000], ids=lambda s: repr(s)[:9])
def test_an_event_with_no_usable_session_is_delivered_once(anyone, session):
    anyone.subscribe(to="reviewer")
    anyone.publish("q", 1)
    given = [tags(anyone, "UserPromptSubmit", session_id=session) for _ in range(2)]
    assert given == [["q#1"], []]


@pytest.mark.parametrize(
    ("name", "fields"),
    [("SessionStart", {"source": "clear"}), ("PreCompress", {"trigger": "manual"})],
)
def test_gemini_is_greeted_once_at_the_next_prompt_and_with_no_angles(reviewer, name, fields):
    reviewer.publish("q", 1)
    assert text(reviewer, name, host="gemini", **fields) == ""
    greeting = text(reviewer, "BeforeAgent", host="gemini")
    assert "tundish ack ID --as SUBSCRIBER" in greeting and "[q#1] 1" in greeting
    assert not {"<", ">"} & set(greeting)
    assert text(reviewer, "AfterAgent", host="gemini") == ""
    assert text(reviewer, "BeforeAgent", host="gemini") == ""


def test_the_greeting_names_the_newest_ten_items_that_await_an_ack(anyone):
    anyone.subscribe("--consume", "on-ack", to="reviewer")
    anyone.publish("q", *range(12))
    anyone("pull", "--due", "--as", "reviewer")
    anyone("ack", 12, "--as", "reviewer")
    greeting = text(anyone, "SessionStart", source="compact")
    assert re.findall(r"\[q#(\d+)\]", greeting) == [str(n) for n in range(2, 12)]
    assert "tundish recall --as reviewer --unacked" in greeting


def test_a_greeting_and_a_full_pull_fit_in_what_hosts_take(user):
    queue = "é" * 500
    user.subscribe("--consume", "on-ack", to="reviewer", queue=queue)
    user.publish(queue, *range(10))
    user("pull", "--due", "--as", "reviewer", "--json")
    user.publish(queue, "x" * 20_000)
    assert 8000 < len(text(user, "SessionStart", "--max-bytes", 8000).encode()) < 10_000


@pytest.mark.parametrize(
    ("host", "name", "notice"),
    [
        ("claude", "UserPromptSubmit", "tundish: gave the agent 2 items from s (#1, #2)"),
        ("codex", "Stop", "tundish: gave the agent 2 items from s (#1, #2)"),
        ("gemini", "BeforeAgent", None),
    ],
)
def test_the_person_is_told_what_was_delivered(reviewer, host, name, notice):
    reviewer.publish("q", 1, 2)
    assert reply(reviewer, name, "--notify", host=host).get("systemMessage") == notice


@pytest.mark.parametrize("first", ["SessionStart", "BeforeAgent"])
def test_the_person_is_told_of_each_fault_once_at_a_start_or_prompt(user, first):
    def is_told(name, config):
        user.configure(config)
        result = user.run("hook", "gemini", "--as", "@here", "--notify", stdin=event(name))
        assert result.code == 0 and bool(result.err) == bool(config)
        return json.loads(result.out or "{}") == {"systemMessage": result.err[:-1]}

    assert [is_told(name, "colour: red") for name in ("AfterAgent", first)] == [False, True]
    configs = ["colour: red", "size: 9", "", "colour: red"]
    assert [is_told("BeforeAgent", config) for config in configs] == [False, True, False, True]


def test_the_person_is_told_at_every_start_that_filters_cannot_run(reviewer):
    reviewer.subscribe("--filter", "true", name="s", to="reviewer")
    reviewer.publish("q", 1)
    assert "jq" not in reply(reviewer, "SessionStart", "--notify")["systemMessage"]
    shutil.rmtree(reviewer.cache)
    (reviewer.bin / "tundish").unlink()
    shutil.copy(reviewer.program, reviewer.bin / "tundish")  # with no wheel beside it
    reviewer.publish("q", 2)
    for _ in range(2):
        assert "expressions need jq" in reply(reviewer, "SessionStart", "--notify")["systemMessage"]


def test_the_person_but_not_the_model_is_told_of_a_stopped_publisher(reviewer):
    reviewer.set_time(1000)
    reviewer("publish", "ci", "1", "--expect-every", "1m")
    reviewer.set_time(2000)
    answer = reply(reviewer, "SessionStart", "--notify")
    assert 'publisher of "ci" has stopped' in answer.pop("systemMessage")
    assert answer == reply(reviewer, "SessionStart")


@pytest.mark.parametrize("queue", ["github", "ci"])
def test_only_an_agent_on_the_github_queue_is_told_to_mark_its_comments(user, queue):
    user("subscribe", "s", "--queue", queue, "--auto", "--start", "new")
    greeting = text(user, "SessionStart", to="@here", cwd=str(user.work))
    assert ("[//]: # (tundish)" in greeting) == (queue == "github")
