"""Telling news from what is already known of a branch."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tundish.sources.github.answers import Answer
from tundish.sources.github.facts import CONFLICT, Fact, facts_of, is_conflict_undecided


class Told(NamedTuple):
    """As much of a published fact as it takes to know it again, and to close it."""

    kind: str
    version: str
    headline: str
    url: str | None
    author: str | None


@dataclass
class Known:
    history_ends: str | None = None  # the date of the first head commit that a poll found
    pr: int | None = None
    open: dict[str, Told] = field(default_factory=dict)
    # By name, the versions of what a pull request's end has closed, though GitHub still shows it.
    ended: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # the names of strangers' facts

    def to_json(self) -> str:
        return json.dumps(vars(self), sort_keys=True, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Known:
        known = cls(**json.loads(text))
        known.open = {name: Told(*told) for name, told in known.open.items()}
        return known

    @classmethod
    def from_items(cls, payloads: Mapping[str, str]) -> Known:
        """For a branch that was away for longer than its state lasted, but not its items."""
        known = cls()
        for name, text in payloads.items():
            item = json.loads(text)
            if isinstance(item, dict) and item.get("open") is True:
                headline = str(item.get("text")).partition("\n")[0].partition(": ")[0]
                kind = str(item.get("kind"))
                known.open[name] = Told(kind, "", headline, item.get("url"), item.get("author"))
        return known


class News(NamedTuple):
    known: Known  # once this news has been told
    opened: list[Fact]
    closed: dict[str, Told]
    strangers: set[str | None]  # who have said something since the last poll


def compare(
    before: Known, answer: Answer, trusted: Collection[str], retained: Collection[str]
) -> News:
    """`retained` names the open facts whose items the queue still holds."""
    after = Known(
        before.history_ends or (str(answer.head["committedDate"]) if answer.head else None),
        answer.pull_request["number"] if answer.pull_request else None,
    )
    facts = facts_of(answer, after.history_ends or "", trusted)
    if is_conflict_undecided(answer) and after.pr == before.pr and CONFLICT in before.open:
        facts.append(Fact(CONFLICT, *before.open[CONFLICT]))
    ended = _ended(before, answer, facts)

    opened, strangers = [], set()
    for fact in facts:
        told = before.open.get(fact.name)
        if fact.is_from_stranger:
            after.left_out.append(fact.name)
            if told:  # Another poller trusts them, and it has not stopped being true.
                after.open[fact.name] = told
            elif fact.name not in before.left_out:
                strangers.add(fact.author)
        elif ended.get(fact.name) == fact.version:
            after.ended[fact.name] = fact.version
        elif told and told.version == fact.version and fact.name in retained:
            after.open[fact.name] = told
        else:
            opened.append(fact)
            after.open[fact.name] = Told(
                fact.kind, fact.version, fact.headline, fact.url, fact.author
            )
    closed = {name: told for name, told in before.open.items() if name not in after.open}
    return News(after, opened, closed, strangers)


def _ended(before: Known, answer: Answer, facts: list[Fact]) -> dict[str, str]:
    """The checks of a pull request that has ended stay on its commit. A later run is news."""
    if answer.pull_request:
        return {}
    if before.pr:
        ended = {name: told.version for name, told in before.open.items()}
    else:
        ended = dict(before.ended)
    if pr := answer.ended_pull_request:
        # GitHub may give no date. Then only what a first poll finds is surely from before the end.
        end, is_first_poll = pr["closedAt"], before.history_ends is None
        for fact in facts:
            is_before_end = (fact.started_at <= end) if end else is_first_poll
            if is_before_end:
                ended[fact.name] = fact.version
    return ended
