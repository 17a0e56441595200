"""News as the items that tell it, and the subscription that reads them."""

from __future__ import annotations

from typing import Any

from tundish.delivery.logs import Log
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


def key_prefix(repo: str | None, branch: str | None) -> str:
    return wording.key_part(repo or "", branch or "") + ":"


def opening(found: Finding, log: Log | None) -> Payload:
    if log:
        room = wording.room_under(found.headline)
        return _payload(found, True, f"{found.headline}\n{log.excerpt(room)}", log.detail(room))
    text = wording.with_words(found.headline, found.words, found.words != found.detail)
    # GitHub allows a comment 65,536 characters, so only a broken answer is cut.
    return _payload(found, True, text, wording.cut(mask(found.detail), 1 << 20))


def closing(told: Fact) -> Payload:
    return _payload(told, False, wording.cut(f"Closed: {told.headline}", wording.TEXT_BYTES), "")


def _payload(fact: Fact, is_open: bool, text: str, detail: str) -> Payload:
    kind = {"kind": fact.about["kind"], "open": is_open}
    return {**kind, **fact.about, "text": text, "detail": detail}
