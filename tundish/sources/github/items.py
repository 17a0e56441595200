"""News as the items that tell it, and the subscription that reads them."""

from __future__ import annotations

from typing import Any

from tundish.delivery.logs import Log
from tundish.inbox.subscribers import Subscriber
from tundish.rules import Rules, make_rules
from tundish.sources.github import wording
from tundish.sources.github.memory import Finding
from tundish.sources.news import Fact
from tundish.text.secrets import mask

Payload = dict[str, Any]


def default_rules(queue: str) -> Rules:
    rules = {
        "auto": True,
        "select": "latest-per-key",
        "filter": ".payload | .repo == $repo and .branch == $branch"
        ' and .open and .kind != "passed"',
        "template": r'"[\(.queue)#\(.id)] \(.payload.text)"',
    }
    return make_rules(queue, rules)


def key(who: Subscriber, within: str) -> str:
    return wording.key_part(who.repo or "", who.branch or "") + ":" + within


def opening(who: Subscriber, pr: int | None, found: Finding, log: Log | None) -> Payload:
    if log:
        room = wording.room_under(found.headline)
        text, detail = f"{found.headline}\n{log.excerpt(room)}", log.detail(room)
    else:
        text = wording.with_words(found.headline, found.words, found.words != found.detail)
        # GitHub allows a comment 65,536 characters, so only a broken answer is cut.
        detail = wording.cut(mask(found.detail), 1 << 20)
    return {**_fields(who, pr, found, is_open=True), "text": text, "detail": detail}


def closing(who: Subscriber, pr: int | None, told: Fact) -> Payload:
    text = wording.cut(f"Closed: {told.headline}", wording.TEXT_BYTES)
    return {**_fields(who, pr, told, is_open=False), "text": text, "detail": ""}


def _fields(who: Subscriber, pr: int | None, fact: Fact, is_open: bool) -> Payload:
    """In the manual's order, which `about` has lost if it was stored."""
    place = {"repo": who.repo, "branch": who.branch, "pr": pr}
    return {**place, "kind": None, "open": is_open, "author": None, "url": None, **fact.about}
