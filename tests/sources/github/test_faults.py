"""An answer that cannot be believed gets a clear message, costs little, and closes nothing."""

import copy
import re

import pytest

from tundish.sources.github import gh, logs
from tundish.sources.github import poll as polls

DOWN = 502, {"message": "Bad gateway"}


@pytest.fixture
def engine():
    return "sqlite"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nodes": None}, "malformed"),
        ({"nodes": {}}, "malformed"),
        ({"nodes": [None]}, "malformed"),
        ({"nodes": [], "pageInfo": {"hasNextPage": True, "endCursor": "0"}}, "limit of 5000"),
    ],
)
def test_a_bad_page_closes_nothing(github, main, inbox, change, cause):
    main.status("ci", "FAILURE")
    inbox.poll()
    github.meddle = lambda request: request.data["data"]["f0"].get("page", {}).update(change)
    outcome = inbox.try_poll()
    assert outcome.lines == [] and cause in outcome.faults[0]


def places_in(value):
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


@pytest.mark.parametrize("wrong", ["missing", 1.5, ["x"]])
def test_no_field_that_is_missing_or_of_the_wrong_type_changes_a_fact(github, main, inbox, wrong):
    main.check("unit", "FAILURE"), main.status("ci", "FAILURE")
    pr = main.open_pull_request()
    pr.mergeable = "CONFLICTING"
    pr.thread("a"), pr.comment("b"), pr.review("CHANGES_REQUESTED")
    main.run("Tests", "STARTUP_FAILURE"), pr.eject("merge_conflict")
    assert len(inbox.poll()) == 8
    replies = {r.body: r.data for r in github.requests if r.path.endswith("graphql")}
    for body, reply in replies.items():
        for n in range(len(list(places_in(reply)))):
            owner, key = list(places_in(spoilt := copy.deepcopy(reply)))[n]
            if wrong != "missing":
                owner[key] = wrong
            elif isinstance(owner, dict):
                del owner[key]
            github.meddle = lambda r, body=body, reply=spoilt: r.body == body and (200, reply)
            assert inbox.try_poll().lines == [], key


def test_half_a_surrogate_pair_or_a_nul_holds_nothing_back(main, inbox):
    main.status("c\0i\ud800", "FAILURE", description="\0\ud800").targetUrl = "\ud800"
    main.open_pull_request().comment("\0\ud800", by="a\ud800")
    assert (len(inbox.poll()), inbox.poll()) == (2, [])
    assert inbox.read().count("[github#") == 2


@pytest.fixture
def sixteen(widgets, inbox):
    """Branches that have failed."""
    for n in range(16):
        inbox.arrive(f"b{n:02}")
        widgets.branch(f"b{n:02}").status("ci", "FAILURE")


def test_a_question_that_is_too_big_for_github_is_halved(github, sixteen, poll):
    github.meddle = lambda request: request.body.count(b"node(id:") > 4 and DOWN
    assert len(poll()) == 16


