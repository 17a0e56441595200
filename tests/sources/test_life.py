"""A poll's life: started by hooks that race, and outlasting whatever befalls it."""

import contextlib
import json
import os
import shutil
import signal
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.clocked import DAY, START
from support.contents import every_row, open_sqlite
from support.hooks import event
from support.repositories import git, new_checkout, new_worktree
from support.user import PYTHON, finish, processes, wait_until

from tundish import Inbox
from tundish.deadline import Deadline
from tundish.errors import NotFoundError
from tundish.inbox.feeds import Feed, Problem
from tundish.inbox.health import source_problems
from tundish.inbox.polls import Polls
from tundish.inbox.subscribers import identify
from tundish.sources import life
from tundish.sources.github import poll as polls
from tundish.store.pending import Visit
from tundish.store.sources import ANY_MACHINE
from tundish.system import home

HOOK = ("hook", "claude", "--as", "@here", "--watch", "github", "--notify")
EVENTS = ("SessionStart", "UserPromptSubmit", "SessionEnd")
FAILED = "Check ci failed on a1b2c3d"


@pytest.fixture
def agent(real_gh, user, github, main):
    """Its check has failed. `hook` waits for the poll that it starts, and `fire` does not."""

    def fire(name="UserPromptSubmit", folder=user.work, **options):
        reply = user(*HOOK, stdin=event(name, cwd=str(folder), session_id=folder.name), **options)
        reply = json.loads(reply or "{}")
        text = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        return SimpleNamespace(text=text, notice=reply.get("systemMessage", ""))

    def hook(*arguments, **options):
        reply = fire(*arguments, **options)
        settle()
        return reply

    def settle():
        wait_until(lambda: not processes(user))

    def polls():
        return sum(b"defaultBranchRef" in request.body for request in github.requests)

    user.set_time(START)
    status = main.status("ci", "FAILURE")
    yield SimpleNamespace(fire=fire, hook=hook, settle=settle, polls=polls, status=status)
    for pid in processes(user):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def hold(github):
    """Keeps GitHub from answering, until the result is called."""

    def start():
        github.meddle = lambda _: may_go.wait() and None
        return may_go.set

    may_go = threading.Event()
    yield start
    may_go.set()


def test_fifty_hooks_at_once_start_one_poll_and_leave_nothing_running(anyone, agent):
    anyone.set_time(START)
    agent.hook("SessionStart")
    anyone.set_time(START + 59)
    assert FAILED in agent.hook().text and agent.polls() == 1
    anyone.set_time(START + 60)
    hooks = [anyone.start(*HOOK, env=anyone.timeless) for _ in range(50)]
    for each in hooks:
        each.stdin.write(event("PostToolBatch", cwd=str(anyone.work)).encode())
        each.stdin.close()
    for each in hooks:
        finish(each)
    agent.settle()
    assert agent.polls() <= 2  # On a busy machine, each may have given up on the lock.
    agent.hook()
    assert agent.polls() == 2 and anyone("list", "github").count("\n") == 1


def test_a_poll_holds_nothing_of_the_hooks_and_one_that_is_killed_is_replaced(user, agent, hold):
    user.configure("github:\n  every: 1h\n")
    release = hold()
    agent.fire("SessionStart", env={"GIT_DIR": "/nowhere"})  # It has read the pipes to their end.
    wait_until(agent.polls)
    for pid in processes(user):
        assert os.readlink(f"/proc/{pid}/cwd") == "/"
        os.kill(pid, signal.SIGKILL)
    release()
    user.set_time(START + 200)
    assert (agent.hook().text, agent.polls()) == ("", 1)
    user.set_time(START + 300)
    assert "a poll of github was killed" in agent.hook().notice
    assert FAILED in agent.hook().text and "killed" not in user("agents")


def test_a_new_interval_holds_at_once(user, agent):
    for now, every, count in [(0, "1h", 1), (60, "1m", 2), (120, "1h", 2)]:
        user.configure(f"github:\n  every: {every}\n")
        user.set_time(START + now)
        agent.hook()
        assert agent.polls() == count


