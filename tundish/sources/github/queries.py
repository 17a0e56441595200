"""The GraphQL that a poll sends. Every name and id in it is a variable.

GitHub charges for a list inside a list by how long the outer one might be. So a poll first asks
only what each branch has, and then for one page each of many lists, by their owners' ids.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from tundish.sources.github.remotes import Remote

Field = tuple[str, dict[str, object]]  # its text, and its variables

_WORDS = "id url body isMinimized author { __typename login } authorAssociation"
_FRAGMENTS = {
    "head": "Commit { id oid url committedDate statusCheckRollup { id } }",
    "base": "Ref { name target { ... on Commit { statusCheckRollup { id } } } }",
    "pr": """PullRequest {
      id number url state closedAt headRefOid
      isCrossRepository baseRepository { nameWithOwner isFork }
    }""",
    "open": """PullRequest {
      ...pr mergeable baseRefName baseRef { ...base }
      commits(last: 1) { nodes { commit { ...head } } }
      timelineItems(last: 1, itemTypes: [
        ADDED_TO_MERGE_QUEUE_EVENT REMOVED_FROM_MERGE_QUEUE_EVENT
        PULL_REQUEST_COMMIT HEAD_REF_FORCE_PUSHED_EVENT
      ]) { nodes {
        __typename
        ... on RemovedFromMergeQueueEvent { id createdAt reason beforeCommit { ...head } }
      } }
    }""",
    "branch": """Ref {
      name target { ...head }
      associatedPullRequests(states: OPEN, last: 5) { nodes { ...open } }
      ended: associatedPullRequests(states: [MERGED, CLOSED], last: 1) { nodes { ...pr } }
    }""",
    "suite": """CheckSuite {
      id app { slug } workflowRun { event url workflow { name } }
    }""",
    "checks": """StatusCheckRollupContext {
      __typename
      ... on StatusContext { id context state description targetUrl createdAt }
      ... on CheckRun {
        id databaseId name title conclusion startedAt completedAt detailsUrl url
        repository { nameWithOwner } checkSuite { ...suite }
      }
    }""",
    "suites": "CheckSuite { ...suite conclusion createdAt url }",
    "annotations": "CheckRun { id annotations(first: 50) { nodes { message } } }",
    "threads": "PullRequestReviewThread { id isResolved path line originalLine }",
    "replies": f"PullRequestReviewComment {{ {_WORDS} state }}",
    "reviews": f"PullRequestReview {{ {_WORDS} state submittedAt }}",
    "comments": f"IssueComment {{ {_WORDS} createdAt }}",
}
_TYPES = {"id": "ID!", "after": "String", "number": "Int!"}  # Any other is `String!`.


class Listing(NamedTuple):
    name: str  # of its members' fragment
    owner: str  # the type that has the field
    field: str
    weight: int = 7  # its share of a request, since GitHub gives up on one after ten seconds


CHECKS = Listing("checks", "StatusCheckRollup", "contexts")
ANNOTATIONS = Listing("annotations", "StatusCheckRollup", "contexts", 50)
SUITES = Listing("suites", "Commit", "checkSuites")
THREADS = Listing("threads", "PullRequest", "reviewThreads")
REPLIES = Listing("replies", "PullRequestReviewThread", "comments", 1)
REVIEWS = Listing("reviews", "PullRequest", "reviews")
CONVERSATION = Listing("comments", "PullRequest", "comments")


def branch(remote: Remote) -> Field:
    """It has `pullRequest`, or else `ref<index>` for each of the remote's names."""
    if remote.pull_request:
        return pull_request(remote.repo, remote.pull_request, "open")
    names = [name for name in (remote.branch, *remote.others) if name]
    refs = (f"ref{n}: ref(qualifiedName: $ref{n}_) {{ ...branch }}" for n in range(len(names)))
    return _in_repository(
        remote.repo,
        f"parent {{ nameWithOwner }} defaultBranchRef {{ ...base }} {' '.join(refs)}",
        {f"ref{n}_": f"refs/heads/{name}" for n, name in enumerate(names)},
    )


def pull_request(repo: str, number: int, fragment: str = "pr") -> Field:
    selection = f"pullRequest(number: $number) {{ ...{fragment} }}"
    return _in_repository(repo, selection, {"number": number})


def _in_repository(repo: str, selection: str, variables: dict[str, object]) -> Field:
    owner, _, name = repo.partition("/")
    text = f"repository(owner: $owner, name: $name) {{ {selection} }}"
    return text, {"owner": owner, "name": name, **variables}


def page(listing: Listing, owner_id: str, cursor: str | None, size: int) -> Field:
    return (
        f"node(id: $id) {{ ... on {listing.owner} {{ "
        f"page: {listing.field}(first: {size}, after: $after) "
        f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ ...{listing.name} }} }} }} }}",
        {"id": owner_id, "after": cursor},
    )


def query(fields: Sequence[Field]) -> Field:
    """Each field is named `f<index>`."""
    declared, texts, variables = [], [], {}
    for n, (text, own) in enumerate(fields):
        texts.append(f"f{n}: " + re.sub(r"\$\w+", rf"\g<0>{n}", text))
        declared += [f"${name}{n}: {_TYPES.get(name, 'String!')}" for name in own]
        variables.update({f"{name}{n}": value for name, value in own.items()})
    parts, spread = [f"query({' '.join(declared)}) {{ {' '.join(texts)} }}"], set()
    for part in parts:  # It grows, since a fragment that is not used is an error.
        for name in re.findall(r"\.\.\.(\w+)", part):
            if name not in spread:
                spread.add(name)
                parts.append(f"fragment {name} on {_FRAGMENTS[name]}")
    return "\n".join(parts), variables
