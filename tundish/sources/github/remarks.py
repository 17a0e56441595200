"""What people and bots have said on a pull request, and whose words get through."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from tundish.sources.github.answers import Answer, Node
from tundish.sources.github.memory import Finding, about
from tundish.sources.github.wording import digest, first_line, headline, key_part, with_words
from tundish.sources.news import Known
from tundish.text.markup import without_comments

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_REVIEW_BOTS = (
    "chatgpt-codex-connector[bot]",
    "claude[bot]",
    "coderabbitai[bot]",
    "copilot-pull-request-reviewer[bot]",
    "cursor[bot]",
)
_CHANGES = "CHANGES_REQUESTED"
_VERDICTS = {_CHANGES: "requested changes on", "APPROVED": "approved", "COMMENTED": "reviewed"}

# Each pattern passes over code first, where markup is only text.
_FENCED = r"^ {0,3}(?P<fence>```|~~~)(?s:.*?)^ {0,3}(?P=fence)"
_HIDDEN_LINE = re.compile(rf"{_FENCED}|^ {{0,3}}\[//\]: # \((?P<label>.*)\)[ \t\r]*$", re.M)
_DETAILS = re.compile(rf"{_FENCED}|`[^`\n]*`|<(?P<tag>/?details)\b(?P<more>[^<>]*)>", re.M | re.I)


class Remarks:
    """`history_ends` is a date as GitHub writes them. `trusted` has logins in lower case."""

    def __init__(
        self, answer: Answer, history_ends: str, trusted: Collection[str], known: Known
    ) -> None:
        self.heard: list[Finding] = []
        self.left_out: list[Finding] = []
        self._history_ends = history_ends
        self._trusted = trusted
        if answer.pull_request is not None:
            self._pr = f"PR #{answer.pull_request['number']}"
            # With a part missing, a verdict or a stranger's words might be.
            if "reviews" not in answer.refused:
                self._read_reviews(answer.reviews, known)
            if "replies" not in answer.refused:
                for thread in answer.threads:
                    self._read_thread(thread)
            self._read_conversation(answer.conversation)

    def _read_reviews(self, reviews: list[Node], known: Known) -> None:
        # 0.2 filed a review under its author, and its item can be replaced only by that key.
        keys = {t.about["url"]: key for key, t in known.items() if key.startswith("review:")}
        for review, later in _with_later_states(reviews):
            state, words = review["state"], _visible(review["body"])
            if state == _CHANGES:
                is_open = not later & {"APPROVED", "DISMISSED"}
            else:
                is_open = state in _VERDICTS and review["submittedAt"] >= self._history_ends
                if not words:  # A reply in a thread comes wrapped in a review like this.
                    is_open &= state == "APPROVED" and later <= {"COMMENTED"}
            if is_open and _is_shown(review):
                kind = "approved" if state == "APPROVED" and not words else "review"
                is_bot = _login(review) in _REVIEW_BOTS
                found = _finding(kind, review, f"{_VERDICTS[state]} {self._pr}", state == _CHANGES)
                key = keys.get(review["url"]) or key_part("review", review["id"])
                found = replace(found, key=key, wakes=kind == "review" and not is_bot)
                self._add(found, is_bot or self._is_trusted(review))

    def _read_thread(self, thread: Node) -> None:
        line = thread["line"] or thread["originalLine"]
        deed = f"commented on {thread['path']}{f':{line}' if line else ''} in {self._pr}"
        comments = [] if thread["isResolved"] else thread["comments"]
        # A bot may pass on whatever it was told in the thread.
        has_stranger = any(
            not self._is_trusted(c) and _login(c) not in _REVIEW_BOTS for c in comments
        )
        first = len(self.heard)
        for comment in comments:
            if comment["state"] != "PENDING" and _is_shown(comment) and _visible(comment["body"]):
                found = _finding("comment", comment, deed, stands=len(self.heard) == first)
                self._add(found, not has_stranger or self._is_trusted(comment))

    def _read_conversation(self, comments: list[Node]) -> None:
        for comment in comments:
            is_new = comment["createdAt"] >= self._history_ends
            if is_new and _is_shown(comment) and _visible(comment["body"]):
                found = _finding("comment", comment, f"commented on {self._pr}", stands=False)
                self._add(found, self._is_trusted(comment))

    def _is_trusted(self, node: Node) -> bool:
        login = (_login(node) or "").lower()
        is_insider = node["authorAssociation"] in _INSIDERS and not login.endswith("[bot]")
        return is_insider or login in self._trusted

    def _add(self, found: Finding, is_heard: bool) -> None:
        (self.heard if is_heard else self.left_out).append(found)


def undecided(answer: Answer, keys: set[str]) -> set[str]:
    """Those of the keys whose words the token may not have been shown."""
    kinds = ["review:"] * ("reviews" in answer.refused)
    kinds += ["comment:"] * bool({"threads", "replies", "comments"} & answer.refused.keys())
    return {key for key in keys if key.startswith(tuple(kinds))}


def replaced_reviews(reviews: list[Node], known: Known) -> set[str]:
    """The URLs of reviews that 0.2 had closed, for a later one of their author's."""
    told = {fact.about["url"] for fact in known.values()}
    replaced, authors = set(), set()
    for review, _ in reversed(list(_with_later_states(reviews))):
        if (author := _login(review) or review["id"]) in authors:
            replaced.add(review["url"])
        has_closed = review["state"] == "APPROVED" and not review["body"].strip()
        if review["url"] in told or has_closed or review["state"] == "DISMISSED":
            authors.add(author)
    return replaced


