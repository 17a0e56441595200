"""Markdown as its readers see it."""

from __future__ import annotations

import re

_OPENING = re.compile(
    r"^[ \t>]*(?:[-*+] +|\d{1,9}[.)] +)?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})"
    r"|(?P<indented>(?:\A|\n[ \t]*\r?\n)(?:(?: {4}|\t).*\n?)+)"
    r"|\\[\\`<]|(?P<ticks>`+)|<!--",
    re.MULTILINE,
)
_FENCE = re.compile(r"^[ \t>]*(`{3,}|~{3,})[ \t\r]*$", re.MULTILINE)
# A code span cannot reach past its paragraph, and a comment that starts a line ends one.
_TICKS_OR_BREAK = re.compile(r"`+|\n(?=[ \t\r]*\n| {0,3}(?:<!--|```|~~~))")


def without_comments(markdown: str) -> str:
    """Leave out each `<!-- … -->` that is not in code."""
    if "<!--" not in markdown:
        return markdown
    spans, last_close = _code_spans(markdown), markdown.rfind("-->")
    kept, start, at = [], 0, 0
    while found := _OPENING.search(markdown, at):
        at = found.end()
        if found["fence"]:
            fences = _FENCE.finditer(markdown, at)
            at = next((f.end() for f in fences if f[1].startswith(found["fence"])), len(markdown))
        elif found["ticks"]:
            at = spans.get(found.start(), at)
        elif found[0] == "<!--":
            if at - 2 <= last_close:
                at = markdown.index("-->", at - 2) + len("-->")
            elif _starts_a_line(markdown, found.start()):
                at = len(markdown)  # Left open there, it hides all the rest.
            else:
                continue
            kept.append(markdown[start : found.start()])
            start = at
    return "".join(kept) + markdown[start:]


def _code_spans(markdown: str) -> dict[int, int]:
    """For each run of backticks, the end of its paragraph's next run of that length."""
    ends: dict[int, int] = {}
    latest: dict[str, int] = {}
    for found in _TICKS_OR_BREAK.finditer(markdown):
        if found[0] == "\n":
            latest.clear()
            continue
        if found[0] in latest:
            ends[latest[found[0]]] = found.end()
        latest[found[0]] = found.start()
    return ends


def _starts_a_line(text: str, at: int) -> bool:
    before = text[max(at - 4, 0) : at].rpartition("\n")[2]
    return before in ("", " ", "  ", "   ")
