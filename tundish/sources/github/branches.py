"""Which agents a poll serves, and where each one's branch is."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import NamedTuple

from tundish.errors import TundishError
from tundish.inbox.feeds import Feed, Place
from tundish.inbox.subscribers import Subscriber, checkout_of, of_checkout
from tundish.sources.github import checks, items, remotes
from tundish.sources.github.memory import Memory
from tundish.sources.github.remotes import NOWHERE, Remote

_RECENT_SECONDS = 2 * 86400


class Branch(NamedTuple):
    who: Subscriber
    remotes: list[Remote]  # of its places, the latest first: one may be a mirror's clone
    is_asked: bool  # If not, it only keeps its problems in view.


def find(feed: Feed, is_watched: bool) -> list[Branch]:
    """A hook's poll is for this machine's agents that are not gone, and a command's for all."""
    by_agent: dict[str, list[Place]] = defaultdict(list)
    for place in reversed(feed.places()):
        by_agent[place.who.name].append(place)
    branches = []
    for _, places in sorted(by_agent.items()):
        latest = places[0]
        is_recent = latest.age <= _RECENT_SECONDS or not latest.is_gone
        if is_watched:
            is_wanted = is_recent and any(place.machine == feed.machine for place in places)
        else:
            is_wanted = is_recent or (not latest.is_retired and _has_unread(feed, latest.who))
        if is_wanted:
            is_asked, who = not (is_watched and latest.is_gone), latest.who
            found = [remote for place in places if (remote := _remote(feed, place, is_asked))]
            origin = found or [remotes.of_origin(who.host, who.repo, who.branch)]
            branches.append(Branch(who, origin, is_asked))
    return branches


def in_this_folder(feed: Feed) -> str | None:
    """The name of this folder's agent, who is known from now on, if it has a remote."""
    try:
        checkout = checkout_of(".")
    except TundishError:  # It may have been removed since the poller started.
        return None
    who = of_checkout(checkout)
    if not checkout.main_folder or remotes.of_checkout(".", who.branch) == NOWHERE:
        return None
    feed.see(who)
    return who.name


def _has_unread(feed: Feed, who: Subscriber) -> bool:
    state = feed.states([who.name])[who.name][1]
    known = Memory.from_json(state).known if state else {}
    keys = (items.key(who, key) for key in known if key != checks.PASSED)
    return not all(feed.given(who.name, keys).values())


def _remote(feed: Feed, place: Place, afresh: bool) -> Remote | None:
    """It is noted, for other machines and for when the folder has gone."""
    if place.machine == feed.machine and afresh and (remote := _in_folder(place.who)):
        feed.note_remote(place, json.dumps(remote._asdict()))
        return remote
    return Remote(**json.loads(place.remote)) if place.remote else None


def _in_folder(who: Subscriber) -> Remote | None:
    assert who.folder
    try:
        checkout = checkout_of(who.folder)
    except TundishError:
        return None
    there = of_checkout(checkout)
    if not checkout.main_folder or (there.repo or "").lower() != (who.repo or "").lower():
        return None
    if there.branch and not who.branch:  # It is detached no more.
        return NOWHERE
    return remotes.of_checkout(who.folder, who.branch)
