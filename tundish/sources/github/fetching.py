"""Getting whole answers for many branches in few requests. One's fault spoils no other's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from tundish.sources.github import queries
from tundish.sources.github.answers import Answer, Node, well_typed
from tundish.sources.github.gh import Gh, GitHubError
from tundish.sources.github.queries import Listing, Query

MOST_PAGES = 50
_REQUEST_WEIGHT = 500
_BRANCHES_IN_A_REQUEST = 50
_BRANCHES_LOST_ALONE = 2  # After so many, their repository is taken to be down.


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
        ours = [pr for pr in ref["associatedPullRequests"]["nodes"] if _is_upstream(pr, node)]
        if ours:
            pr = answer.pull_request = ours[-1]
            pages = [
                _Page(answer, queries.THREADS, pr["id"], answer.threads),
                _Page(answer, queries.REVIEWS, pr["id"], answer.reviews),
                _Page(answer, queries.CONVERSATION, pr["id"], answer.conversation),
            ]
            if pr["isCrossRepository"]:  # Its checks run in the repository that it goes into.
                commits += [last["commit"] for last in pr["commits"]["nodes"]]
        answer.head = head = commits[-1]
        for pr in ref["ended"]["nodes"]:
            if pr["headRefOid"] == head["oid"] and _is_upstream(pr, node):
                answer.ended_pull_request = pr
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
        members = page["nodes"]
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


def _query_branches(branches: Sequence[_Branch]) -> Query:
    return queries.branches([(branch.answer.repo, branch.answer.branch) for branch in branches])


def _query_pages(pages: Sequence[_Page]) -> Query:
    return queries.pages([(page.listing, page.owner_id, page.cursor) for page in pages])


class _Fetching:
    def __init__(self, gh: Gh) -> None:
        self._gh = gh
        self._waiting: list[_Page] = []
        self._lost: Counter[str] = Counter()  # by repository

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
            data, faults = self._gh.graphql(*query_for(questions))
        except GitHubError as error:
            self._ask_for_less(questions, query_for, str(error))
            return
        for n, question in enumerate(questions):
            answer = question.answer
            if f"f{n}" in faults:
                answer.fault = f"cannot poll {answer.repo}: {faults[f'f{n}']}"
            elif answer.fault is None:
                with answer.reading():
                    self._waiting += question.take(well_typed(data[f"f{n}"]))

    def _ask_for_less(
        self, questions: Sequence[_Q], query_for: Callable[[Sequence[_Q]], Query], fault: str
    ) -> None:
        """GitHub may have choked on one repository or branch, or on the size of the question."""
        answers = list(dict.fromkeys(question.answer for question in questions))
        repos = dict.fromkeys(answer.repo for answer in answers)
        parts: list[list[Answer]] = []
        if len(repos) > 1:
            parts = [[answer for answer in answers if answer.repo == repo] for repo in repos]
        elif len(answers) > 1:
            parts = [answers[: len(answers) // 2], answers[len(answers) // 2 :]]
        else:
            answers[0].fault = fault
            self._lost[answers[0].repo] += 1
        for part in parts:
            if self._lost[part[0].repo] < _BRANCHES_LOST_ALONE:
                self.ask([question for question in questions if question.answer in part], query_for)
            else:
                for answer in part:
                    answer.fault = fault
