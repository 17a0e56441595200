"""News as the items that tell it, and the subscription that reads them."""

from __future__ import annotations

from typing import Any

from tundish.delivery.logs import Log
from tundish.rules import Rules, make_rules
from tundish.sources.github import wording
from tundish.sources.github.answers import Answer
from tundish.sources.github.facts import Fact
from tundish.sources.github.news import Told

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


def key_prefix(answer: Answer) -> str:
    return wording.key_part(answer.repo, answer.branch) + ":"


def opening(answer: Answer, pr: int | None, fact: Fact, log: Log | None) -> Payload:
    if log:
        return _payload(answer, pr, fact, *wording.with_log(fact.headline, log))
    return _payload(answer, pr, fact, wording.with_words(fact.headline, fact.words), fact.words)


def closing(answer: Answer, pr: int | None, told: Told) -> Payload:
    text = wording.cut(f"Closed: {told.headline}", wording.TEXT_BYTES)
    return {**_payload(answer, pr, told, text, ""), "open": False}


def _payload(answer: Answer, pr: int | None, fact: Fact | Told, text: str, detail: str) -> Payload:
    return {
        "repo": answer.repo,
        "branch": answer.branch,
        "pr": pr,
        "kind": fact.kind,
        "open": True,
        "author": fact.author,
        "url": fact.url,
        "text": text,
        # GitHub allows a comment 65,536 characters, so only a broken answer is cut.
        "detail": wording.cut(detail, 1 << 20),
    }
