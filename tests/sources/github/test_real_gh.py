"""The built file and both builds of the real gh, with good answers and bad ones."""

import itertools
import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from support.repositories import git, new_checkout, new_worktree
from support.user import finish, wait_until

from tundish.sources.github import gh

pytestmark = [
    pytest.mark.usefixtures("real_gh"),
    pytest.mark.parametrize("gh_version", ["debian", "newest"]),
]

FAILED = "Check unit (CI, push) failed on a1b2c3d"
LOG = [
    *(f"case {n} ok" for n in range(300)),
    "##[group]Summary",
    "\x1b[31mFAILED\x1b[0m test_rounding",
    "##[endgroup]",
    "##[error]Process completed with exit code 1.",
    *(f"cleaning up {n}" for n in range(300)),
]


def payloads(user):
    return [item["payload"] for item in user.json_lines("list", "github")]


def test_a_failure_reaches_its_own_branch_once(user, main):
    def read(folder):
        return user("pull", "--due", "--as", "@here", cwd=folder).partition("\n")[2]

    check = main.check("unit", "FAILURE", log="\n".join(LOG))
    assert user("github", env={"GH_FORCE_TTY": "80", "GH_DEBUG": "api"}) == f"github#1\t{FAILED}\n"
    assert read(new_worktree(user.work, "never-pushed")) == ""
    assert user("github") == ""

    (item,) = payloads(user)
    text, detail = item.pop("text"), item.pop("detail")
    assert json.dumps(item) == json.dumps(
        {"repo": "acme/widgets", "branch": "main", "pr": None, "kind": "failure", "open": True}
        | {"author": None, "url": check.url}
    )
    ending = "\nFAILED test_rounding\nProcess completed with exit code 1."
    assert text.startswith(f"{FAILED}\n") and text.endswith(ending)
    assert detail.endswith(ending) and "case 299 ok" in detail
    assert (read(user.work), read(user.work)) == (f"[github#1] {text}\n", "")


def test_a_long_log_names_its_cause_and_a_missing_one_is_no_fault(user, main):
    def log():
        yield from [b"noise\n" * 100_000] * 20
        yield b"the cause\n##[error]Process completed with exit code 1.\n"
        yield from [b"cleaning up\n" * 10_000] * 30

    main.check("unit", "FAILURE", log=log)
    expired = main.check("old", "FAILURE")
    user("github")
    long, missing = (item["text"] for item in payloads(user))
    assert long.endswith("\nthe cause\nProcess completed with exit code 1.")
    assert missing.endswith(f"\n(No log: Not Found (HTTP 404))\n{expired.url}")


def test_a_branchs_name_is_text(user, widgets):
    for name in ("@config", "{owner}\"$(id)'", "修正/" + "/".join(["é" * 100] * 6)):
        git(user.work, "checkout", "-b", name)
        for ending in "ab":
            widgets.branch(name).status("長" * 400 + ending, "FAILURE")
        assert user("github").count("\n") == 2
        assert user("pull", "--due", "--as", "@here").count(" failed on a1b2c3d\n") == 2


def test_no_bad_answer_closes_a_fact(user, github, main):
    main.status("ci", "FAILURE")
    user("github")
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded."}]}
    partial = {"data": {"f0": None}, "errors": [{"path": ["f0", "ref0"], "message": "Oh"}]}
    now = time.time()
    for status, body, cause in [
        (502, {"message": "Bad gateway"}, "cannot poll github.com: Bad gateway (HTTP 502)"),
        (401, {"message": "Bad credentials"}, "run gh auth login --hostname github.com"),
        (403, {"message": "A secondary rate limit"}, "rate limit (HTTP 403)"),
        (200, limited, "cannot poll github.com: API rate limit exceeded."),
        (200, partial, "cannot poll acme/widgets: Oh"),
        (200, {**partial, "errors": [{"message": "Oh"}]}, "cannot poll github.com: Oh"),
        (200, [b'{"data": {"f0'], "github.com"),
        (200, [b"<html>Sign in to this network"], "github.com"),
        (200, {"data": None}, "github.com sent a malformed answer"),
        (200, [b'{"data":"', b"x" * (33 << 20), b'"}'], "the limit of 32 MiB"),
    ]:
        github.meddle = lambda _, reply=(status, body): reply
        user.set_time(int(now := now + 61))  # past the wait for a rate limit
        assert cause in user.fails(1, "github")
    assert [item["open"] for item in payloads(user)] == [True]


