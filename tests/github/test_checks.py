"""Failed and passed checks, from GitHub's answer to what the agent reads."""

import json

import pytest
from support.repositories import new_worktree

FAILED = "Check unit (CI, push) failed on a1b2c3d"
LOG = "\n".join(
    [
        *(f"case {n} ok" for n in range(300)),
        "##[group]Summary",
        "\x1b[31mFAILED\x1b[0m test_rounding",
        "##[endgroup]",
        "##[error]Process completed with exit code 1.",
        *(f"cleaning up {n}" for n in range(300)),
    ]
)
each_gh = pytest.mark.parametrize("gh_version", ["debian", "newest"])


@each_gh
def test_a_failure_reaches_its_own_branch_once(user, main, poll, arrive, read, payloads):
    other = arrive(new_worktree(user.work, "never-pushed"))
    check = main.check("unit", "FAILURE", log=LOG)

    assert user("github", env={"GH_FORCE_TTY": "80"}) == f"github#1\t{FAILED}\n"
    assert poll() == []

    (item,) = payloads()
    text, detail = item.pop("text"), item.pop("detail")
    assert json.dumps(item) == json.dumps(
        {"repo": "acme/widgets", "branch": "main", "pr": None, "kind": "failure", "open": True}
        | {"author": None, "url": check.url}
    )
    ending = "\ncase 299 ok\nSummary\nFAILED test_rounding\nProcess completed with exit code 1."
    assert text.startswith(f"{FAILED}\ncase ") and text.endswith(ending)
    assert 680 < len(text.encode()) <= 700
    assert detail.endswith(ending) and len(detail.split("\n")) == 100
    assert (read(cwd=other), read(), read()) == ("", f"[github#1] {text}\n", "")


def test_what_was_mended_is_never_read(anyone, main, poll, read, payloads):
    main.check("unit", "FAILURE")
    assert poll() == [FAILED]
    rerun = main.check("unit", None, minute=12)
    assert poll() == [f"Closed: {FAILED}"]
    rerun.conclusion = "SUCCESS"
    main.check("docs", "SKIPPED")
    main.status("lint", "SUCCESS")
    assert poll() == ["All checks passed on a1b2c3d"]
    assert [(item["kind"], item["open"]) for item in payloads()] == [
        ("failure", True),
        ("failure", False),
        ("passed", True),
    ]
    assert read() == ""


def test_a_new_run_or_commit_is_news_but_not_a_late_log_or_a_pull_request(main, poll, payloads):
    check = main.check("unit", "FAILURE")
    assert poll() == [FAILED]
    assert payloads()[0]["text"] == f"{FAILED}\n(No log: Not Found (HTTP 404))\n{check.url}"
    check.log = LOG
    main.open_pull_request()
    assert poll() == []
    main.check("unit", "FAILURE")  # in the same second as the first
    assert poll() == [FAILED]
    main.push("e4f5a6b", 30)
    main.check("unit", "TIMED_OUT", minute=31)
    assert poll() == ["Check unit (CI, push) timed out on e4f5a6b"]


def test_only_the_newest_run_of_each_name_workflow_and_event_counts(main, poll):
    main.check("unit", "SUCCESS", minute=15)
    main.check("unit", "FAILURE", minute=12)
    main.check("unit", "FAILURE", event="pull_request")
    main.check("unit", "STARTUP_FAILURE", workflow="Nightly")
    main.check("queued", "FAILURE")
    main.check("queued", None).startedAt = None
    main.check("stopped", "CANCELLED")
    main.check("cover", "FAILURE", workflow=None, title="62% of the diff")
    main.status("jenkins", "ERROR", minute=12, description="Out of disk")
    main.status("jenkins", "SUCCESS")
    assert sorted(poll()) == [
        "Check cover failed on a1b2c3d: 62% of the diff",
        "Check jenkins errored on a1b2c3d: Out of disk",
        "Check unit (CI, pull_request) failed on a1b2c3d",
        "Check unit (Nightly, push) failed to start on a1b2c3d",
    ]


def test_a_commit_with_no_checks_or_a_cancelled_one_has_not_passed(main, poll):
    assert poll() == []
    main.check("unit", "SUCCESS")
    main.check("slow", "CANCELLED")
    assert poll() == []


def test_a_fork_has_its_checks_and_logs_in_the_base(github, poll, payloads):
    base = github.create("upstream/widgets")
    branch = github.create("acme/widgets", parent=base).branch("main")
    branch.status("own", "FAILURE")
    branch.open_pull_request(into=base).head.check("unit", "FAILURE", log=LOG)
    assert poll() == ["Check own failed on a1b2c3d", FAILED]
    item = payloads()[1]
    assert (item["repo"], item["pr"]) == ("acme/widgets", 7) and "test_rounding" in item["text"]


def test_a_deleted_branch_closes_its_facts(widgets, main, poll):
    main.check("unit", "FAILURE")
    poll()
    widgets.refs.clear()
    assert poll() == [f"Closed: {FAILED}"]


@each_gh
def test_an_endless_log_is_read_only_to_its_error(main, poll, payloads):
    def log():
        yield from [b"noise\n" * 100_000] * 20
        yield b"the cause\n##[error]Stopped.\n"
        while True:
            yield b"cleaning up\n" * 10_000

    main.check("unit", "FAILURE", log=log)
    assert poll() == [FAILED]
    assert payloads()[0]["text"].endswith("\nnoise\nthe cause\nStopped.")
