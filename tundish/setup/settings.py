"""JSON settings that tundish shares with the user, changed in its own hooks and nowhere else."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from tundish.errors import TundishError
from tundish.setup.commands import Hook, was_installed
from tundish.setup.files import HooksFile
from tundish.setup.json_editor import JsonEditor
from tundish.text.encoding import decode, encoding_of

Group = dict[str, Any]  # {"hooks": [{"type": "command", "command": …}]}, perhaps with a matcher
_EMPTY: Group = {"hooks": []}

# Its output is not piped, captured or redirected.
_BARE_PULL = re.compile(r"""tundish(\.pyz)?["']? +pull (?!.*--peek)(2>|[^|>`)])*(\|\||$)""")


class Settings(HooksFile):
    def __init__(
        self, path: Path, allows_comments: bool = False, keeps_places: bool = False
    ) -> None:
        super().__init__(path)
        self._allows_comments = allows_comments
        self._keeps_places = keeps_places

    def install(self, hooks: str) -> bool:
        return self._make_ours(json.loads(hooks)["hooks"])

    def remove(self) -> bool:
        return self._names_tundish() and self._make_ours({})

    def hooks(self) -> list[Hook]:
        return [hook for event, line in self._lines() if (hook := Hook.parse(line, event))]

    def is_all_ours(self) -> bool:
        editor = self._open()
        return set(editor.value()) <= {"hooks"} and all(
            _is_groups(groups) and not any(map(_is_shared, groups))
            for groups in _events(editor).values()
        )

    def bare_pulls(self) -> list[str]:
        return [event for event, line in self._lines() if _BARE_PULL.search(str(line))]

    def setting(self, dotted_name: str) -> object:
        value = self._open().value()
        for key in dotted_name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _names_tundish(self) -> bool:
        return b"tundish" in self._read().replace(b"\0", b"")

    def _lines(self) -> list[tuple[str, object]]:
        """Each event's commands, unless none of them can be about tundish."""
        if not self._names_tundish():
            return []
        return [
            (event, hook.get("command"))
            for event, groups in _events(self._open()).items()
            if _is_groups(groups)
            for group in groups
            for hook in group.get("hooks", [])
        ]

    def _make_ours(self, wanted: dict[str, list[Group]]) -> bool:
        """Make tundish's hooks the wanted ones, and drop whatever that leaves empty."""
        editor = self._open()
        before, events = editor.text, _events(editor)
        if wanted and "hooks" not in editor.value():
            editor.append([], {}, "hooks")
        for event in dict.fromkeys([*wanted, *events]):
            if event not in events:
                editor.append(["hooks"], wanted[event], event)
            elif _is_groups(events[event]):
                self._edit_event(editor, event, events[event], wanted.get(event, []))
            elif event in wanted:  # Some hosts keep other settings among the events.
                raise self._unparsable(f"hooks.{event} is not a list of hook groups")
        if events and not _events(editor):
            editor.delete(["hooks"])
        if editor.text != before:
            self._write(editor.text.encode())
        return editor.text != before

    def _edit_event(
        self, editor: JsonEditor, event: str, old: list[Group], wanted: list[Group]
    ) -> None:
        """Ours stay where they were. Codex approves a hook by its place, so there an empty group
        stands in for one of ours that goes from before one of the user's."""
        theirs = [n for n, group in enumerate(old) if _is_shared(group)]
        held = theirs[-1] if theirs and self._keeps_places else 0
        places = [
            n
            for n, group in enumerate(old)
            if n not in theirs and (_ours(group) or (n < held and group == _EMPTY))
        ]
        replacements = {n: _EMPTY for n in places if n < held} | dict(zip(places, wanted))
        for n, group in reversed(list(enumerate(old))):
            if n in replacements:
                if replacements[n] != group:
                    editor.replace(["hooks", event, n], replacements[n])
            elif n in places:
                editor.delete(["hooks", event, n])
            elif ours := _ours(group):
                self.has_moved_others |= self._keeps_places and ours[0] < len(group["hooks"]) - len(
                    ours
                )
                for position in reversed(ours):
                    editor.delete(["hooks", event, n, "hooks", position])
        for group in wanted[len(places) :]:
            editor.append(["hooks", event], group)
        if old and not _events(editor)[event]:
            editor.delete(["hooks", event])

    def _open(self) -> JsonEditor:
        content = self._read()
        if not (encoding := encoding_of(content)).startswith("utf-8"):
            raise self._unparsable(f"it is {encoding.upper()}, and must be UTF-8")
        try:
            editor = JsonEditor(decode(content), self._allows_comments)
        except UnicodeDecodeError as error:
            raise self._unparsable(f"it is not UTF-8, at byte {error.start}") from None
        except ValueError as error:
            raise self._unparsable(error) from None
        if not isinstance(editor.value(), dict) or not isinstance(_events(editor), dict):
            raise self._unparsable('it must be an object, and so must its "hooks"')
        return editor

    def _unparsable(self, cause: object) -> TundishError:
        return TundishError(
            f"cannot parse {self.path}: {cause}; "
            "mend it, or edit the hooks by hand: install --print shows them"
        )


class PluginList(Settings):
    """opencode's list of plugins for its terminal, which it does not find by itself."""

    holds = "entry"
    ENTRY = "./tundish-tui.js"

    def install(self, hooks: str) -> bool:
        editor, listed = self._open(), self.setting("plugin")
        if listed is None:
            editor.append([], [hooks], "plugin")
        elif isinstance(listed, list) and hooks not in listed:
            editor.append(["plugin"], hooks)
        else:
            return False
        self._write(editor.text.encode())
        return True

    def remove(self) -> bool:
        listed = self.setting("plugin") if self.ENTRY.encode() in self._read() else None
        if not (isinstance(listed, list) and self.ENTRY in listed):
            return False
        editor = self._open()
        editor.delete(["plugin", listed.index(self.ENTRY)] if listed[1:] else ["plugin"])
        self._write(editor.text.encode())
        if editor.text.strip() == "{}" and not self.path.is_symlink():
            self.path.unlink()
        return True

    def is_all_ours(self) -> bool:
        return bool(self._open().value() == {"plugin": [self.ENTRY]})


def _events(editor: JsonEditor) -> dict[str, Any]:
    events: dict[str, Any] = editor.value().get("hooks", {})
    return events


def _ours(group: Group) -> list[int]:
    hooks = group.get("hooks", [])
    return [n for n, hook in enumerate(hooks) if was_installed(hook.get("command"))]


def _is_shared(group: Group) -> bool:
    return len(_ours(group)) < len(group.get("hooks", []))


def _is_groups(value: Any) -> bool:
    return _is_objects(value) and all(_is_objects(group.get("hooks", [])) for group in value)


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(member, dict) for member in value)