@pytest.mark.parametrize("cause", ["Could not resolve to a Repository", "HTTP 502"])
def test_the_other_repositories_are_served(user, github, main, cause):
    bad = new_checkout(user.root / "bad", "git@github.com:acme/bad.git")
    if "502" in cause:
        github.meddle = lambda request: b'"bad"' in request.body and (502, {})
    assert cause in user.fails(1, "github", cwd=bad)
    main.status("ci", "FAILURE")
    result = user.run("github")
    assert (result.code, result.out) == (1, "github#1\tCheck ci failed on a1b2c3d\n")
    assert cause in result.err and result.err.count("\n") == 1


def test_without_a_login_or_gh_it_says_what_to_run(user, github):
    del user.env["GH_TOKEN"]
    assert user.fails(1, "github") == (
        "gh is not logged in to github.com: run gh auth login --hostname github.com"
    )
    (user.bin / "gh").unlink()
    assert "install GitHub's CLI" in user.fails(1, "github", env={"PATH": str(user.bin)})
    assert github.requests == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_gh_behind(user, github, main, number):
    github.meddle = lambda _: threading.Event().wait()
    poller = user.start("github")
    wait_until(lambda: github.requests)
    (child,) = Path(f"/proc/{poller.pid}/task/{poller.pid}/children").read_text().split()
    poller.send_signal(number)
    assert finish(poller).code == -number and not Path(f"/proc/{child}").exists()


def test_a_silent_github_and_an_endless_log_run_out_of_time(user, github, main, monkeypatch):
    monkeypatch.setattr(os, "environ", user.env)
    monkeypatch.setattr(gh, "ANSWER_SECONDS", 0.5)
    check = main.check("unit", "FAILURE", log=lambda: itertools.repeat(b"noise\n" * 10_000))
    with pytest.raises(gh.GitHubError, match="too long to fetch"):
        for _ in gh.Gh("github.com", 300).job_log("acme/widgets", check.databaseId, 0.5):
            pass
    github.meddle = lambda _: threading.Event().wait()
    with pytest.raises(gh.GitHubError, match=r"github\.com did not answer within 0\.5 s"):
        gh.Gh("github.com", 300).graphql("query { __typename }", {})


def test_each_shape_of_answer_gets_through(user, github, widgets):
    git(user.work, "checkout", "-b", "topic")
    log = "FAILED test_tax\n##[error]Process completed with exit code 1."
    widgets.branch("main").check("unit", "FAILURE", log=log)
    topic = widgets.branch("topic")
    topic.check("unit", "FAILURE", log=log), topic.run("Docs", "STARTUP_FAILURE")
    topic.check("slow", "CANCELLED", notes=["It has exceeded the maximum execution time of 1m0s"])
    pr = topic.open_pull_request()
    pr.eject("merge_conflict"), pr.review("APPROVED")
    assert [line.partition("\t")[2] for line in user("github").splitlines()] == [
        f"{FAILED}; also fails on main",
        "Check slow (CI, push) timed out and was cancelled on a1b2c3d",
        "Workflow Docs (push) failed to start on a1b2c3d: Its file may be invalid.",
        "PR #7 was removed from the merge queue (merge_conflict)",
        "ann approved PR #7",
    ]
    github.forbidden = {"CheckRun"}
    pr.comment("Still heard.")
    result = user.run("github")
    assert (result.code, result.out) == (1, "github#6\tann commented on PR #7: Still heard.\n")
    assert "a fine-grained token cannot read check runs" in result.err


@pytest.mark.parametrize("host", ["git.example.org", "git.example.org:8443"])
def test_any_host_with_a_login_is_polled_and_no_other_is_offered_a_token(user, github, main, host):
    git(user.work, "remote", "set-url", "origin", f"https://{host}/acme/widgets")
    main.check("unit", "FAILURE", log="why")
    stray = {"GH_ENTERPRISE_TOKEN": "for another host"}
    assert f"gh is not logged in to {host}" in user.fails(1, "github", env=stray)
    assert github.requests == []
    hosts = f'"{host}":\n  user: ann\n  oauth_token: dummy\n'
    Path(user.env["GH_CONFIG_DIR"], "hosts.yml").write_text(hosts)
    assert user("github") == f"github#1\t{FAILED}\n"
    assert payloads(user)[0]["text"].endswith("\nwhy")
    assert {request.host for request in github.requests} == {host}


def test_a_rate_limit_says_how_long_to_wait(user, github, monkeypatch):
    monkeypatch.setattr(os, "environ", user.env)
    github.meddle = lambda _: (403, {"message": "You have exceeded a secondary rate limit."})
    for github.headers, seconds in (({}, 60), ({"Retry-After": "300"}, 300)):
        with pytest.raises(gh.RateLimitError) as caught:
            gh.Gh("github.com", 300).graphql("query { __typename }", {})
        assert caught.value.seconds == seconds
