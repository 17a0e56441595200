"""`tundish github` as a process: its flags, whom it polls, running on, and being killed."""

import os
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.contents import every_row
from support.killer import Killer
from support.repositories import git, new_checkout, new_worktree
from support.user import finish, wait_until

pytestmark = pytest.mark.usefixtures("real_gh")

FAILED = "Check ci failed on a1b2c3d"


def test_the_subscription_is_made_once_and_then_left_alone(user, main):
    main.status("ci", "FAILURE")
    assert user("github", "--queue", "prs") == f"prs#1\t{FAILED}\n"
    (made,) = user.json_lines("subscriptions", "--json")
    rules = made["rules"]
    assert (made["name"], rules["queue"], made["subscribers"]) == ("prs", "prs", [])
    assert (rules["select"], rules["auto"]) == ("latest_per_key", True)
    user("change", "prs", "--filter", "true")
    changed = user("subscriptions")
    user("github", "--queue", "prs")
    assert user("subscriptions") == changed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--trust", "ann,,bob"], "--trust takes logins"),
        (["--queue", "my queue"], "--queue also names the queue's subscription"),
        (["--every", ""], "positive duration"),
    ],
)
def test_a_bad_flag_changes_nothing(user, github, flags, cause):
    assert cause in user.fails(2, "github", *flags)
    assert not user.database.exists() and github.requests == []


def test_stderr_names_those_who_are_not_trusted(user, main):
    pr = main.open_pull_request()
    for login in ("Eve", "lint[bot]", "mal", None):
        pr.comment("a\tb\nc", by=login, role="NONE")
    result = user.run("github", "--trust", "LINT[bot], eve")
    assert (result.code, result.out) == (
        0,
        "github#1\tEve commented on PR #7: a\\tb\ngithub#2\tlint[bot] commented on PR #7: a\\tb\n",
    )
    assert result.err == (
        "tundish: left out the words of a deleted user on GitHub\n"
        "tundish: left out the words of mal on GitHub; "
        "--trust mal, or `trust: mal` under `github:` in the config, lets them in\n"
    )
    assert user("github", "--trust", "eve,lint[bot]") == ""
    assert "--trust mal" in user("agents", "@here") and "mal" not in user("agents")


def test_the_configs_section_holds_for_the_command(user, main):
    user.configure("github:\n  queue: prs\n  trust: mal\n")
    main.open_pull_request().comment("Hello.", by="mal", role="NONE")
    assert user("github") == "prs#1\tmal commented on PR #7: Hello.\n"


def test_a_branch_that_cannot_be_polled_fails_only_its_own_folders_poll(user, main, start_agent):
    folder = new_checkout(user.root / "other", "git@gitlab.example.org:acme/other.git")
    start_agent(folder)
    cause = "gh is not logged in to gitlab.example.org"
    assert user("github") == ""
    assert cause in user("agents", "--json") and cause in user.run("doctor").out
    assert cause in user.fails(1, "github", cwd=folder)


def test_a_remote_is_found_for_one_who_only_pulls_and_outlasts_its_folder(user, widgets):
    folder = new_worktree(user.work, "mine")
    git(folder, "config", "branch.mine.remote", "origin")
    git(folder, "config", "branch.mine.merge", "refs/heads/theirs")
    mirror = new_checkout(user.root / "mirror", "git@mirror.invalid:acme/widgets", "mine")
    status = widgets.branch("theirs").status("ci", "FAILURE")
    assert user("github", cwd=user.root) == ""
    for place in (folder, mirror):
        user("pull", "--due", "--as", "@here", cwd=place)
    assert user("github", cwd=user.root) == f"github#1\t{FAILED}\n"
    shutil.rmtree(folder)
    status.description = "again"
    assert user("github", cwd=user.root) == f"github#2\t{FAILED}: again\n"


