"""Getting whole answers for many branches in few requests. One's fault spoils no other's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Union

from tundish.sources.github import queries
from tundish.sources.github.answers import Answer, Node, well_typed
from tundish.sources.github.gh import FieldError, Gh, GitHubError, TooMuchError
from tundish.sources.github.queries import Field, Listing

MOST_MEMBERS = 5000
_PAGE, _SMALLEST_PAGE = 100, 6
_REQUEST_WEIGHT = 500
_BRANCHES_LOST_ALONE = 2  # After so many, their repository is taken to be down.
_TIME_LIMIT = "exceeded the maximum execution time"
_REMEDY = (
    "a fine-grained token cannot read check runs, and needs read access to contents, commit "
    "statuses and pull requests for the rest; run gh auth login, or use a classic token"
)


def fetch(gh: Gh, answers: Sequence[Answer]) -> None:
    """Fill in each answer, or its fault."""
    _Fetching(gh, [_Branch(answer) for answer in answers if answer.remote.repo]).run()


def fetch_checks(gh: Gh, answer: Answer, rollup_id: str) -> None:
    _Fetching(gh, [_Page(answer, queries.CHECKS, rollup_id, answer.checks)]).run()


@dataclass
class _Branch:
    answer: Answer
    weight = 10

    def field(self) -> Field:
        return queries.branch(self.answer.remote)

    def bears(self, error: FieldError) -> bool:
        return error.is_refusal and "statusCheckRollup" in error.path

    def take(self, node: Node, errors: list[FieldError]) -> list[_Question]:
        """Put GitHub's reply into the answer, and say what must be asked next."""
        answer, node = self.answer, well_typed(node)
        for error in errors:
            if not {"baseRef", "defaultBranchRef", "beforeCommit"} & set(error.path):
                _refuse(answer, queries.CHECKS, error)
        if answer.remote.pull_request:
            pr = node["pullRequest"]
            following = self._found(_head_of(pr), [pr], None)
        elif ref := self._chosen(node):
            prs = [*ref["associatedPullRequests"]["nodes"], *ref["ended"]["nodes"]]
            ours = [pr for pr in prs if _is_upstream(pr, node)]
            base = None if answer.is_default else node["defaultBranchRef"]
            following = self._found([ref["target"]], ours, base)
        else:
            following = []
        if answer.was_open and not answer.pull_request:
            following.append(_FormerPullRequest(answer))
        return following

    def _chosen(self, repository: Node) -> Node | None:
        answer, remote = self.answer, self.answer.remote
        for n in range(bool(remote.branch) + len(remote.others)):
            if (ref := repository[f"ref{n}"]) is not None:
                answer.is_default = ref["name"] == (repository["defaultBranchRef"] or {}).get(
                    "name"
                )
                return None if answer.is_default and ref["name"] != remote.branch else ref
        return None

    def _found(self, commits: list[Node], prs: list[Node], base: Node | None) -> list[_Question]:
        answer = self.answer
        pages: list[_Question] = []
        if pr := next((pr for pr in reversed(prs) if pr["state"] == "OPEN"), None):
            answer.pull_request, base = pr, pr["baseRef"]
            pages += [
                _Page(answer, queries.THREADS, pr["id"], answer.threads),
                _Page(answer, queries.REVIEWS, pr["id"], answer.reviews),
                _Page(answer, queries.CONVERSATION, pr["id"], answer.conversation),
            ]
            if pr["isCrossRepository"]:  # Its checks run in the repository that it goes into.
                commits = commits + _head_of(pr)
            for event in pr["timelineItems"]["nodes"]:
                if event["__typename"] == "RemovedFromMergeQueueEvent":
                    answer.ejection = event
                    if rollup := _rollup_of(event["beforeCommit"]):
                        pages.append(_Page(answer, queries.CHECKS, rollup, answer.queue_checks))
        if base and (rollup := _rollup_of(base["target"])):
            answer.base = base["name"], rollup
        answer.head = head = commits[-1]
        for pr in prs:
            if pr["state"] != "OPEN" and pr["headRefOid"] == head["oid"]:
                answer.ended_pull_request = pr
        for commit in {c["id"]: c for c in commits if c["oid"] == head["oid"]}.values():
            if rollup := _rollup_of(commit):
                pages.append(_Page(answer, queries.CHECKS, rollup, answer.checks))
            pages.append(_Page(answer, queries.SUITES, commit["id"], answer.suites))
        return pages


def _head_of(pull_request: Node) -> list[Node]:
    return [last["commit"] for last in pull_request["commits"]["nodes"]]


def _rollup_of(commit: Node | None) -> str | None:
    rollup = None if commit is None else commit["statusCheckRollup"]
    return None if rollup is None else rollup["id"]


def _is_upstream(pull_request: Node, repository: Node) -> bool:
    """Anyone can open a pull request from our branch into a fork of their own, and be its OWNER."""
    base, parent = pull_request["baseRepository"], repository["parent"] or {}
    return not pull_request["isCrossRepository"] or (
        base is not None
        and (not base["isFork"] or base["nameWithOwner"] == parent.get("nameWithOwner"))
    )


@dataclass
class _FormerPullRequest:
    """It is asked for by number, since a merge often deletes the branch."""

    answer: Answer
    weight = 1

    def field(self) -> Field:
        assert self.answer.was_open
        return queries.pull_request(*self.answer.was_open)

    def bears(self, error: FieldError) -> bool:
        return error.kind == "NOT_FOUND"

    def take(self, node: Node, errors: list[FieldError]) -> list[_Question]:
        if not errors:
            self.answer.former_pull_request = well_typed(node)["pullRequest"]
        return []


