"""Failed and passed checks, from GitHub's answer to what the agent reads."""

import pytest

FAILED = "Check unit (CI, push) failed on a1b2c3d"
LOG = "FAILED test_rounding\n##[error]Process completed with exit code 1."


@pytest.fixture
def engine():
    return "sqlite"


def test_what_was_mended_is_never_read(main, poll, inbox):
    main.check("unit", "FAILURE")
    assert poll() == [FAILED]
    rerun = main.check("unit", None, minute=12)
    assert poll() == [f"Closed: {FAILED}"]
    rerun.conclusion = "SUCCESS"
    main.check("docs", "SKIPPED")
    main.check("style", "NEUTRAL")
    main.status("lint", "SUCCESS")
    assert poll() == ["All checks passed on a1b2c3d"]
    assert [(item["kind"], item["open"]) for item in inbox.payloads()] == [
        ("failure", True),
        ("failure", False),
        ("passed", True),
    ]
    assert inbox.read() == ""


def test_a_new_run_or_commit_is_news_but_not_a_late_log_or_a_pull_request(main, poll, inbox):
    check = main.check("unit", "FAILURE")
    assert poll() == [FAILED]
    assert inbox.payloads()[0]["text"] == f"{FAILED}\n(No log: Not Found (HTTP 404))\n{check.url}"
    check.log = LOG
    main.open_pull_request()
    assert poll() == []
    main.check("unit", "FAILURE")  # in the same second as the first
    assert poll() == [FAILED]
    main.push("e4f5a6b", 30)
    main.check("unit", "TIMED_OUT", minute=31)
    assert poll() == ["Check unit (CI, push) timed out on e4f5a6b"]


def test_other_words_are_news_where_the_agent_reads_them(main, poll):
    cover = main.check("cover", "FAILURE", workflow=None, title="62%")
    job = main.check("unit", "FAILURE", log=LOG)
    poll()
    cover.title = job.title = "48%"
    assert poll() == ["Check cover failed on a1b2c3d: 48%"]


def test_only_the_newest_run_of_each_name_workflow_and_event_counts(main, poll):
    main.check("unit", "SUCCESS", minute=15)
    main.check("unit", "FAILURE", minute=12)
    main.check("unit", "FAILURE", event="pull_request")
    main.check("unit", "STARTUP_FAILURE", workflow="Nightly")
    main.check("queued", "FAILURE")
    main.check("queued", None).startedAt = None
    main.check("stopped", "CANCELLED")
    main.check("late", "CANCELLED").startedAt = None
    main.check("late", "FAILURE", minute=12)
    main.check("cover", "FAILURE", workflow=None, title="62% of the diff")
    main.status("jenkins", "ERROR", minute=12, description="Out of disk")
    main.status("jenkins", "SUCCESS")
    assert sorted(poll()) == [
        "Check cover failed on a1b2c3d: 62% of the diff",
        "Check jenkins errored on a1b2c3d: Out of disk",
        "Check late (CI, push) failed on a1b2c3d",
        "Check unit (CI, pull_request) failed on a1b2c3d",
        "Check unit (Nightly, push) failed to start on a1b2c3d",
    ]


def test_a_commit_with_no_checks_or_a_cancelled_one_has_not_passed(main, poll):
    assert poll() == []
    main.check("unit", "SUCCESS")
    main.check("slow", "CANCELLED")
    assert poll() == []


def test_a_fork_has_its_checks_and_logs_in_the_base(github, poll, inbox):
    base = github.create("upstream/widgets")
    branch = github.create("acme/widgets", parent=base).branch("main")
    branch.status("own", "FAILURE")
    branch.open_pull_request(into=base).head.check("unit", "FAILURE", log=LOG)
    assert poll() == ["Check own failed on a1b2c3d", FAILED]
    item = inbox.payloads()[1]
    assert (item["repo"], item["pr"]) == ("acme/widgets", 7) and "test_rounding" in item["text"]


def test_a_deleted_branch_closes_its_facts(widgets, main, poll):
    main.check("unit", "FAILURE")
    poll()
    widgets.refs.clear()
    assert poll() == [f"Closed: {FAILED}"]


def test_a_push_closes_a_pass_and_a_failure_of_the_commit_before(main, poll):
    main.check("unit", "SUCCESS")
    poll()
    main.push("e4f5a6b", 30)
    main.status("ci", "FAILURE")
    assert poll() == ["Closed: All checks passed on a1b2c3d", "Check ci failed on e4f5a6b"]
    main.push("c7d8e9f", 40)
    assert poll() == ["Closed: Check ci failed on e4f5a6b"]


def test_one_branchs_pass_leaves_anothers_failure(widgets, main, poll, inbox):
    inbox.arrive("b")
    main.status("ci", "FAILURE")
    status = widgets.branch("b").status("ci", "FAILURE")
    poll()
    status.state = "SUCCESS"
    poll()
    assert (inbox.read("b"), inbox.read()) == ("", "[github#2] Check ci failed on a1b2c3d\n")
