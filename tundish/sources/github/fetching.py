"""Getting whole answers for many branches in few requests. One's fault spoils no other's."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from tundish.sources.github import queries
from tundish.sources.github.answers import Answer, Node
from tundish.sources.github.gh import FutileError, Gh, GitHubError
from tundish.sources.github.queries import Listing, Query

MOST_PAGES = 50
POLL_SECONDS = 300
_REQUEST_WEIGHT = 500
_BRANCHES_IN_A_REQUEST = 50


def fetch(gh: Gh, answers: Sequence[Answer]) -> None:
    """Fill in each answer, or its fault."""
    fetching = _Fetching(gh)
    for start in range(0, len(answers), _BRANCHES_IN_A_REQUEST):
        branches = [_Branch(answer) for answer in answers[start : start + _BRANCHES_IN_A_REQUEST]]
        fetching.ask(branches, _query_branches)
    while pages := fetching.next_pages():
        fetching.ask(pages, _query_pages)


class _Question(Protocol):
    answer: Answer

    def take(self, node: Node) -> list[_Page]:
        """Put GitHub's reply into the answer, and say what must be asked next."""


_Q = TypeVar("_Q", bound=_Question)


@dataclass
class _Branch:
    answer: Answer

    def take(self, node: Node) -> list[_Page]:
        answer, ref = self.answer, node["ref"]
        if ref is None:
            return []
        commits, pages = [ref["target"]], []
        ours = [pr for pr in _members(ref["associatedPullRequests"]) if _is_upstream(pr, node)]
        if ours:
            pr = answer.pull_request = ours[-1]
            pages = [
                _Page(answer, queries.THREADS, pr["id"], answer.threads),
                _Page(answer, queries.REVIEWS, pr["id"], answer.reviews),
                _Page(answer, queries.CONVERSATION, pr["id"], answer.conversation),
            ]
            if pr["isCrossRepository"]:  # Its checks run in the repository that it goes into.
                commits += [last["commit"] for last in _members(pr["commits"])]
        answer.head = head = commits[-1]
        rollups = [
            commit["statusCheckRollup"] for commit in commits if commit["oid"] == head["oid"]
        ]
        ids = dict.fromkeys(rollup["id"] for rollup in rollups if rollup is not None)
        return pages + [_Page(answer, queries.CHECKS, rollup, answer.checks) for rollup in ids]


def _is_upstream(pull_request: Node, repository: Node) -> bool:
    """Anyone can open a pull request from our branch into a fork of their own, and be its OWNER."""
    base, parent = pull_request["baseRepository"], repository["parent"] or {}
    return not pull_request["isCrossRepository"] or (
        base is not None
        and (not base["isFork"] or base["nameWithOwner"] == parent.get("nameWithOwner"))
    )


@dataclass
class _Page:
    answer: Answer
    listing: Listing
    owner_id: str
    members: list[Node]  # where they go
    cursor: str | None = None
    number: int = 1

    def take(self, node: Node) -> list[_Page]:
        answer, page, pages = self.answer, node["page"], []
        members = _members(page)
        self.members += members
        if page["pageInfo"]["hasNextPage"]:
            if self.number == MOST_PAGES:
                answer.fault = (
                    f"cannot poll {answer.repo}: {answer.branch} has more than the limit of "
                    f"{MOST_PAGES * 100} checks, threads, reviews or comments"
                )
            following = page["pageInfo"]["endCursor"], self.number + 1
            pages.append(_Page(answer, self.listing, self.owner_id, self.members, *following))
        if self.listing is queries.THREADS:
            for thread in members:
                if not thread["isResolved"]:
                    comments = thread.setdefault("comments", [])
                    pages.append(_Page(answer, queries.REPLIES, thread["id"], comments))
        return pages


def _members(connection: Node) -> list[Node]:
    nodes = connection["nodes"]
    if not isinstance(nodes, list):
        raise TypeError("not a list")
    return nodes


def _query_branches(branches: Sequence[_Branch]) -> Query:
    return queries.branches([(branch.answer.repo, branch.answer.branch) for branch in branches])


def _query_pages(pages: Sequence[_Page]) -> Query:
    return queries.pages([(page.listing, page.owner_id, page.cursor) for page in pages])


class _Fetching:
    def __init__(self, gh: Gh) -> None:
        self._gh = gh
        self._until = time.monotonic() + POLL_SECONDS
        self._waiting: list[_Page] = []
        self._futile: FutileError | None = None

    def next_pages(self) -> list[_Page]:
        """As many as one request can carry."""
        waiting = [page for page in self._waiting if page.answer.fault is None]
        count, room = 0, _REQUEST_WEIGHT
        while count < len(waiting) and waiting[count].listing.weight <= room:
            count, room = count + 1, room - waiting[count].listing.weight
        self._waiting = waiting[count:]
        return waiting[:count]

    def ask(self, questions: Sequence[_Q], query_for: Callable[[Sequence[_Q]], Query]) -> None:
        try:
            data, faults = self._request(query_for(questions))
        except GitHubError as error:
            repos = dict.fromkeys(question.answer.repo for question in questions)
            if len(repos) == 1 or self._futile:
                for question in questions:
                    question.answer.fault = str(error)
            else:  # One repository may be what GitHub choked on.
                for repo in repos:
                    self.ask([q for q in questions if q.answer.repo == repo], query_for)
            return
        for n, question in enumerate(questions):
            answer = question.answer
            if f"f{n}" in faults:
                answer.fault = f"cannot poll {answer.repo}: {faults[f'f{n}']}"
            elif answer.fault is None:
                with answer.reading():
                    self._waiting += question.take(data[f"f{n}"])

    def _request(self, query: Query) -> tuple[dict[str, Node], dict[str, str]]:
        if self._futile is None and time.monotonic() > self._until:
            self._futile = FutileError(f"GitHub took more than the limit of {POLL_SECONDS} s")
        if self._futile:
            raise self._futile
        try:
            return self._gh.graphql(*query)
        except FutileError as error:
            self._futile = error
            raise
