"""tundish's MCP server in Codex's config.toml, of which no other byte changes.

Python 3.9 has no parser of TOML, and none keeps the layout. Finding the statements is enough.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tundish.errors import TundishError
from tundish.setup.commands import MARK
from tundish.setup.files import HooksFile

_TABLE = ("mcp_servers", "tundish")
_STRING = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_TOKEN = re.compile(rf"""(?s)"{{3}}(?:[^\\]|\\.)*?"{{3,5}}|'{{3}}.*?'{{3,5}}|{_STRING}|#[^\n]*|.""")
_KEY = re.compile(rf"[\s\ufeff]*(\[*)((?:{_STRING}|[\w \t.-])*)")


class _Statement(NamedTuple):
    text: str  # with its line's end
    key: tuple[str, ...]  # from the root; none for a blank line or a comment
    is_header: bool = False

    @property
    def is_ours(self) -> bool:
        return self.key[:2] == _TABLE


class McpEntry(HooksFile):
    """An entry of the same name that the user made is left as it is."""

    holds = "MCP server"

    def install(self, hooks: str) -> bool:
        """What the user has added to tundish's entry stays, and so do the variables listed."""
        old = self._statements()
        text = "".join(each.text for each in old)
        newline = "\r\n" if "\r\n" in text else "\n"
        lines = {line.partition(" ")[0]: line + newline for line in hooks.split("\n")}
        if any(each.key == _TABLE[:1] and not each.is_header for each in old):
            raise TundishError(f"mcp_servers is on one line in {self.path}; make it a table")
        if not any(each.is_ours for each in old):
            gap = newline * self.path.exists()
            new = f"{text}{gap}[{'.'.join(_TABLE)}]{newline}{''.join(lines.values())}"
        elif _was_installed(old):
            launch: dict[tuple[str, ...], str]
            launch = {(*_TABLE, name): lines[name] for name in ("command", "args")}
            new = "".join(launch.get(each.key, each.text) for each in old)
        else:
            return False
        if new != text:
            self._write(new.encode(errors="surrogateescape"))
        return new != text

    def remove(self) -> bool:
        old = self._statements() if MARK.encode() in self._read() else []
        if not _was_installed(old):
            return False
        first = next(n for n, each in enumerate(old) if each.is_ours)
        before, after = (
            "".join(s.text for s in part if not s.is_ours) for part in (old[:first], old[first:])
        )
        if not (before or after or self.path.is_symlink()):
            self.path.unlink()
            return True
        if not after or not old[first - 1].text.strip():
            before = before.removesuffix("\n").removesuffix("\r")  # the gap that `install` made
        self._write((before + after).encode(errors="surrogateescape"))
        return True

    def is_all_ours(self) -> bool:
        return all(each.is_ours or not each.text.strip() for each in self._statements())

    def _statements(self) -> list[_Statement]:
        statements: list[_Statement] = []
        table: tuple[str, ...] = ()
        for text in self._lines():
            start = next(_KEY.finditer(text))
            key = tuple(part.strip("\"'") for part in re.findall(rf"{_STRING}|[\w-]+", start[2]))
            if start[1]:
                table = key
            statements.append(
                _Statement(text, key if start[1] else key and table + key, bool(start[1]))
            )
        return statements

    def _lines(self) -> Iterator[str]:
        """A string, an array or an inline table does not end with its first line."""
        text, start, depth = self._read().decode(errors="surrogateescape"), 0, 0
        for token in _TOKEN.finditer(text):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if not depth and (token[0] == "\n" or token.end() == len(text)):
                yield text[start : token.end()]
                start = token.end()
        if depth:
            raise TundishError(f"cannot parse {self.path}: its brackets do not match")


def _was_installed(statements: list[_Statement]) -> bool:
    return any(each.key == (*_TABLE, "args") and MARK in each.text for each in statements)
