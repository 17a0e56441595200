"""What a poller keeps of a branch from one poll to the next."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from tundish.sources import news
from tundish.sources.github.wording import first_line
from tundish.sources.news import Fact, Known


@dataclass(frozen=True)
class Finding(Fact):
    """A fact, with what it takes to tell it."""

    words: str = ""  # the start of which follows the headline
    detail: str = ""
    job: tuple[str, int] | None = None  # the repository and id of an Actions log
    check: tuple[str, str] | None = None  # the workflow and name by which the base may have it
    started_at: str = ""  # of a check's run, or the last of them
    former_marker: str | None = None  # as 0.2 stored it


def about(kind: str, url: str | None, author: str | None = None) -> dict[str, str | None]:
    return {"kind": kind, "author": author, "url": url}


@dataclass
class Memory:
    known: Known = field(default_factory=dict)
    history_ends: str | None = None  # the date of the first head commit that a poll found
    pr: int | None = None  # the open one
    pr_repo: str | None = None
    ending: dict[str, Any] | None = None  # of a pull request that was seen open
    ejection: list[str] | None = None  # its id, and the head when a poll first saw it
    has_timed_out: dict[str, bool] = field(default_factory=dict)
    # By key, the markers of what a pull request's end has closed, though GitHub still shows it.
    ended: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # by key, who the stranger is
    # Only in 0.2's state, which has each author's latest review alone: the URLs of those read.
    reviews_read: list[str] | None = None

    def to_json(self) -> str:
        state = {**vars(self), "known": news.dump(self.known)}
        return json.dumps(state, sort_keys=True, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Memory:
        state = json.loads(text)
        if "known" in state:
            return cls(**{**state, "known": news.load(state["known"])})
        known = {
            key: Fact(key, marker, headline, about(kind, url, author))
            for key, (kind, marker, headline, url, author) in state.pop("open").items()
        }
        state["left_out"] = dict.fromkeys(state["left_out"], "")
        return cls(known, **state, reviews_read=[])

    @classmethod
    def from_items(cls, payloads: dict[str, str]) -> Memory:
        """For a branch that was away for longer than its state lasted, but not its items."""
        memory = cls()
        for key, text in payloads.items():
            item = json.loads(text)
            if isinstance(item, dict) and item.get("open") is True:
                headline = first_line(str(item.get("text"))).partition(": ")[0]
                fields = about(str(item.get("kind")), item.get("url"), item.get("author"))
                memory.known[key] = Fact(key, "", headline, fields)
        return memory
