"""What is true of a branch, according to GitHub's answer."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from tundish.sources.github.answers import Answer, Node
from tundish.sources.github.wording import digest, headline, key_part

OWN_WORDS = "[//]: # (tundish)"
CONFLICT = "conflict"

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_FAILED = {
    "FAILURE": "failed",
    "ERROR": "errored",
    "TIMED_OUT": "timed out",
    "STARTUP_FAILURE": "failed to start",
}
_FINE = ("SUCCESS", "SKIPPED", "NEUTRAL")
_VERDICTS = {
    "CHANGES_REQUESTED": "requested changes on",
    "APPROVED": "approved",
    "COMMENTED": "reviewed",
}
_NOT_YET = "9"  # sorts after every date


class Fact(NamedTuple):
    name: str  # its key within the branch
    kind: str
    version: str  # when this changes, the fact is news again
    headline: str
    url: str | None
    author: str | None = None
    words: str = ""
    job: tuple[str, int] | None = None  # the repository and id of an Actions log
    is_from_stranger: bool = False
    started_at: str = ""  # of a check's run, or the last of them


def facts_of(answer: Answer, history_ends: str, trusted: Collection[str]) -> list[Fact]:
    """`history_ends` is a date as GitHub writes them. `trusted` has logins in lower case."""
    if answer.head is None:
        return []
    facts = list(_of_checks(answer.checks, answer.head))
    if (pr := answer.pull_request) is not None:
        if pr["mergeable"] == "CONFLICTING":
            text = headline(f"PR #{pr['number']} has a merge conflict with {pr['baseRefName']}")
            facts.append(Fact(CONFLICT, CONFLICT, digest(text), text, pr["url"]))
        said = _Said(f"PR #{pr['number']}", history_ends, trusted)
        facts += said.in_reviews(answer.reviews)
        facts += said.in_threads(answer.threads)
        facts += said.in_conversation(answer.conversation)
    return facts


def is_conflict_undecided(answer: Answer) -> bool:
    """For a while after each push, GitHub does not know."""
    pr = answer.pull_request
    return pr is not None and pr["mergeable"] not in ("MERGEABLE", "CONFLICTING")


class _Run(NamedTuple):
    order: tuple[str, int]
    name: str
    label: str
    id: str
    outcome: str | None
    url: str | None
    words: str | None
    job: tuple[str, int] | None = None


def _of_checks(checks: list[Node], head: Node) -> Iterator[Fact]:
    commit = head["oid"]
    runs = [_check_run(c) if c["__typename"] == "CheckRun" else _status(c) for c in checks]
    # GitHub keeps a run beside the one that replaced it.
    newest = {run.name: run for run in sorted(runs, key=lambda run: run.order)}.values()
    for run in newest:
        if run.outcome in _FAILED:
            text = f"{headline(run.label)} {_FAILED[run.outcome]} on {commit[:7]}"
            words = (run.words or "").strip()
            shown = "" if run.job else words  # A job's text is from its log.
            start = run.order[0]
            version = digest(commit, run.id, start, run.outcome, shown)
            yield Fact(
                run.name, "failure", version, text, run.url, None, words, run.job, started_at=start
            )
    if newest and all(run.outcome in _FINE for run in newest):
        text, started_at = f"All checks passed on {commit[:7]}", max(r.order[0] for r in newest)
        yield Fact("passed", "passed", commit, text, head["url"], started_at=started_at)


def _check_run(check: Node) -> _Run:
    suite, number = check["checkSuite"], check["databaseId"]
    run = suite["workflowRun"]
    workflow, event = (run["workflow"]["name"], run["event"]) if run else ("", "")
    is_job = number is not None and (suite["app"] or {}).get("slug") == "github-actions"
    return _Run(
        (check["startedAt"] or check["completedAt"] or _NOT_YET, number or 0),
        key_part("check", workflow, check["name"], event),
        f"Check {check['name']}" + (f" ({workflow}, {event})" if run else ""),
        check["id"],
        check["conclusion"],
        check["detailsUrl"] or check["url"],
        check["title"],
        (check["repository"]["nameWithOwner"], number) if is_job else None,
    )


def _status(status: Node) -> _Run:
    return _Run(
        (status["createdAt"], 0),
        key_part("status", status["context"]),
        f"Check {status['context']}",
        status["id"],
        status["state"],
        status["targetUrl"],
        status["description"],
    )


class _Said(NamedTuple):
    """Reads what people have written on a pull request."""

    pr: str
    history_ends: str
    trusted: Collection[str]

    def in_reviews(self, reviews: list[Node]) -> Iterator[Fact]:
        real = sorted(filter(_can_replace_a_review, reviews), key=lambda r: r["submittedAt"])
        for reviewer, review in {_login(r) or r["id"]: r for r in real}.items():
            state = review["state"]
            has_new_words = review["body"].strip() and review["submittedAt"] >= self.history_ends
            if state == "CHANGES_REQUESTED" or (state in _VERDICTS and has_new_words):
                yield from self._fact("review", reviewer, review, f"{_VERDICTS[state]} {self.pr}")

    def in_threads(self, threads: list[Node]) -> Iterator[Fact]:
        for thread in threads:
            line = thread["line"] or thread["originalLine"]
            deed = f"commented on {thread['path']}{f':{line}' if line else ''} in {self.pr}"
            for comment in () if thread["isResolved"] else thread["comments"]:
                if comment["state"] != "PENDING":
                    yield from self._fact("comment", comment["id"], comment, deed)

    def in_conversation(self, comments: list[Node]) -> Iterator[Fact]:
        for comment in comments:
            if comment["createdAt"] >= self.history_ends:
                yield from self._fact("comment", comment["id"], comment, f"commented on {self.pr}")

    def _fact(self, kind: str, identity: str, node: Node, deed: str) -> Iterator[Fact]:
        login, words = _login(node), node["body"]
        if OWN_WORDS not in words:
            is_known = (
                node["authorAssociation"] in _INSIDERS or (login or "").lower() in self.trusted
            )
            yield Fact(
                key_part(kind, identity),
                kind,
                digest(node["id"], node.get("state"), words),
                headline(f"{login or 'A deleted user'} {deed}"),
                node["url"],
                login,
                words,
                is_from_stranger=not is_known,
            )


def _can_replace_a_review(review: Node) -> bool:
    """A reply in a thread comes wrapped in a review with no words, which changes no verdict."""
    if review["state"] == "COMMENTED":
        return bool(review["body"].strip()) and OWN_WORDS not in review["body"]
    return bool(review["state"] != "PENDING")


def _login(node: Node) -> str | None:
    author = node["author"]
    if author is None:
        return None
    return str(author["login"]) + ("[bot]" if author["__typename"] == "Bot" else "")