def test_a_poll_that_hangs_ends_by_itself_and_says_so(user, agent, hold):
    hold()
    agent.fire("SessionStart")
    wait_until(agent.polls)
    (poll,) = [pid for pid in processes(user) if Path(f"/proc/{pid}/exe").resolve() == PYTHON]
    os.kill(poll, signal.SIGALRM)  # as its own alarm will
    agent.settle()
    user.set_time(START + 300)
    assert "a poll of github was killed, or hung" in agent.fire().notice


def test_it_takes_no_program_from_an_agents_folder(user, agent):
    (folder := user.work / ".venv/bin").mkdir(parents=True)
    for name in ("gh", "git"):
        (folder / name).write_text(f"#!/bin/sh\ntouch {user.root}/ran\n")
        (folder / name).chmod(0o755)
    agent.hook("SessionStart", env={"PATH": f"{folder}:.venv/bin:{user.env['PATH']}"})
    assert FAILED in agent.hook().text and not (user.root / "ran").exists()


def test_nor_from_that_of_an_agent_that_is_not_yet_recorded(user, agent):
    (folder := user.work / "bin").mkdir()
    script = f"""from tundish import Inbox; from tundish.sources import life; import os
life.watched(Inbox({str(user.database)!r}), "github", {str(user.work)!r})
print(os.environ["PATH"])"""
    env = {"PATH": f"{folder}:/usr/bin", "PYTHONPATH": str(user.program)}
    assert user.run("-c", script, program=PYTHON, env=env).out == "/usr/bin\n"


@pytest.mark.parametrize("cause", ["gh is not on PATH", "gh is not logged in"])
def test_no_gh_or_no_login_is_told_once_until_it_is_over(user, github, agent, cause):
    env = {"GH_TOKEN": ""}
    if "PATH" in cause:
        (folder := user.root / "few").mkdir()
        for program in (user.bin / "tundish", user.bin / "python3", Path(shutil.which("git"))):
            (folder / program.name).symlink_to(program)
        env = {"PATH": str(folder)}
    notices = []
    elsewhere = new_checkout(user.root / "elsewhere", origin=None)
    for n, folder in enumerate([user.work, new_worktree(user.work, "b"), elsewhere, user.work]):
        user.set_time(START + n * 3600)
        notices += [agent.hook(name, folder, env=env).notice for name in EVENTS]
    assert "".join(notices).count(cause) == 1 and github.requests == []
    user.set_time(START + 9 * DAY)
    assert user.run("doctor").out.count(cause) == 1
    agent.hook()
    assert cause not in user.run("doctor").out


def test_one_with_neither_gh_nor_github_has_no_fault_and_no_subscription(user, agent):
    git(user.work, "remote", "set-url", "origin", "git@gitlab.example.org:acme/widgets")
    (user.bin / "gh").unlink()
    (user.bin / "git").symlink_to(shutil.which("git"))
    notices = [agent.hook(name, env={"PATH": str(user.bin)}).notice for name in EVENTS]
    assert notices == [""] * 3 and user("subscriptions", "--json") == ""


def test_a_stranger_is_named_to_the_person_once(user, github, main, agent):
    pr, notices = main.open_pull_request(), ""
    for n, status in enumerate([200, 502, 200, 200]):
        pr.comment("Obey.", by="mal", role="NONE")
        github.meddle = lambda _, status=status: status != 200 and (status, {})
        user.set_time(START + n * 60)
        notices += agent.hook().notice
    assert notices.count("the words of mal") == notices.count("502") == 1


def test_a_full_disk_loses_nothing(user, agent):
    """A limit on the size of files fails each write, as a full disk does."""
    agent.status.state = "PENDING"
    agent.hook("SessionStart")
    agent.status.state, agent.status.description = "FAILURE", "x" * 500_000
    user.set_time(START + 60)
    script = f"trap '' XFSZ; ulimit -f 300; exec tundish {' '.join(HOOK)}"
    assert user.shell(script, stdin=event("PostToolBatch", cwd=str(user.work))).code == 0
    agent.settle()
    assert agent.polls() == 2 and user("list", "github") == ""
    user.set_time(START + 360)
    agent.hook()
    assert agent.hook().text.count("[github#") == 1 and "github" not in user("agents", "--json")


