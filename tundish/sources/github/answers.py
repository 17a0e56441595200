"""What GitHub has said of a branch, gathered from as many pages as it took."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Node = dict[str, Any]  # as `queries` selects it


@dataclass(eq=False)
class Answer:
    repo: str
    branch: str
    fault: str | None = None  # With one, the rest is not whole and must not be believed.
    head: Node | None = None  # None if the branch is not on GitHub
    pull_request: Node | None = None
    checks: list[Node] = field(default_factory=list)
    threads: list[Node] = field(default_factory=list)  # the unresolved ones have `comments`
    reviews: list[Node] = field(default_factory=list)
    conversation: list[Node] = field(default_factory=list)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever is of the wrong shape within the block becomes this answer's fault."""
        try:
            yield
        except (LookupError, TypeError, AttributeError):
            self.fault = f"cannot poll {self.repo}: GitHub sent a malformed answer"