def _with_later_states(reviews: list[Node]) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each submitted review in order, with the states of its author's later ones."""
    submitted = sorted(
        (r for r in reviews if r["state"] != "PENDING"), key=lambda r: r["submittedAt"]
    )
    states: dict[str, frozenset[str]] = {}
    pairs = []
    for review in reversed(submitted):
        author = _login(review) or review["id"]
        pairs.append((review, later := states.get(author, frozenset())))
        states[author] = later | {review["state"]}
    return reversed(pairs)


def _finding(kind: str, node: Node, deed: str, stands: bool) -> Finding:
    login, whole = _login(node), _visible(node["body"])
    text, words = headline(f"{login or 'A deleted user'} {deed}"), _unfolded(whole) or whole
    return Finding(
        key_part(kind, node["id"]),
        digest(node["id"], node.get("state"), *whole.split()),
        text,
        about(kind, node["url"], login),
        standing=first_line(with_words(text, words)) if stands else "",
        words=words,
        detail=whole,
        former_marker=digest(node["id"], node.get("state"), node["body"]),
    )


def _is_shown(node: Node) -> bool:
    """No maintainer has hidden it, and no agent has marked it as its own."""
    labels = (line["label"] for line in _HIDDEN_LINE.finditer(node["body"]))
    return not node["isMinimized"] and "tundish" not in labels


def _visible(body: str) -> str:
    text = _HIDDEN_LINE.sub(
        lambda found: found[0] if found["fence"] else "", without_comments(body)
    )
    return text.strip()


def _unfolded(words: str) -> str:
    """What is outside the collapsed `<details>` blocks."""
    kept, start, depth, opened = [], 0, 0, 0
    for found in _DETAILS.finditer(words):
        if tag := found["tag"]:
            if tag.startswith("/"):
                if depth == 1:
                    kept.append(words[start:opened])
                    start = found.end()
                depth = max(depth - 1, 0)
            elif depth or "open" not in found["more"]:
                opened, depth = opened if depth else found.start(), depth + 1
    return "\n".join(filter(None, (part.strip() for part in (*kept, words[start:]))))


def _login(node: Node) -> str | None:
    author = node["author"]
    if author is None:
        return None
    return str(author["login"]) + ("[bot]" if author["__typename"] == "Bot" else "")