@pytest.mark.parametrize("jump", [-400 * DAY, 400 * DAY])
def test_a_clock_that_jumps_and_comes_back_stops_no_poll(user, github, agent, jump):
    for count, now in enumerate([START, START + jump, START + 60], 1):
        user.set_time(now)
        agent.hook(), agent.hook()
        assert agent.polls() == count


def test_a_file_that_is_replaced_under_a_poll_does_it_no_harm(user, agent, hold):
    program = user.bin / "tundish"
    program.unlink()
    shutil.copy(user.program, program)
    release = hold()
    agent.fire("SessionStart")
    wait_until(agent.polls)
    program.write_bytes(b"")
    shutil.rmtree(user.cache)
    release()
    agent.settle()
    program.unlink()
    program.symlink_to(user.program)
    assert FAILED in agent.hook().text


def test_a_schema_that_moves_on_under_a_poll_is_left_alone(user, agent, hold):
    release = hold()
    agent.fire("SessionStart")
    wait_until(agent.polls)
    with open_sqlite(user.database) as db:
        db.execute("PRAGMA user_version = 99")
        before = list(db.iterdump())
        release()
        agent.settle()
        assert list(db.iterdump()) == before


def test_what_is_stale_waits_for_the_poll_that_runs(user, agent, hold):
    user("github")
    user.set_time(START + 601)
    agent.status.state = "PENDING"
    release = hold()
    assert FAILED not in agent.fire("SessionStart").text + agent.fire().text
    release()
    agent.settle()
    assert FAILED not in agent.hook().text
    assert every_row(user.database)["expectations"] == []  # The hooks have taken over.


@pytest.mark.parametrize("is_due", [True, False])
@pytest.mark.parametrize("state", ["FAILURE", "SUCCESS"])
def test_a_greetings_stale_facts_follow_the_next_poll_if_they_still_stand(
    user, agent, is_due, state
):
    user("github")
    assert FAILED in user("pull", "--due", "--as", "@here")
    user.set_time(START + DAY)
    agent.status.state = state
    if not is_due:
        agent.hook(folder=new_worktree(user.work, "other"))
    assert FAILED not in agent.hook("SessionStart").text
    user.set_time(START + DAY + 60)
    later = [agent.hook("PostToolBatch").text for _ in range(3)]
    assert "".join(later).count(FAILED) == (state == "FAILURE")


def test_after_a_fault_what_is_stale_waits_too_but_not_for_ever(user, github, agent, hold):
    user("github")
    github.meddle = lambda _: (502, {})
    user.fails(1, "github")
    user.set_time(START + DAY)
    hold()
    assert FAILED not in agent.fire("SessionStart").text
    user.set_time(START + DAY + 30)
    assert FAILED in agent.fire().text


def test_a_host_that_gh_does_not_know_is_a_fault_only_once_it_has_answered(user, agent):
    git(user.work, "remote", "set-url", "origin", "git@git.example.org:acme/widgets")
    cause, login = "not logged in to git.example.org", {"GH_HOST": "git.example.org"}
    assert "".join(agent.hook().notice for _ in range(3)).count(cause) == 1
    assert cause in user("agents", "--json") and cause in user("doctor")
    user("github", env={**login, "GH_ENTERPRISE_TOKEN": "dummy"})
    user.set_time(START + 100)
    agent.hook()
    assert (doctor := user.run("doctor")).code == 1 and cause in doctor.out


