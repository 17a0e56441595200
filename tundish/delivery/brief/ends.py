"""Parsing as much of a payload as `--brief` has time for: all of it, or its two ends."""

from __future__ import annotations

import re

from tundish.hints import Any
from tundish.text import jsontext
from tundish.text.cuts import GAP

_LONGEST_WHOLE = 256 * 1024
_END = 32 * 1024
_STRING_END = 72 * 1024
_SEARCHED_FOR_REDRAWS = 1024 * 1024
# In a JSON string: from a carriage return to the next, if that one goes on to write over it.
_OVERDRAWN = r'\\r[^\\"]*(?:\\[^nr][^\\"]*)*(?=\\r(?!\\[nr]|"))'
# No JSON text holds these, so they can hide the two escapes that make a string's end hard to find.
_BACKSLASH, _QUOTE = "\0", "\1"
_TOKEN = r'"[^"]*"|[][{}]|[^][{}",:]+'
_LITERAL = "+-.0123456789Eaeflnrstu"  # what numbers, true, false and null are spelt with


def read(payload: str) -> tuple[list[Any], bool]:
    """One value, or one for each end; and whether that is the whole payload."""
    if len(payload) <= _LONGEST_WHOLE:
        return [jsontext.parse(payload)], True
    if "\\r" in payload[-_END:]:
        payload = _with_fewer_redraws(payload)
        if len(payload) <= _LONGEST_WHOLE:
            return [jsontext.parse(payload)], False
    head = re.sub(r"\\(u[0-9a-f]{0,3})?$", "", _hide_escapes(payload[:_END]))
    # After any character but a backslash, no quote or backslash is the second half of an escape.
    tail = _hide_escapes(payload[-_END:].lstrip("\\")[1:] or payload[-1])
    head_ends_in_string, tail_starts_in_string = head.count('"') % 2, tail.count('"') % 2
    # What is left of a word that was cut would not be known for a secret.
    if head_ends_in_string:
        head = head[: max(head.rfind(" "), head.rfind("\\"), head.rfind('"') + 1)]
    if tail_starts_in_string:
        tail = re.sub(r'^(?:[^"]*?-----END [A-Z ]*PRIVATE KEY|[^ "\\]*)', "", tail)
    if head_ends_in_string and tail_starts_in_string and _has_no_bare_quote(payload):
        return [_assemble(f"{head}\\n{GAP}\\n{tail}")], False
    head = f'{head}{GAP}"' if head_ends_in_string else head.rstrip(_LITERAL)
    tail = f'"{GAP}{tail}' if tail_starts_in_string else tail.lstrip(_LITERAL)
    return [_assemble(head), _assemble(tail)], False


def read_string(payload: str) -> str:
    """Of a long string, the first lines and the last. Those of a CI job end with its last error."""
    error = payload.rfind("##[error]") if "##[" in payload[:_END] else -1
    end = error if error >= 0 else len(payload)
    last = payload.rfind("\\n", 0, max(0, end - _STRING_END))
    # That may be one progress bar, so some lines before it are read too.
    first, last = payload.find("\\n", _END), payload.rfind("\\n", 0, max(0, last - _END))
    # After a backslash, the n of a line's end could be a letter.
    if 0 < first < last - _LONGEST_WHOLE and "\\" not in payload[first - 1] + payload[last - 1]:
        parts = [payload[:first], *_first_signs(payload, first, last, end), payload[last:]]
        payload = f"\\n{GAP}".join(parts)
    string: str = jsontext.parse(payload)
    return string


def _first_signs(payload: str, first: int, last: int, end: int) -> list[str]:
    """The lines at the first of each sign of a failure, in what is skipped of the last step."""
    from tundish.delivery.logs.lines import BYTES_AFTER_A_SIGN, SIGNS
    from tundish.delivery.logs.runners import STEP

    step = payload.rfind(STEP, first, end) if "##[" in payload[:_END] else -1
    places = {step, *(payload.find(sign.decode(), max(first, step), last) for sign in SIGNS)}
    parts, stop = [], first
    for at in sorted(places):
        start = payload.rfind("\\n", max(stop, at - _END), max(at, 0))
        if start >= 0 and (cut := payload.find("\\n", at + BYTES_AFTER_A_SIGN, last)) >= 0:
            parts.append(payload[start : (stop := cut)])
    return [part for part in parts if len(part) < 2 * _END]


def _with_fewer_redraws(payload: str) -> str:
    """A progress bar would fill the end that is read, though a terminal shows one line of it."""
    end = payload[-_SEARCHED_FOR_REDRAWS:].lstrip("\\")[1:]
    shorter = re.sub(_OVERDRAWN, "", end.replace("\\\\", _BACKSLASH))
    return payload[: len(payload) - len(end)] + shorter.replace(_BACKSLASH, "\\\\")


def _hide_escapes(text: str) -> str:
    return text.replace("\\\\", _BACKSLASH).replace('\\"', _QUOTE)


def _has_no_bare_quote(payload: str) -> bool:
    """Whether all that lies between the two ends is part of one string."""
    if payload.find('"', _END, -_END + 1) < 0:
        return True
    return payload.count('"', _END, -_END + 1) == payload.count('\\"', _END - 1, -_END + 1)


def _assemble(text: str) -> Any:
    """The value of JSON whose start or end is missing. A name that is missing is the gap."""
    members: list[list[Any]] = [[]]
    opened: list[str] = []

    def close(bracket: str) -> None:
        values = members.pop()
        if not members:
            members.append([])
            if bracket == "}" and len(values) % 2:
                values.insert(0, GAP)
        members[-1].append(dict(zip(values[::2], values[1::2])) if bracket in "{}" else values)

    for token in re.findall(_TOKEN, text):
        if token in "[{":
            opened.append(token)
            members.append([])
        elif token in "]}":
            del opened[-1:]
            close(token)
        else:
            token = token.replace(_BACKSLASH, "\\\\").replace(_QUOTE, '\\"')
            members[-1].append(jsontext.scan(token, 0)[0])
    for bracket in reversed(opened):
        close(bracket)
    return members[0][0]
