"""Keeping a project's hooks, which hold this machine's paths, out of its commits."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from tundish.errors import TundishError
from tundish.setup.files import HooksFile
from tundish.setup.wiring import worktrees

_NOTE = b"# tundish install --project\n"


def hide(file: HooksFile) -> bool:
    """Whether `git add` now passes it over. A file with anything of the user's is not hidden."""
    found = _find(file.path)
    if found is None or _git(file.path, "check-ignore", "--", file.path.name):
        return True
    if not file.is_all_ours() or _git(file.path, "ls-files", "--", file.path.name):
        return False
    exclude, _, entry = found
    old = exclude.read_bytes() if exclude.exists() else b""
    if entry not in old:
        _write(exclude, old + b"\n" * (old[-1:] not in b"\n") + entry)
    return bool(_git(file.path, "check-ignore", "--", file.path.name))


def forget(file: HooksFile) -> None:
    """Undo `hide`, once tundish's part is out of the file. All worktrees share one list."""
    if (found := _find(file.path)) is None:
        return
    exclude, name, entry = found
    if exclude.exists() and entry in (old := exclude.read_bytes()):
        if file.path.exists() and file.is_all_ours():
            file.path.unlink()
        copies = [tree / name for tree in worktrees()]
        if not any(copy.exists() and copy != file.path for copy in copies):
            _write(exclude, old.replace(entry, b""))


def _find(path: Path) -> tuple[Path, str, bytes] | None:
    """Git's list, the file's name from the top of the checkout, and its entry in the list."""
    lines = _git(path, "rev-parse", "--git-path", "info/exclude", "--show-prefix").split("\n")
    if len(lines) != 3:
        return None
    name = lines[1] + path.name
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", name)
    return path.parent / lines[0], name, _NOTE + os.fsencode(f"/{pattern}\n")


def _git(path: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=path.parent, capture_output=True)
    except OSError:
        return ""
    return os.fsdecode(done.stdout) if done.returncode == 0 else ""


def _write(exclude: Path, content: bytes) -> None:
    try:
        exclude.parent.mkdir(exist_ok=True)
        exclude.write_bytes(content)
    except OSError as error:
        raise TundishError(f"cannot write {exclude}: {error.strerror}") from None
