"""What is true of a branch, according to GitHub's answer and what the last poll knew."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from tundish.sources.github import checks, remarks
from tundish.sources.github.answers import Answer, Node
from tundish.sources.github.memory import Finding, Memory, about
from tundish.sources.github.wording import digest, headline

DELETED = "a deleted user"
_CONFLICT, _ENDED = "conflict", "ended"
_ENDING_SECONDS = 86400


class Reading(NamedTuple):
    memory: Memory  # as it now is, but for the news
    facts: list[Finding]
    undecided: set[str]  # the keys of known facts of which the answer says nothing


def read(answer: Answer, before: Memory, trusted: Collection[str], now: int) -> Reading:
    head, pr, after = answer.head, answer.pull_request, Memory(dict(before.known))
    if history_ends := before.history_ends or (head and head["committedDate"]):
        after.history_ends = min(history_ends, time.strftime("%FT%TZ", time.gmtime(now)))
    cancelled = (c["id"] for c in answer.checks + answer.queue_checks if _is_cancelled(c))
    after.has_timed_out = {
        n: answer.has_timed_out[n] for n in cancelled if n in answer.has_timed_out
    }

    keys = {*before.known, *before.ended}
    undecided = checks.undecided(answer, keys) | remarks.undecided(answer, keys)
    facts = list(checks.findings(answer, head, before.known)) if head else []
    if head and pr:
        after.pr, after.pr_repo = pr["number"], (pr["baseRepository"] or {}).get("nameWithOwner")
        facts += _conflict(pr, head)
        # For a while after each push, GitHub does not know.
        is_unknown = pr["mergeable"] not in ("MERGEABLE", "CONFLICTING")
        if is_unknown and after.pr == before.pr and _CONFLICT in before.known:
            facts.append(Finding(**vars(before.known[_CONFLICT])))
        if event := answer.ejection:
            is_known = before.ejection and before.ejection[0] == event["id"]
            after.ejection = before.ejection if is_known else [event["id"], head["oid"]]
            if after.ejection == [event["id"], head["oid"]]:
                facts += _ejection(answer, pr, event)
    said = remarks.Remarks(answer, after.history_ends or "", trusted, before.known)
    facts += said.heard
    for found in said.left_out:
        if found.key in before.known:  # Another poller trusts them, and it is still true.
            undecided.add(found.key)
        else:
            after.left_out[found.key] = found.about["author"] or DELETED

    if pr is None:
        ended = _ended(answer, before, facts)
        after.ended = {key: marker for key, marker in ended.items() if key in undecided}
        after.ended.update((f.key, f.marker) for f in facts if ended.get(f.key) == f.marker)
        facts = [fact for fact in facts if after.ended.get(fact.key) != fact.marker]
        undecided -= {key for key, told in before.known.items() if ended.get(key) == told.marker}
        facts += _ending(answer, before, after, now)
    _carry_over(answer, before, after, facts)
    return Reading(after, facts, undecided)


def _is_cancelled(check: Node) -> bool:
    return check.get("conclusion") == "CANCELLED"


def _conflict(pr: Node, head: Node) -> Iterator[Finding]:
    if pr["mergeable"] == "CONFLICTING":
        text = headline(f"PR #{pr['number']} has a merge conflict with {pr['baseRefName']}")
        marker, fields = digest(text, head["oid"]), about(_CONFLICT, pr["url"])
        yield Finding(_CONFLICT, marker, text, fields, standing=text, former_marker=digest(text))


def _ejection(answer: Answer, pr: Node, event: Node) -> Iterator[Finding]:
    reason = event["reason"] or "no reason given"
    if reason.lower() in ("merge", "merged", "already_merged"):
        return
    text = headline(f"PR #{pr['number']} was removed from the merge queue ({reason})")
    failures = checks.failures_among(answer.queue_checks, answer.has_timed_out)
    run = next(iter(failures), None)
    if run is not None:
        text += f": {run.deed}" + f", and {len(failures) - 1} more" * (len(failures) > 1)
    words = (run.words or "") if run else ""
    yield Finding(
        "queue",
        event["id"],
        text,
        about("failure", run.url if run else pr["url"]),
        standing=text,
        wakes=reason.lower() != "manual",  # Whoever took it out does not want it put back.
        words=words,
        detail=words,
        job=run.job if run else None,
    )


def _ended(answer: Answer, before: Memory, facts: list[Finding]) -> dict[str, str]:
    """The checks of a pull request that has ended stay on its commit. A later run is news."""
    ended = {key: told.marker for key, told in before.known.items()} if before.pr else {}
    ended = {**before.ended, **ended}
    if pr := answer.ended_pull_request:
        # GitHub may give no date. Then only what a first poll finds is surely from before the end.
        end, is_first_poll = pr["closedAt"], before.history_ends is None
        for fact in facts:
            if (fact.started_at <= end) if end else is_first_poll:
                ended[fact.key] = fact.marker
    return ended


def _ending(answer: Answer, before: Memory, after: Memory, now: int) -> Iterator[Finding]:
    ending = before.ending
    if (pr := answer.former_pull_request) and pr["state"] != "OPEN":
        deed = {"MERGED": "was merged", "CLOSED": "was closed without merging"}[pr["state"]]
        ending = {"pr": pr["number"], "deed": deed, "url": pr["url"], "seen_at": now}
    if ending and now - ending["seen_at"] < _ENDING_SECONDS:
        after.ending, text = ending, f"PR #{ending['pr']} {ending['deed']}"
        fields = {**about(_ENDED, ending["url"]), "pr": ending["pr"]}
        yield Finding(_ENDED, digest(text), text, fields, wakes=False)


def _carry_over(answer: Answer, before: Memory, after: Memory, facts: list[Finding]) -> None:
    """Know again what 0.2 has told."""
    replaced = set()
    if before.reviews_read is not None:
        replaced = remarks.replaced_reviews(answer.reviews, before.known)
        # A request for changes still stands, so whoever missed it must hear of it.
        replaced -= {f.about["url"] for f in facts if f.standing} - {*before.reviews_read}
    for fact in facts:
        told = before.known.get(fact.key)
        if told and told.marker == fact.former_marker:
            after.known[fact.key] = replace(told, marker=fact.marker)
        elif fact.key.startswith("review:") and fact.about["url"] in replaced:
            after.known[fact.key] = replace(fact, is_given=True)