@dataclass
class _Page:
    answer: Answer
    listing: Listing
    owner_id: str
    members: list[Node]  # where they go
    cursor: str | None = None
    size: int = _PAGE
    asked: int = 0  # for so many members before this page

    @property
    def weight(self) -> int:
        return self.listing.weight

    def field(self) -> Field:
        return queries.page(self.listing, self.owner_id, self.cursor, self.size)

    def bears(self, error: FieldError) -> bool:
        return error.is_refusal

    def take(self, node: Node, errors: list[FieldError]) -> list[_Question]:
        answer = self.answer
        for error in errors:
            _refuse(answer, self.listing, error)
        # A member goes if any of it was refused: its path is `page`, `nodes`, its index and more.
        if any(len(error.path) < 3 for error in errors):
            return []
        refused, page = {error.path[2] for error in errors}, node["page"]
        if refused:
            page["nodes"] = [member for n, member in enumerate(page["nodes"]) if n not in refused]
        self.members += well_typed(page)["nodes"]
        following = self._following(page["nodes"])
        if page["pageInfo"]["hasNextPage"] and self.listing is not queries.ANNOTATIONS:
            if (asked := self.asked + self.size) >= MOST_MEMBERS:
                what = "checks, threads, reviews or comments"
                answer.fail(f"a branch has more than the limit of {MOST_MEMBERS} {what}")
            following.append(replace(self, cursor=page["pageInfo"]["endCursor"], asked=asked))
        return following

    def _following(self, members: list[Node]) -> list[_Question]:
        answer, known = self.answer, self.answer.has_timed_out
        if self.listing is queries.THREADS:
            return [
                _Page(answer, queries.REPLIES, thread["id"], thread.setdefault("comments", []))
                for thread in members
                if not thread["isResolved"]
            ]
        if self.listing is queries.ANNOTATIONS:
            for check in filter(None, members):  # A status has none of the fields.
                notes = (check["annotations"] or {"nodes": []})["nodes"]
                known[check["id"]] = any(_TIME_LIMIT in note["message"] for note in notes)
        # Only an annotation tells a job that ran out of time from one that was stopped.
        elif self.listing is queries.CHECKS and any(
            check.get("conclusion") == "CANCELLED" and check["id"] not in known for check in members
        ):
            return [replace(self, listing=queries.ANNOTATIONS, members=[])]
        return []


def _refuse(answer: Answer, listing: Listing, error: FieldError) -> None:
    answer.refused[listing.name] = f"cannot read all of {answer.remote.repo}: {_cause(error)}"


def _cause(error: FieldError) -> str:
    return f"{error.message} ({_REMEDY})" if error.is_refusal else error.message


_Question = Union[_Branch, _FormerPullRequest, _Page]


class _Fetching:
    def __init__(self, gh: Gh, questions: list[_Question]) -> None:
        self._gh = gh
        self._waiting = questions
        self._lost: Counter[str] = Counter()  # by repository

    def run(self) -> None:
        while waiting := [question for question in self._waiting if not question.answer.fault]:
            count, room = 0, _REQUEST_WEIGHT
            while count < len(waiting) and waiting[count].weight <= room:
                count, room = count + 1, room - waiting[count].weight
            self._waiting = waiting[count:]
            self._ask(waiting[:count])

    def _ask(self, questions: Sequence[_Question]) -> None:
        if not (questions := [question for question in questions if not question.answer.fault]):
            return
        try:
            data, errors = self._gh.graphql(*queries.query([q.field() for q in questions]))
        except GitHubError as error:
            self._ask_for_less(questions, error)
            return
        for n, question in enumerate(questions):
            answer, its_errors = question.answer, errors.get(f"f{n}", [])
            if fatal := [error for error in its_errors if not question.bears(error)]:
                answer.fail(_cause(fatal[0]))
            elif answer.fault is None:
                with answer.reading():
                    self._waiting += question.take(data[f"f{n}"], its_errors)

    def _ask_for_less(self, questions: Sequence[_Question], error: GitHubError) -> None:
        """GitHub may have choked on one repository or branch, or on the size of the question."""
        answers = list(dict.fromkeys(question.answer for question in questions))
        repos = dict.fromkeys(answer.remote.repo for answer in answers)
        is_too_much, first = isinstance(error, TooMuchError), questions[0]
        parts: list[Sequence[_Question]] = []
        if is_too_much and len(questions) > 1:
            parts = [questions[: len(questions) // 2], questions[len(questions) // 2 :]]
        elif is_too_much and isinstance(first, _Page) and first.size > _SMALLEST_PAGE:
            parts = [[replace(first, size=first.size // 2)]]
        elif len(repos) > 1:
            parts = [[q for q in questions if q.answer.remote.repo == repo] for repo in repos]
        elif len(answers) > 1:
            halves = answers[: len(answers) // 2], answers[len(answers) // 2 :]
            parts = [[q for q in questions if q.answer in half] for half in halves]
        else:
            first.answer.fault = str(error)
            self._lost[first.answer.remote.repo] += 1
        for part in parts:
            for question in part:
                if self._lost[question.answer.remote.repo] >= _BRANCHES_LOST_ALONE:
                    question.answer.fault = question.answer.fault or str(error)
            self._ask(part)
