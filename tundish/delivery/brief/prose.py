"""Telling what a person wrote, which says most at its start, from what a program printed."""

from __future__ import annotations

from tundish.text.secrets import mask, mask_start
from tundish.text.terminal import as_on_a_terminal

_LONGEST_MARKDOWN = 256 << 10
START = 8 << 10  # characters
_SAMPLE = 700
_LONGEST_MESSAGE = 20_000  # with a log pasted at its end


def visible(text: str) -> str:
    """Without Markdown's comments. In a program's output they hide nothing."""
    if _is_output(text) or text.find("<!--", 0, _LONGEST_MARKDOWN) < 0:
        return text
    from tundish.text.markup import without_comments

    start = without_comments(text[:_LONGEST_MARKDOWN])
    return start + text[_LONGEST_MARKDOWN:]


def start_of(text: str) -> str:
    """As a terminal shows it, and masked."""
    start = text[:START]
    start = as_on_a_terminal(start if "\n" in text else start.replace("\r", "\n"))
    if len(text) <= START:
        return mask(start)
    return mask_start(start) or mask(start).rpartition(" ")[0]


def is_prose(text: str) -> bool:
    if _is_output(text):
        return False
    is_short = len(text) <= _LONGEST_MESSAGE
    return _has_sentences(text[:_SAMPLE]) and (is_short or _has_sentences(text[-_SAMPLE:]))


def _is_output(text: str) -> bool:
    return "\x1b[" in text[:_LONGEST_MESSAGE] or "##[group]" in text[:_LONGEST_MESSAGE]


def _has_sentences(text: str) -> bool:
    """Whether much of it is in lines of plain words, which read as sentences or as a list."""
    text = text.replace("...", "")  # as a program says that it is at work
    is_punctuated = any(mark in text for mark in (". ", ".\n", ", ", "? "))
    size = 0
    for line in map(str.strip, text.split("\n")):
        words = [word.strip("-*#>.,;:!?()\"'`0123456789") for word in line.split()]
        plain = sum(word.replace("'", "").isalpha() for word in words)
        is_marked = line.startswith(("- ", "* ")) or line.endswith((".", "?", "!"))
        is_sentence = plain >= (3 if is_marked else 8 if is_punctuated else 25)
        if (is_sentence and plain >= 0.75 * sum(map(bool, words))) or "。" in line:
            size += len(line)
    return size >= 0.4 * len(text)
