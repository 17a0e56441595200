"""Respacing JSON as text, a stretch at a time. Parsed, 16 MiB of numbers would take a gigabyte."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import accumulate

from tundish.text import jsontext

_STRETCH = 1 << 16
_NO_WHITESPACE = str.maketrans("", "", jsontext.WHITESPACE)
_BRACKET = re.compile(r"(\[\]|\{\}|[][{}])")
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}
# No JSON text holds these, so they can hide the two escapes that make a string's end hard to find.
_BACKSLASH, _QUOTE = "\0", "\1"


def compact(text: str, start: int = 0) -> tuple[str, int]:
    """What `jsontext.scan` and then `jsontext.compact` give: the value's text, and where it ends.

    It raises what `scan` does.
    """
    repeats_a_key = False

    def check_keys(pairs: list[tuple[str, object]]) -> None:
        nonlocal repeats_a_key
        repeats_a_key |= len(dict(pairs)) < len(pairs)

    # This parser checks the text, and keeps no number and no object.
    _, end = json.JSONDecoder(
        object_pairs_hook=check_keys,
        parse_int=len,
        parse_float=len,
        parse_constant=jsontext.refuse_constant,
    ).raw_decode(text, start)
    source = text[start:end]
    if repeats_a_key:
        return jsontext.compact(jsontext.parse(source)), end
    if mended := jsontext.mend_surrogates(source):
        return compact(mended)[0], end
    stretches = (
        _joined(outline.translate(_NO_WHITESPACE), list(map(_respell, strings)))
        for outline, strings in _stretches(source)
    )
    return "".join(stretches), end


def indent(text: str) -> Iterator[str]:
    """Valid, compact JSON in pieces, which together are what `jsontext.indented` gives."""
    margin = "\n"
    for outline, strings in _stretches(text):
        spaced = []
        for token in _BRACKET.split(outline.replace(":", ": ")):
            if token in ("[", "{"):
                margin += "  "
                spaced.append(token + margin)
            elif token in ("]", "}"):
                margin = margin[:-2]
                spaced.append(margin + token)
            else:
                spaced.append(token.replace(",", "," + margin))
        yield _joined("".join(spaced), strings)


def nesting(text: str) -> int:
    """How many levels of arrays and objects valid JSON has."""
    brackets = (b for outline, _ in _stretches(text) for b in re.findall(r"[][{}]", outline))
    return max(accumulate(map(_STEPS.__getitem__, brackets), initial=0))


def _stretches(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each stretch's outline, in which one quote stands for a string, and those strings' text."""
    text = text.replace("\\\\", _BACKSLASH).replace('\\"', _QUOTE)
    start = 0
    while start < len(text):
        end = text.find(",", start + _STRETCH) + 1 or len(text)
        if text.count('"', start, end) % 2:
            end = text.index('"', end) + 1
        parts = text[start:end].split('"')
        yield '"'.join(parts[::2]), parts[1::2]
        start = end


def _joined(outline: str, strings: list[str]) -> str:
    parts = [""] * (2 * len(strings) + 1)
    parts[::2], parts[1::2] = outline.split('"'), strings
    return _with_escapes('"'.join(parts))


def _respell(string: str) -> str:
    """A string's text with no escape that it does not need."""
    if "\\u" not in string and "\\/" not in string:
        return string
    return jsontext.quote(json.loads(f'"{_with_escapes(string)}"'))[1:-1]


def _with_escapes(text: str) -> str:
    return text.replace(_BACKSLASH, "\\\\").replace(_QUOTE, '\\"')
