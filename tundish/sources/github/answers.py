"""What GitHub has said of a branch, gathered from as many pages as it took."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Node = dict[str, Any]  # as `queries` selects it

_OBJECTS = """app associatedPullRequests author baseRepository checkSuite commit commits ended
    page pageInfo parent ref repository statusCheckRollup target workflow workflowRun"""
_TYPES: dict[str, type] = {  # Any other field is text.
    **dict.fromkeys(_OBJECTS.split(), dict),
    **dict.fromkeys(("databaseId", "line", "number", "originalLine"), int),
    **dict.fromkeys(("hasNextPage", "isCrossRepository", "isFork", "isResolved"), bool),
    "nodes": list,
}


@dataclass(eq=False)
class Answer:
    repo: str
    branch: str
    fault: str | None = None  # With one, the rest is not whole and must not be believed.
    head: Node | None = None  # None if the branch is not on GitHub
    pull_request: Node | None = None  # an open one
    ended_pull_request: Node | None = None  # a merged or closed one whose head this still is
    checks: list[Node] = field(default_factory=list)
    threads: list[Node] = field(default_factory=list)  # the unresolved ones have `comments`
    reviews: list[Node] = field(default_factory=list)
    conversation: list[Node] = field(default_factory=list)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever is of the wrong shape within the block becomes this answer's fault."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, RecursionError):
            self.fault = f"cannot poll {self.repo}: GitHub sent a malformed answer"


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
