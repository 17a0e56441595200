"""A host's JSON settings file, changed in its hooks and nowhere else."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tundish.errors import TundishError, UsageError
from tundish.hosts.commands import was_installed
from tundish.hosts.table import Host
from tundish.system import home
from tundish.system.files import replace_file
from tundish.text import jsontext

Group = dict[str, Any]  # {"hooks": [{"type": "command", "command": …}]}, perhaps with a matcher
# Gemini CLI allows comments, which a rewrite would lose.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def host_home() -> Path:
    """Hosts go by $HOME, unlike tundish."""
    found = os.environ.get("HOME") or home.find()
    if found is None:
        raise UsageError("there is no home folder to find the settings in; set $HOME")
    return Path(found)


def locate(host: Host, project: bool) -> Path:
    if project:
        return Path.cwd() / host.folder / host.project_file
    named = os.environ.get(host.folder_variable)
    if named and not host.variable_is_home:
        return Path(named, host.user_file)
    return Path(named or host_home(), host.folder, host.user_file)


class Settings:
    def __init__(self, path: Path, only_to_read: bool = False) -> None:
        self.path = path
        try:
            self._original = path.read_bytes().decode()
            text = self._original.removeprefix("\ufeff")
            if only_to_read:
                text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)
            self._document = jsontext.parse(text) if text.strip() else {}
            if not isinstance(self._document, dict) or not isinstance(self._events(), dict):
                raise ValueError('it must be an object, and so must its "hooks"')
        except FileNotFoundError:
            self._original, self._document = "", {}
        except ValueError as error:
            raise self._unparsable(error) from None
        self._before = jsontext.compact(self._document)

    def commands(self) -> Iterator[object]:
        for groups in filter(_is_groups, self._events().values()):
            yield from (hook.get("command") for group in groups for hook in group.get("hooks", []))

    def replace_ours(self, wanted: dict[str, list[Group]]) -> None:
        """Make tundish's hooks the wanted ones, and drop whatever that leaves empty."""
        events = self._events()
        had_events = bool(events)
        for event in dict.fromkeys([*events, *wanted]):
            old = events.get(event, [])
            if not _is_groups(old):
                if event in wanted:
                    raise self._unparsable(f"hooks.{event} is not a list of hook groups")
                continue  # Some hosts keep other settings among the events.
            new = [kept for group in old for kept in _without_ours(group)]
            # Codex approves a hook by its place, so ours stay where they were.
            place = next((n for n, group in enumerate(old) if _has_ours(group)), len(new))
            new[place:place] = wanted.get(event, [])
            if new:
                events[event] = new
            elif old:
                del events[event]
        if events:
            self._document["hooks"] = events
        elif had_events:
            del self._document["hooks"]

    def save(self) -> bool:
        """Write the file if it has changed, and say whether it had."""
        if jsontext.compact(self._document) == self._before:
            return False
        if self._before.count("\ufffd") > len(re.findall(r"\ufffd|\\u(?i:fffd)", self._original)):
            raise self._unparsable("a string holds half of a surrogate pair")
        second_line = [*self._original.split("\n"), ""][1]
        indent = second_line[: len(second_line) - len(second_line.lstrip(" \t"))] or "  "
        text = jsontext.indented(self._document, indent) + "\n"
        if "\r\n" in self._original:
            text = text.replace("\n", "\r\n")
        target = Path(os.path.realpath(self.path))  # A link into a dotfiles folder stays a link.
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            replace_file(str(target), text.encode(), mode)
        except OSError as error:
            raise TundishError(f"cannot write {self.path}: {error.strerror}") from None
        return True

    def _events(self) -> dict[str, list[Group]]:
        events: dict[str, list[Group]] = self._document.get("hooks", {})
        return events

    def _unparsable(self, cause: object) -> TundishError:
        return TundishError(
            f"cannot parse {self.path}: {cause}; "
            "mend it, or edit the hooks by hand: install --print shows them"
        )


def _is_groups(value: Any) -> bool:
    return _is_objects(value) and all(_is_objects(group.get("hooks", [])) for group in value)


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(member, dict) for member in value)


def _has_ours(group: Group) -> bool:
    return any(was_installed(hook.get("command")) for hook in group.get("hooks", []))


def _without_ours(group: Group) -> list[Group]:
    if not _has_ours(group):
        return [group]
    others = [hook for hook in group["hooks"] if not was_installed(hook.get("command"))]
    return [{**group, "hooks": others}] if others else []
