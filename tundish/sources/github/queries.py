"""The GraphQL that a poll sends. Every name and id in it is a variable.

GitHub charges for a list inside a list by how long the outer one might be. So the first query asks
only what each branch has, and later ones ask for one page each of many lists, by their owners' ids.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

Query = tuple[str, dict[str, object]]

_BRANCH = """
fragment head on Commit { oid url committedDate statusCheckRollup { id } }
fragment base on PullRequest { isCrossRepository baseRepository { nameWithOwner isFork } }
fragment branch on Ref {
  target { ...head }
  associatedPullRequests(states: OPEN, last: 5) { nodes {
    id number url mergeable baseRefName ...base
    commits(last: 1) { nodes { commit { ...head } } }
  } }
  ended: associatedPullRequests(states: [MERGED, CLOSED], last: 1) {
    nodes { headRefOid closedAt ...base }
  }
}"""


class Listing(NamedTuple):
    owner: str  # the type that has the field
    field: str
    member: str  # the type that it lists
    selection: str
    weight: int = 7  # its share of a request, since GitHub gives up on one after ten seconds


_CHECK = """__typename
... on StatusContext { id context state description targetUrl createdAt }
... on CheckRun {
  id databaseId name title conclusion startedAt completedAt detailsUrl url
  repository { nameWithOwner }
  checkSuite { app { slug } workflowRun { event workflow { name } } }
}"""
_THREAD = "id isResolved path line originalLine"
_WORDS = "id url body author { __typename login } authorAssociation"

CHECKS = Listing("StatusCheckRollup", "contexts", "StatusCheckRollupContext", _CHECK)
THREADS = Listing("PullRequest", "reviewThreads", "PullRequestReviewThread", _THREAD)
REVIEWS = Listing("PullRequest", "reviews", "PullRequestReview", f"{_WORDS} state submittedAt")
CONVERSATION = Listing("PullRequest", "comments", "IssueComment", f"{_WORDS} createdAt")
REPLIES = Listing(THREADS.member, "comments", "PullRequestReviewComment", f"{_WORDS} state", 1)


def branches(wanted: Sequence[tuple[str, str]]) -> Query:
    """For each repository and branch, a field `f<index>`."""
    fields = []
    variables: dict[str, object] = {}
    for n, (repo, branch) in enumerate(wanted):
        owner, _, name = repo.partition("/")
        variables |= {f"owner{n}": owner, f"name{n}": name, f"ref{n}": f"refs/heads/{branch}"}
        fields.append(
            f"f{n}: repository(owner: $owner{n}, name: $name{n}) "
            f"{{ parent {{ nameWithOwner }} ref(qualifiedName: $ref{n}) {{ ...branch }} }}"
        )
    declared = " ".join(f"${name}: String!" for name in variables)
    return f"query({declared}) {{ {' '.join(fields)} }}{_BRANCH}", variables


def pages(wanted: Sequence[tuple[Listing, str, str | None]]) -> Query:
    """For each listing, owner's id and cursor, a field `f<index>` that holds a `page`."""
    declared, fields, fragments = [], [], {}
    variables: dict[str, object] = {}
    for n, (listing, owner_id, cursor) in enumerate(wanted):
        variables |= {f"id{n}": owner_id, f"after{n}": cursor}
        declared.append(f"$id{n}: ID! $after{n}: String")
        fields.append(
            f"f{n}: node(id: $id{n}) {{ ... on {listing.owner} {{ page: {listing.field}"
            f"(first: 100, after: $after{n}) {{ ...page{listing.member} }} }} }}"
        )
        fragments[listing] = (
            f"fragment page{listing.member} on {listing.member}Connection "
            f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {listing.selection} }} }}"
        )
    query = f"query({' '.join(declared)}) {{ {' '.join(fields)} }}"
    return "\n".join([query, *fragments.values()]), variables