@pytest.mark.parametrize("has_data", [True, False])
def test_a_reply_over_a_resource_limit_is_halved_down_to_a_part_of_a_page(
    github, main, poll, has_data
):
    def limit(request):
        sizes = re.findall(rb"first: (\d+), after", request.body)
        error = {"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["f0"], "message": "Too much."}
        reply = {"errors": [error], "data": request.data["data"] if has_data else None}
        return sum(map(int, sizes)) > 25 and (200, reply)

    pr = main.open_pull_request()
    for n in range(60):
        pr.comment(f"{n}")
    github.meddle = limit
    assert len(poll()) == 60


@pytest.mark.parametrize(
    ("forbidden", "served"),
    [
        ("CheckRun", ["ci", "review", "thread", "comment"]),
        ("CheckSuite.workflowRun", ["ci", "review", "thread", "comment"]),
        ("Commit.statusCheckRollup", ["review", "thread", "comment"]),
        ("StatusCheckRollup.contexts", ["review", "thread", "comment"]),
        ("Commit.checkSuites", ["ci", "unit", "review", "thread", "comment"]),
        ("PullRequest.reviews", ["ci", "unit", "thread", "comment"]),
        ("PullRequestReviewComment.author", ["ci", "unit", "review", "comment"]),
        ("Ref.associatedPullRequests", []),
    ],
)
def test_what_a_token_may_read_is_served_and_the_rest_keeps_its_facts(
    github, main, inbox, forbidden, served
):
    pr = main.open_pull_request()
    main.run("Tests", "STARTUP_FAILURE")
    check, status = main.check("unit", "FAILURE", workflow=None), main.status("ci", "FAILURE")
    main.check("job", "FAILURE")
    said = [pr.review("CHANGES_REQUESTED", "a"), pr.thread("a").comments[0], pr.comment("a")]
    assert len(inbox.poll()) == 7
    github.forbidden = {forbidden}
    check.title, status.description = "unit", "ci"
    said[0].body, said[1].body, said[2].body = "review", "thread", "comment"
    outcome = inbox.try_poll()
    assert [line.rpartition(": ")[2] for line in outcome.lines] == served
    (fault,) = outcome.faults
    assert "personal access token" in fault and "run gh auth login" in fault


def test_checks_that_cannot_all_be_read_have_not_passed(github, main, inbox):
    main.check("unit", "FAILURE"), main.status("ci", "SUCCESS")
    github.forbidden = {"CheckRun"}
    assert inbox.try_poll().lines == []


def test_a_branch_that_github_chokes_on_spoils_no_other(github, sixteen, inbox):
    github.meddle = lambda request: b"heads/b03" in request.body and DOWN
    outcome = inbox.try_poll()
    assert (len(outcome.lines), outcome.is_lost) == (15, False)
    assert outcome.faults == ["cannot poll github.com: Bad gateway (HTTP 502)"]


def test_an_outage_is_not_asked_about_each_branch(github, sixteen, inbox):
    github.meddle = lambda _: DOWN
    assert inbox.try_poll().is_lost and len(github.requests) == 6
    assert inbox.rows("expectations") == 0


def test_a_rate_limit_in_mid_poll_ends_it_and_calls_for_a_pause(github, sixteen, inbox):
    limited = 403, {"message": "API rate limit exceeded"}
    github.meddle = lambda request: b"contexts" in request.body and limited
    outcome = inbox.try_poll()
    assert (outcome.lines, outcome.is_lost, len(github.requests)) == ([], True, 2)


@pytest.mark.parametrize(("headers", "seconds"), [({}, 60), ({"Retry-After": "300"}, 300)])
def test_after_a_rate_limit_no_poll_asks_until_its_time(github, main, inbox, headers, seconds):
    main.status("ci", "FAILURE")
    github.meddle, github.headers = lambda _: (403, {"message": "A secondary rate limit"}), headers
    inbox.try_poll()
    github.meddle = None
    inbox.now += seconds - 1
    assert inbox.try_poll().faults == ["a rate limit forbids another poll for 1 s"]
    inbox.now += 1
    assert len(github.requests) == 1 and len(inbox.poll()) == 1


@pytest.mark.parametrize(
    ("limit", "cause"),
    [((polls, "POLL_SECONDS"), "took more than"), ((gh, "POLL_BYTES"), "sent more than")],
)
def test_a_poll_has_limits_as_a_whole(github, sixteen, inbox, monkeypatch, limit, cause):
    monkeypatch.setattr(*limit, -1)
    (fault,) = inbox.try_poll().faults
    assert cause in fault and len(github.requests) <= 1


def test_failures_go_without_their_logs_once_logs_have_had_their_time(
    github, main, inbox, monkeypatch
):
    monkeypatch.setattr(logs, "ALL_LOGS_SECONDS", 1e-9)
    main.check("first", "FAILURE", log="why"), main.check("second", "FAILURE", log="why")
    inbox.poll()
    texts = [item["text"].split("\n")[1] for item in inbox.payloads()]
    assert texts == ["why", "(No log: other logs took all the time)"]


def test_fifty_busy_branches_take_few_requests_and_points(github, inbox, poll):
    for n in range(49):
        inbox.arrive(f"b{n}", f"acme/r{n % 25}")
    branches = [github.create(f"acme/r{n % 25}").branch(f"b{n}") for n in range(49)]
    for n, branch in enumerate([*branches, github.create("acme/widgets").branch("main")]):
        for job in range(120 if n < 5 else 2):
            branch.status(f"job {job}", "SUCCESS")
        pr = branch.open_pull_request(n)
        for _ in range(10):
            pr.thread("Why?")
    assert len(poll()) == 50 * 11
    github.requests.clear()
    assert poll() == []
    assert (len(github.requests), sum(request.points for request in github.requests)) == (6, 15)
