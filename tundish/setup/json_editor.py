"""Changing a few members of a JSON text, and no other byte of it, comments included."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, Union

Address = Sequence[Union[str, int]]  # the keys and indexes that lead to a value

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'"(?:[^"\\]|\\.)*"|(,)\s*[\]}]')
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=float)


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonEditor:
    """Raises ValueError, with the cause, for a text that is not JSON."""

    def __init__(self, text: str, allows_comments: bool) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._set(text)
        if not allows_comments and self._code != text:
            line = next(n for n, (a, b) in enumerate(zip(text, self._code)) if a != b)
            raise ValueError(f"line {self._line(line)} has a comment, which JSON does not allow")
        if not self._code.strip():
            before = text.rstrip() and text.rstrip() + self._newline
            self._set(f"{before}{{}}{self._newline}")
        indent = _FIRST_INDENT.search(self._code)
        self._indent = indent[0] if indent else "  "
        self.value()

    def value(self) -> Any:
        try:
            return _DECODER.decode(self._code)
        except json.JSONDecodeError as error:
            raise ValueError(self._cause(error)) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def append(self, address: Address, value: object, key: str | None = None) -> None:
        """Add a last member to an array or, with a key, to an object."""
        container = self._find(address)
        members = self._members(container.value_start)
        closer = container.end - 1
        at = len(self.text[:closer].rstrip())  # after any comment on the last member
        outer = self._margin(container.start)
        inner = outer + self._indent
        if members and "\n" in self.text[container.value_start : members[-1].start]:
            inner = self._margin(members[-1].start)
        label = "" if key is None else f"{json.dumps(key)}: "
        added = f"{self._newline}{inner}{label}{self._format(value, inner)}"
        if not members and "\n" not in self.text[at:closer]:
            added += self._newline + outer
        self._splice(at, at, added)
        if members:
            self._splice(members[-1].end, members[-1].end, ",")

    def replace(self, address: Address, value: object) -> None:
        member = self._find(address)
        margin = self._margin(member.start)
        comments = self._comments(member.value_start, member.end)
        kept = "".join(f"{comment}{self._newline}{margin}" for comment in comments)
        self._splice(member.value_start, member.end, kept + self._format(value, margin))

    def delete(self, address: Address) -> None:
        """Take a member out. Any comments in it stay, in its place."""
        container, member = self._find(address[:-1]), self._find(address)
        members = self._members(container.value_start)
        if member != members[-1]:
            comma = self._code.index(",", member.end)
            self._splice(comma, comma + 1, "")
        line_start = self._newline + self._margin(member.start)
        start, end = len(self.text[: member.start].rstrip()), member.end
        own = self.text[member.start : end]
        kept = "".join(line_start + comment for comment in self._comments(member.start, end))
        follows_comment = kept or self._code[start - 1] != self.text[start - 1]
        if follows_comment and not self.text[end:].lstrip(" \t").startswith(self._newline):
            kept += line_start
        elif not kept and self.text[container.value_start + 1 : container.end - 1].strip() == own:
            end = container.end - 1
        self._splice(start, end, kept)
        if member == members[-1] and len(members) > 1:
            comma = self._code.index(",", members[-2].end)
            self._splice(comma, comma + 1, "")

    def _set(self, text: str) -> None:
        def blank(match: re.Match[str]) -> str:
            return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]

        self.text = text
        self._code = _STRING_OR_COMMENT.sub(blank, text)  # the same, with spaces for comments

    def _splice(self, start: int, end: int, new: str) -> None:
        self._set(self.text[:start] + new + self.text[end:])

    def _find(self, address: Address) -> _Member:
        start = len(self._code) - len(self._code.lstrip())
        found = _Member("", start, start, len(self._code.rstrip()))
        for key in address:
            found = {member.key: member for member in self._members(found.value_start)}[key]
        return found

    def _members(self, opener: int) -> list[_Member]:
        members: list[_Member] = []
        at = self._next_value(opener + 1)
        while self._code[at] not in "]}":
            key, value_start = len(members), at
            if self._code[opener] == "{":
                key, key_end = _DECODER.raw_decode(self._code, at)
                value_start = self._next_value(key_end)
            members.append(
                _Member(key, at, value_start, _DECODER.raw_decode(self._code, value_start)[1])
            )
            at = self._next_value(members[-1].end)
        return members

    def _next_value(self, at: int) -> int:
        return next(_BETWEEN_VALUES.finditer(self._code, at)).end()

    def _comments(self, start: int, end: int) -> list[str]:
        return list(filter(None, _STRING_OR_COMMENT.findall(self.text, start, end)))

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _format(self, value: object, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + margin)

    def _line(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def _cause(self, error: json.JSONDecodeError) -> str:
        if fence := re.search(r"^[ \t]*(```|~~~)", self._code, re.MULTILINE):
            return f"line {self._line(fence.start())} is a Markdown fence, which is not JSON"
        for match in _STRING_OR_TRAILING_COMMA.finditer(self._code):
            if match[1] and match.start() <= error.pos:
                return f"line {self._line(match.start())} has a trailing comma"
        place = f"line {error.lineno}, column {error.colno}"
        if not self._code[error.pos :].strip():
            return f"it ends too early, at {place}"
        if error.msg == "Extra data":
            return f"more follows the settings, at {place}"
        found = self._code[error.pos]
        if found in "'\u2018\u2019\u201c\u201d":
            return f'{place} has {found} where JSON needs a straight double quote (")'
        if not found.isascii():
            return f"{place} has a stray character, U+{ord(found):04X}"
        return f"it is not JSON at {place} ({error.msg.removesuffix(' at').lower()})"
