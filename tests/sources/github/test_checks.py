"""Failed and passed checks, from GitHub's answer to what the agent reads."""

import pytest
from support.mock_github import at

HUNG = ["The job has exceeded the maximum execution time of 1m0s"]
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
    main.check("unit", "FAILURE", minute=12)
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


def test_a_cancelled_job_is_a_failure_in_words_that_say_why(github, main, poll):
    assert poll() == []
    main.check("slow", "CANCELLED", notes=HUNG)
    main.check("stopped", "CANCELLED", workflow="Docs")
    main.check("gate", "ACTION_REQUIRED", workflow=None)
    assert poll() == [
        "Check slow (CI, push) timed out and was cancelled on a1b2c3d",
        "Check stopped (Docs, push) was cancelled on a1b2c3d",
        "Check gate requires action on a1b2c3d",
    ]
    github.requests.clear()
    assert poll() == [] and not any(b"annotations" in r.body for r in github.requests)


def test_one_cancelled_for_a_siblings_failure_is_neither_a_failure_nor_a_pass(main, poll):
    main.check("unit", "FAILURE", lasts=1)
    main.check("other", "CANCELLED", lasts=1)
    assert poll() == [FAILED]
    main.check("unit", "SUCCESS", minute=15)
    assert poll() == [f"Closed: {FAILED}"]
    main.check("other", "CANCELLED", minute=20)
    assert poll() == ["Check other (CI, push) was cancelled on a1b2c3d"]


def test_a_job_that_hangs_is_a_failure_beside_another(main, poll):
    main.check("unit", "FAILURE"), main.check("slow", "CANCELLED", notes=HUNG)
    assert poll() == [FAILED, "Check slow (CI, push) timed out and was cancelled on a1b2c3d"]


@pytest.mark.parametrize(
    ("end", "news"),
    [
        ("SUCCESS", "All checks passed on a1b2c3d"),
        ("FAILURE", "Check unit (CI, pull_request) failed on a1b2c3d"),
    ],
)
def test_a_run_that_gave_way_to_another_of_its_name_is_passed_over(main, poll, end, news):
    main.check("unit", "CANCELLED")
    main.run(event="pull_request")
    assert poll() == []
    job = main.check("unit", None, event="pull_request")
    assert poll() == []
    job.conclusion = end
    assert poll() == [news]


@pytest.mark.parametrize(
    ("outcome", "deed", "why"),
    [
        ("STARTUP_FAILURE", "failed to start", "Its file may be invalid."),
        ("ACTION_REQUIRED", "requires action", "It awaits a maintainer's approval."),
        ("FAILURE", "failed", "No job of it says why."),
    ],
)
def test_a_workflow_with_no_jobs_is_no_pass(main, poll, outcome, deed, why):
    main.run("Tests", outcome)
    told = f"Workflow Tests (push) {deed} on a1b2c3d"
    assert poll() == [f"{told}: {why}"]
    main.check("label", "SUCCESS", workflow="Triage")
    assert poll() == []
    main.run("Tests", minute=12)
    assert poll() == [f"Closed: {told}"]
    main.check("unit", "SUCCESS", workflow="Tests", minute=13)
    assert poll() == ["All checks passed on a1b2c3d"]


def test_a_silent_app_and_a_nightly_run_mean_nothing(main, poll):
    main.run(None), main.run("Nightly", "FAILURE", "schedule"), main.check("unit", "SUCCESS")
    assert poll() == ["All checks passed on a1b2c3d"]


def test_of_two_jobs_with_one_name_neither_hides_the_other(main, poll, inbox):
    first = main.check("unit", None, lasts=5)
    main.check("unit", "SUCCESS", minute=12)
    main.check("unit", "FAILURE", minute=13, lasts=2, log="one")
    assert poll() == [FAILED]
    first.conclusion, first.completedAt, first.log = "FAILURE", at(16), "two"
    assert (poll(), poll()) == ([FAILED], [])
    assert inbox.read() == f"[github#1] {FAILED}\none\n[github#2] {FAILED}\ntwo\n"
    main.check("unit", None, minute=17)
    assert poll() == [f"Closed: {FAILED}"] * 2


def test_ejection_from_a_merge_queue_is_a_failure_until_the_next_try(main, poll, inbox):
    pr = main.open_pull_request()
    pr.eject("failed_checks").check("unit", "FAILURE", event="merge_group", log=LOG)
    removed = "PR #7 was removed from the merge queue"
    told = f"{removed} (failed_checks): Check unit (CI, merge_group) failed"
    assert (poll(), poll()) == ([told], [])
    assert inbox.payloads()[0]["kind"] == "failure" and "test_rounding" in inbox.read()
    pr.enqueue()
    assert poll() == [f"Closed: {told}"]
    pr.eject("merge_conflict")
    assert poll() == [f"{removed} (merge_conflict)"]
    main.push("e4f5a6b", 24)
    assert (poll(), poll()) == ([f"Closed: {removed} (merge_conflict)"], [])
    pr.eject("merged")
    assert poll() == []


def test_a_failure_that_the_base_has_too_says_so_and_its_log_is_read_once(
    github, widgets, main, poll, inbox
):
    def red(branch, *lines, name="unit"):
        log = "\n".join([*lines, "##[error]Process completed with exit code 1."])
        return branch.check(name, "FAILURE", log=log, event="push" if branch is main else "pr")

    def first_line_for(*lines, **how):
        name = inbox.arrive(f"b{len(widgets.refs)}").branch
        red(widgets.branch(name), *lines, **how)
        if len(widgets.refs) % 2:
            widgets.refs[f"refs/heads/{name}"].open_pull_request(len(widgets.refs))
        return poll()[0].removeprefix("Check unit (CI, pr) failed on a1b2c3d")

    base = red(main, "FAILED test_tax - 1 != 2", "FAILED test_fee")
    assert first_line_for("FAILED test_tax - 3 != 4") == "; also fails on main"
    assert first_line_for("FAILED test_fee") == "; also fails on main"
    assert first_line_for("FAILED test_fee", "FAILED test_price") == ""
    assert first_line_for("nothing to go by") == ""
    assert "also" not in first_line_for("FAILED test_fee", name="other")
    assert sum(f"/{base.databaseId}/logs" in request.path for request in github.requests) == 1
    main.check("unit", "SUCCESS", minute=15)
    assert "also" not in first_line_for("FAILED test_fee")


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
