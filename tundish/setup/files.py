"""The files that hold a host's hooks, and where they are."""

from __future__ import annotations

import json
import os
import re
import stat
from pathlib import Path

from tundish.errors import TundishError
from tundish.setup.commands import MARK, Hook
from tundish.system import home
from tundish.system.files import replace_file
from tundish.text.encoding import decode

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_STRINGS_OR_STRING = re.compile(rf"\[{_STRING}(?:,\s*{_STRING})*\]|{_STRING}")


def up_to_checkout(folder: Path) -> list[Path]:
    """The folder and those above it, as far as the top of a checkout or else the root."""
    is_top = (folder / ".git").exists() or folder == folder.parent
    return [folder] if is_top else [folder, *up_to_checkout(folder.parent)]


def text_if_readable(path: Path) -> str:
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
    return decode(path.read_bytes(), errors="replace") if is_readable else ""


class HooksFile:
    """A file that holds tundish's hooks, or what goes with them. It may not exist yet."""

    holds = "hooks"
    has_moved_others = False  # The last edit changed the place of a hook of the user's.

    def __init__(self, path: Path) -> None:
        self.path = path

    def install(self, hooks: str) -> bool:
        """Make tundish's hooks these, and say whether that changed anything."""
        raise NotImplementedError

    def remove(self) -> bool:
        raise NotImplementedError

    def hooks(self) -> list[Hook]:
        return []

    def is_all_ours(self) -> bool:
        """Whether it holds nothing that tundish did not write."""
        return False

    def bare_pulls(self) -> list[str]:
        """The events at which a pull prints straight to the host."""
        return []

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return b""
        except OSError as error:
            raise TundishError(f"cannot read {self.path}: {error.strerror}") from None

    def _write(self, content: bytes) -> None:
        target = Path(os.path.realpath(self.path))  # A link into a dotfiles folder stays a link.
        try:
            home.make_private_folders(str(target.parent))
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            replace_file(str(target), content, mode)
        except OSError as error:
            raise TundishError(f"cannot write {self.path}: {error.strerror}") from None


class OwnedFile(HooksFile):
    """A file that is all tundish's, such as a script.

    It holds each command as JSON: a string for a shell, or an array of words.
    """

    def install(self, hooks: str) -> bool:
        old, new = self._read(), f"{hooks}\n".encode()
        if old.strip() and MARK.encode() not in old:
            raise TundishError(f"tundish did not write {self.path}; move it away first")
        if new != old:
            self._write(new)
        return new != old

    def remove(self) -> bool:
        if is_ours := self.is_all_ours():
            self.path.unlink()
        return is_ours

    def is_all_ours(self) -> bool:
        return MARK.encode() in self._read()

    def hooks(self) -> list[Hook]:
        literals = _STRINGS_OR_STRING.findall(self._read().decode(errors="replace"))
        commands = [json.loads(text) for text in dict.fromkeys(literals) if MARK in text]
        hooks = [Hook(c) if isinstance(c, list) else Hook.parse(c) for c in commands]
        return [hook for hook in hooks if hook]