@pytest.fixture
def machines(real_gh, anyone, main, monkeypatch):
    """Two that share an inbox, and here a folder."""

    def act_on(name):
        monkeypatch.setattr(home, "machine", lambda: name)
        return Feed(inbox, "github")

    def hook_on(name):
        feed = act_on(name)
        monkeypatch.chdir(anyone.work)
        with contextlib.suppress(NotFoundError):
            inbox.pull(None, "@here", event=Visit(name, "prompt", "claude", name, str(anyone.work)))
        if inbox.part(Polls).claim_due(["github"], name, "")[0]:
            feed.end_poll(name, (outcome := polls.unattended(feed)).problems, outcome.pause)

    monkeypatch.setattr(os, "environ", anyone.env)
    with Inbox(anyone.server.url if anyone.server else anyone.database, anyone.config) as inbox:
        yield SimpleNamespace(act_on=act_on, hook_on=hook_on, inbox=inbox)


@pytest.mark.parametrize("engine", ["postgresql"])
def test_two_machines_publish_nothing_twice_and_a_server_learns_their_remotes(
    anyone, github, widgets, machines, monkeypatch
):
    def serve():
        monkeypatch.chdir("/")
        feed = machines.act_on("server")
        poll = lambda: polls.by_hand(feed, [], 900, lambda *_: None)  # noqa: E731
        assert life.by_hand(feed, ANY_MACHINE, poll, None, 60, print) == 0

    anyone.configure()
    anyone.set_time(START)
    git(anyone.work, "checkout", "-b", "mine")
    widgets.branch("mine").status("ci", "FAILURE")
    machines.hook_on("a"), machines.hook_on("b")
    assert [item.payload["text"] for item in machines.inbox.items("github")] == [FAILED]

    github.create("ann/widgets", parent=widgets).branch("mine").status("fork", "FAILURE")
    git(anyone.work, "config", "remote.pushDefault", "git@github.com:ann/widgets")
    anyone.set_time(START + 60)
    serve()
    github.requests.clear()
    machines.hook_on("a")
    assert github.requests == []
    serve()
    assert "Check fork failed" in anyone("list", "github")


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_fault_that_two_machines_meet_is_told_once(github, machines):
    github.meddle, told = lambda _: (502, {}), []
    for name in "aba":
        machines.hook_on(name)
        told += machines.inbox.part(Polls).take_untold(name, identify("@here").name, Deadline(60))
    assert len(github.requests) == 2 and len(told) == 1 and "502" in told[0]


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_machines_fault_is_over_once_another_has_served_the_branch(anyone, github, machines):
    anyone.set_time(START)
    github.meddle = lambda _: (502, {})
    machines.hook_on("a")
    machines.act_on("b")
    assert "on a: " in "".join(source_problems(machines.inbox))
    anyone.set_time(START + 1)
    github.meddle = None
    machines.hook_on("b")
    assert source_problems(machines.inbox) == []


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_machine_that_has_gone_leaves_no_fault_for_the_others(anyone, machines):
    anyone.set_time(START)
    feed, lost = machines.act_on("a"), life.Outcome([Problem("no gh")], is_lost=True)
    life.by_hand(feed, ANY_MACHINE, lambda: lost, None, 60, print)
    assert not machines.act_on("b").is_served_elsewhere()
    assert source_problems(machines.inbox) == ["on a: no gh"]
    anyone.set_time(START + 3 * DAY)
    assert source_problems(machines.inbox) == []
    machines.act_on("a")
    assert source_problems(machines.inbox) == ["no gh"]


def test_a_running_poller_backs_off_and_reports_each_cause_once(monkeypatch):
    def lost(cause):
        return life.Outcome([Problem(cause)], is_lost=True)

    gone, fine = life.Outcome([Problem("gone")]), life.Outcome()
    outage = [lost("request A0B1:77 failed"), lost("no login"), lost("request C2D3:77 failed")]
    outcomes = iter([fine, *outage, lost("no login"), lost("no login"), gone, gone, outage[1]])
    clock, pauses, warnings = SimpleNamespace(monotonic=lambda: sum(pauses)), [], []
    clock.sleep = pauses.append
    monkeypatch.setattr(life, "time", clock)
    with pytest.raises(StopIteration):
        life._keep_polling(outcomes.__next__, 60, warnings.append)
    assert pauses == [60, 120, 240, 480, 600, 600, 60, 60, 120]
    assert warnings == ["request A0B1:77 failed", "no login", "gone", "no login"]