@pytest.mark.parametrize("queue", ["github", "prs"])
def test_an_agent_on_the_queue_is_told_to_mark_its_own_comments(user, main, start_agent, queue):
    user("subscribe", "other", "--queue", "other", "--as", "@here")
    assert "(tundish)" not in start_agent(user.work)
    user("github", "--queue", queue)
    assert "[//]: # (tundish)" in start_agent(user.work)


def test_only_origins_on_github_are_polled(user, github, start_agent):
    assert user("github", cwd=user.root) == "" and github.requests == []
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/config").write_text("Host work\n  HostName GitHub.com\n")
    origins = {
        "alias": "git@work:acme/alias.git",
        "port": "ssh://git@ssh.github.com:443/acme/port",
        "own": "https://git.example.org/acme/own",
        "elsewhere": "git@elsewhere.example:acme/elsewhere.git",
        "local": "/acme/local",
    }
    for name, origin in origins.items():
        github.create(f"acme/{name}").branch("main").status(name, "FAILURE")
        start_agent(new_checkout(user.root / name, origin))
    env = {"GH_HOST": "git.example.org", "GH_ENTERPRISE_TOKEN": "dummy"}
    lines = user("github", cwd=user.root, env=env).splitlines()
    assert [line.split()[2] for line in lines] == ["alias", "port", "own"]
    assert {request.host for request in github.requests} == {"api.github.com", "git.example.org"}


@pytest.mark.parametrize(("flags", "span"), [([], "15m"), (["--every", "1h"], "5h")])
def test_doctor_learns_of_a_poller_that_has_stopped(user, github, main, flags, span):
    user.set_time(1000)
    user.start("github", *flags)
    wait_until(lambda: github.requests and every_row(user.database)["expectations"])
    user.set_time(100_000)
    assert f"promised a run every {span};" in user.run("doctor").out


def test_it_outlasts_an_outage_and_finds_new_branches(user, github, widgets, start_agent):
    outage = iter([(502, {"message": "Sorry"})])
    github.meddle = lambda _: next(outage, None)
    poller = user.start("github", "--every", "1s")
    wait_until(lambda: github.requests)
    widgets.branch("new").status("ci", "FAILURE")
    start_agent(new_worktree(user.work, "new"))
    assert poller.stdout.readline().decode() == f"github#1\t{FAILED}\n"
    poller.terminate()
    complaint = "tundish: cannot poll github.com: Sorry (HTTP 502)\n"
    assert vars(finish(poller)) == {"code": -signal.SIGTERM, "out": "", "err": complaint}


def test_pollers_that_race_and_are_killed_publish_each_fact_once(anyone, github, main):
    def race(seed):
        dice = random.Random(seed)
        for n in range(4):
            main.check(f"job {seed}.{n}", "FAILURE", log="why")
            result, _ = killer.run(dice, "github")
            assert result.code in (0, -signal.SIGKILL) and result.err == ""

    main.check("job 0", "FAILURE", log="why")
    (killer := Killer(anyone)).run(None, "github")
    with ThreadPoolExecutor() as threads:
        list(threads.map(race, [1, 2]))
    anyone("github")
    texts = [item["payload"]["text"] for item in anyone.json_lines("list", "github")]
    assert sorted(texts) == sorted(
        f"Check {check.name} (CI, push) failed on a1b2c3d\nwhy"
        for check in main.target.rollup.contexts
    )


def test_a_poller_that_is_killed_during_any_request_misses_nothing(user, github, main):
    main.check("unit", "FAILURE", log="why")
    for fatal in (1, 2, 3):  # the branch, its checks, the log
        github.requests.clear()
        github.meddle = lambda _, n=fatal: len(github.requests) == n and threading.Event().wait()
        poller = user.start("github")
        wait_until(lambda n=fatal: len(github.requests) == n)
        os.killpg(poller.pid, signal.SIGKILL)
        assert finish(poller).out == ""
    github.meddle = None
    assert (user("github").count("\n"), user("github")) == (1, "")
