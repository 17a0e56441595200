"""What GitHub has said of a branch, gathered from as many pages as it took."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tundish.sources.github.remotes import Remote

Node = dict[str, Any]  # as `queries` selects it

_OBJECTS = """annotations app associatedPullRequests author baseRef baseRepository beforeCommit
    checkSuite commit commits defaultBranchRef ended page pageInfo parent pullRequest ref0 ref1
    repository statusCheckRollup target timelineItems workflow workflowRun"""
_FLAGS = "hasNextPage isCrossRepository isFork isMinimized isResolved"
_TYPES: dict[str, type] = {  # Any other field is text.
    **dict.fromkeys(_OBJECTS.split(), dict),
    **dict.fromkeys(("databaseId", "line", "number", "originalLine"), int),
    **dict.fromkeys(_FLAGS.split(), bool),
    "nodes": list,
}


@dataclass(eq=False)
class Answer:
    remote: Remote
    was_open: tuple[str, int] | None = None  # a pull request's repository and number
    # By id, for cancelled jobs. It is dear to ask, so it starts with what is already known.
    has_timed_out: dict[str, bool] = field(default_factory=dict)

    fault: str | None = None  # With one, the rest is not whole and must not be believed.
    refused: dict[str, str] = field(default_factory=dict)  # why, for each list that is not whole
    head: Node | None = None  # None if the branch is not on GitHub
    is_default: bool = False
    base: tuple[str, str] | None = None  # its name, and the id of its head's checks
    pull_request: Node | None = None  # an open one
    ended_pull_request: Node | None = None  # a merged or closed one whose head this still is
    former_pull_request: Node | None = None  # what has become of `was_open`
    ejection: Node | None = None  # from a merge queue, if nothing has followed it
    checks: list[Node] = field(default_factory=list)
    suites: list[Node] = field(default_factory=list)
    queue_checks: list[Node] = field(default_factory=list)  # of the ejection's commit
    threads: list[Node] = field(default_factory=list)  # the unresolved ones have `comments`
    reviews: list[Node] = field(default_factory=list)
    conversation: list[Node] = field(default_factory=list)

    def fail(self, cause: str) -> None:
        self.fault = f"cannot poll {self.remote.repo}: {cause}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever is of the wrong shape within the block becomes this answer's fault."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, RecursionError):
            self.fail("GitHub sent a malformed answer")


def well_typed(node: Node) -> Node:
    """A verdict of the wrong type would otherwise pass for one that is not a failure."""
    for name, value in node.items():
        if not isinstance(value, _TYPES.get(name, str)) and (value is not None or name == "nodes"):
            raise TypeError(name)
        if isinstance(value, dict):
            well_typed(value)
        elif isinstance(value, list):
            for member in value:
                well_typed(member)
    return node
