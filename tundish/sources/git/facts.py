"""Verdicts as each agent's facts, in words."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from tundish.inbox.subscribers import Subscriber
from tundish.sources.git.verdicts import Conflict, Folder
from tundish.sources.news import Fact
from tundish.text import escape_controls, shorten

_MOST_NAMED, _LONGEST_NAME = 5, 100


def key_of(machine: str, other: Folder | None) -> str:
    """With the machine in it, no poll replaces what another machine found."""
    return f"overlap:{other.who.name}:{machine}" if other else f"base:{machine}"


def fact_of(key: str, conflicts: Sequence[Conflict], told: Fact | None) -> Fact:
    """There are several conflicts when one of the two has several folders."""
    who, other = conflicts[0].folder.who, conflicts[0].other
    files = sorted({path for conflict in conflicts for path in conflict.files})
    rival = _branch(other.who) if other else conflicts[0].base
    names = _listed(files)
    text = f"Your changes to {names} would conflict with {rival}"
    if other:
        text += (
            "'s" if all(c.is_committed for c in conflicts) else "'s, which are not committed yet"
        )
        # A clone of a folder has another origin, so the branch alone would name another agent.
        address = rival if other.who.repo == who.repo else other.who.name
        text += f". To agree on it: tundish send {shlex.quote(address)} <text>"
    else:
        text += ". Merge it, or rebase on it, before the conflict grows."
    about = {
        "repo": who.repo,
        "branch": who.branch,
        "kind": "overlap" if other else "base",
        "with": rival if other else rival.removeprefix("origin/"),
        "files": files,
    }
    joins = int(told.marker) + (not set(files) <= set(told.about["files"])) if told else 0
    standing = f"conflicts with {rival} in {names}"
    return Fact(key, str(joins), escape_controls(text), about, escape_controls(standing))


def payload_of(fact: Fact, is_open: bool) -> dict[str, object]:
    text = fact.headline if is_open else f"Closed: {fact.standing}"
    return {**fact.about, "open": is_open, "text": text}


def _branch(who: Subscriber) -> str:
    return who.branch or who.name


def _listed(files: list[str]) -> str:
    names = ", ".join(shorten(path, _LONGEST_NAME) for path in files[:_MOST_NAMED])
    return f"{names} and {len(files) - _MOST_NAMED} more" if files[_MOST_NAMED:] else names
