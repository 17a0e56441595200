"""`hook --wake` waits for an item, and asks for a paid turn only when one is worth it."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support.hazards import wait_until_asleep
from support.hooks import WAKE_LINE, event, installed, unread
from support.repositories import git, new_checkout
from support.user import Result, finish, wait_until

WOKE, ENDED_QUIETLY = Result(75, "", f"{WAKE_LINE}\n"), Result(0, "", "")
WAKER = "tundish hook claude --as reviewer --wake"


def start(user, command=WAKER, session="one", **options):
    program, *arguments = shlex.split(command)
    process = user.start(*arguments, program=program, **options)
    process.stdin.write(event("Stop", session_id=session, stop_hook_active=True).encode())
    process.stdin.close()
    return process


def posts(user):
    """What the waiters have left in the cache to say that they are there."""
    return {path.read_bytes() for path in user.cache.glob("waiter-" + "?" * 32)}


def start_waiting(user, *arguments, **options):
    before = posts(user)
    process = start(user, *arguments, **options)
    wait_until(lambda: posts(user) - before)
    return process


def assert_keeps_waiting(process):
    """It looks at the inbox between naps, so after three more it has seen all that is there.

    Counting them, not seconds, keeps a waiter that is merely slow from passing.
    """
    naps, last = 0, None

    def has_napped_thrice():
        nonlocal naps, last
        assert process.poll() is None, finish(process)
        now = nap_of(process)
        naps += now is not None and now != last
        last = now or last
        return naps > 3

    wait_until(has_napped_thrice)


def nap_of(process):
    """While it sleeps on a timer or a FIFO, a number that tells this sleep from the others."""
    folder = Path(f"/proc/{process.pid}")
    if not re.search("poll|select", (folder / "wchan").read_text()):
        return None
    return re.search(r"^voluntary_ctxt_switches:\s*(\d+)", (folder / "status").read_text(), re.M)[1]


def set_rules(user, *rules):
    user("subscribe", "s", "--as", "reviewer", "--queue", "q", *rules)


def pretend_codex(user, script):
    (user.bin / "codex").write_text(f"#!/bin/sh\n{script}\n")
    (user.bin / "codex").chmod(0o755)


def test_a_publish_wakes_the_agent_and_consumes_nothing(anyone):
    set_rules(anyone)
    waiter = start_waiting(anyone, env=anyone.timeless)
    wait_until_asleep(waiter)
    anyone.publish("q", "text that must not be in the wake line")
    assert finish(waiter) == WOKE
    assert unread(anyone) == 1
    assert posts(anyone) == set()


def test_it_outlasts_the_hooks_deadline_and_items_that_would_not_be_delivered(reviewer):
    set_rules(reviewer, "--filter", '.payload + "" == "wanted"')
    waiter = start_waiting(reviewer)
    reviewer.publish("q", "unwanted", {"a filter": "error"})
    reviewer.publish("elsewhere", "wanted")
    assert_keeps_waiting(waiter)
    assert_keeps_waiting(waiter)
    reviewer.publish("q", "wanted")
    assert finish(waiter) == WOKE


def test_it_waits_for_the_interval_to_come_due(reviewer):
    reviewer.set_time(1000)
    set_rules(reviewer, "--every", "1m", "--limit", 1)
    reviewer.publish("q", 1, 2)
    reviewer("pull", "--due", "--as", "reviewer")
    waiter = start_waiting(reviewer)
    assert_keeps_waiting(waiter)
    reviewer.set_time(1060)
    assert finish(waiter) == WOKE


def test_an_item_that_is_never_pulled_wakes_only_once(reviewer):
    reviewer.publish("q", 1)
    assert finish(start(reviewer)) == WOKE
    waiter = start_waiting(reviewer)
    assert_keeps_waiting(waiter)
    reviewer.publish("q", 2)
    assert finish(waiter) == WOKE


def test_each_attempt_at_a_leased_item_wakes_once(reviewer):
    reviewer.set_time(1000)
    set_rules(reviewer, "--share", "one", "--consume", "on-ack", "--lease", "1m")
    reviewer.publish("q", 1)
    assert finish(start(reviewer)) == WOKE
    reviewer("pull", "--due", "--as", "reviewer")
    reviewer.set_time(1060)
    assert finish(start(reviewer)) == WOKE
    assert_keeps_waiting(start_waiting(reviewer))


def test_an_agents_newest_waiter_takes_over_and_leaves_other_agents_alone(reviewer):
    old = start_waiting(reviewer)
    of_another_agent = start_waiting(reviewer, session="two")
    new = start_waiting(reviewer)
    assert finish(old) == ENDED_QUIETLY
    assert_keeps_waiting(of_another_agent)
    assert new.poll() is None


def test_what_a_killed_waiter_left_in_the_cache_is_cleared_away_in_time(reviewer):
    killed = start_waiting(reviewer)
    killed.kill()
    [left] = reviewer.cache.glob("waiter-*")
    os.utime(left, (0, 0))
    start_waiting(reviewer, session="two")
    wait_until(lambda: not left.exists())


@pytest.mark.parametrize("command", [WAKER, f"sh -c '{WAKER}; true'"], ids=["child", "in a shell"])
def test_it_ends_with_its_host(reviewer, command):
    run_child = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    host = start_waiting(reviewer, f"{sys.executable} -c '{run_child}' {command}")
    host.kill()
    # The waiter holds the host's pipes, so they close only when it has ended too.
    assert finish(host) == Result(-9, "", "")


def test_it_ends_when_nobody_is_left_to_hear_it(reviewer):
    waiter = start_waiting(reviewer)
    waiter.stderr.close()
    assert wait_until(lambda: waiter.poll() is not None) and waiter.returncode == 0


@pytest.mark.parametrize(("session", "result"), [("one", ENDED_QUIETLY), ("another", WOKE)])
def test_it_does_not_wait_in_a_claude_code_that_runs_one_prompt(reviewer, session, result):
    reviewer.publish("q", 1)
    env = {"CLAUDE_CODE_SESSION_ATTENDED": "0", "CLAUDE_CODE_SESSION_ID": session}
    assert finish(start(reviewer, env=env)) == result


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{WAKER} --config gone.yml", "gone.yml"),
        (f"{WAKER} --nope", "--nope"),
        (f"{WAKER} --max-bytes 1", "at least 400"),
    ],
)
def test_a_fault_never_wakes(reviewer, command, cause):
    reviewer.publish("q", 1)
    result = finish(start(reviewer, command))
    assert (result.code, result.out) == (0, "")
    assert cause in result.err and WAKE_LINE not in result.err


def test_one_that_holds_no_subscription_is_woken_by_a_message(reviewer):
    waiter = start_waiting(reviewer)
    reviewer("hook", "claude", "--as", "reviewer", stdin=event("Stop"))
    reviewer("unsubscribe", "s", "--as", "reviewer")
    wait_until(lambda: reviewer.json_lines("agents", "--json")[0]["wakeable"])
    reviewer("send", "reviewer", "hello")
    assert WAKE_LINE in finish(waiter).err
    assert not reviewer.json_lines("agents", "--json")[0]["wakeable"]


def test_a_subagents_stop_starts_no_waiter(reviewer):
    reviewer.publish("q", 1)
    assert reviewer(*WAKER.split()[1:], stdin=event("Stop", agent_id="sub")) == ""


def test_the_installed_command_turns_only_a_wake_into_exit_2(make_user, built, tmp_path):
    user = make_user(shutil.copy(built, tmp_path))
    set_rules(user)
    user("install", "claude", "--as", "reviewer", "--wake")
    command = shlex.join(["sh", "-c", installed(user, "claude", "Stop")[1]["command"]])
    user.publish("q", 1)
    assert finish(start(user, command)) == Result(2, "", f"{WAKE_LINE}\n")

    assert finish(start(user, command, env={"TUNDISH_AS": "no name"})).code == 0
    os.remove(user.program)
    assert start(user, command).wait() == 0


def test_codex_is_woken_through_its_queue(reviewer):
    pretend_codex(reviewer, 'printf "%s\\n" "$@" >arguments')
    reviewer.publish("q", 1)
    assert finish(start(reviewer, "tundish hook codex --as reviewer --wake")) == ENDED_QUIETLY
    arguments = (reviewer.work / "arguments").read_text().splitlines()
    assert arguments == ["queue", "--thread", "one", "--message", WAKE_LINE]


@pytest.mark.parametrize(
    ("session", "message"),
    [
        ("one", "codex could not wake the agent: no such thread"),
        (None, "the hook event has no usable session_id, so there is no agent to wake"),
        ("--help", "the hook event has no usable session_id, so there is no agent to wake"),
    ],
)
def test_a_codex_that_cannot_be_woken_is_reported(reviewer, session, message):
    pretend_codex(reviewer, "echo no such thread >&2; exit 1")
    reviewer.publish("q", 1)
    waiter = start(reviewer, "tundish hook codex --as reviewer --wake", session)
    assert finish(waiter) == Result(0, "", f"tundish: {message}\n")


def test_it_follows_the_branch_and_waits_for_something_to_join(anyone):
    new_checkout(anyone.work)
    waiter = start_waiting(anyone, "tundish hook claude --as @here --wake")
    anyone("subscribe", "ci", "--queue", "ci", "--auto", "--filter", ".key == $branch")
    anyone("publish", "ci", "1", "--key", "other")
    wait_until(lambda: ":main:" in anyone("status"))
    assert_keeps_waiting(waiter)
    git(anyone.work, "checkout", "-b", "other")
    assert finish(waiter) == WOKE


def test_waking_pauses_at_the_cap_until_a_person_gives_a_prompt(anyone):
    def hook(name, **fields):
        flags = ["--as", "reviewer", "--max-wakes", 2]
        return anyone("hook", "claude", *flags, stdin=event(name, **fields))

    set_rules(anyone)
    for prompt in (f"Stop hook feedback: {WAKE_LINE}", "<task-notification>done"):
        assert hook("Stop") == ""
        anyone.publish("q", 1)
        assert finish(start(anyone, f"{WAKER} --max-wakes 2")) == WOKE
        hook("UserPromptSubmit", prompt=prompt)
    told = hook("Stop", stop_hook_active=True)
    assert json.loads(told)["systemMessage"].startswith("tundish: waking is paused after 2 wakes")

    anyone.publish("q", 3)
    assert finish(start(anyone, f"{WAKER} --max-wakes 2")) == Result(0, told, "")
    assert "[q#3]" in hook("UserPromptSubmit", prompt="carry on")
    anyone.publish("q", 4)
    assert finish(start(anyone, f"{WAKER} --max-wakes 2")) == WOKE


def test_a_codex_thread_that_was_cleared_away_is_no_longer_woken(reviewer):
    waiter = start_waiting(reviewer, "tundish hook codex --as reviewer --wake")
    cleared = event("SessionStart", session_id="two", source="clear")
    reviewer("hook", "codex", "--as", "reviewer", stdin=cleared)
    assert finish(waiter) == ENDED_QUIETLY
