"""The contents of the files that git tracks here, to tell whether a result is about older ones."""

from __future__ import annotations

import hashlib
import os
import subprocess

Contents = dict[bytes, bytes]  # git's name for what each path holds

_SECONDS = 10


def contents() -> Contents | None:
    """None outside git, or if git cannot say. Nothing in the repository is written."""
    try:
        top = _git(b".", "rev-parse", "--show-toplevel")[0].removesuffix(b"\n")
        rows = (row.split(b"\t", 1) for row in _git(top, "ls-files", "-z", "--stage"))
        staged = {path: entry.split()[1] for entry, path in rows}
        touched = _git(top, "diff-files", "-z", "--name-only", "--ignore-submodules")
    except (OSError, subprocess.SubprocessError, IndexError):
        return None
    return staged | {path: _blob(top + b"/" + path, staged.get(path, b"")) for path in touched}


def changed_since(before: Contents | None) -> list[str]:
    if before is None or (after := contents()) is None:
        return []
    paths = (path for path in {*before, *after} if before.get(path, b"") != after.get(path, b""))
    return sorted(path.decode(errors="replace") for path in paths)


def _git(folder: bytes, *arguments: str) -> list[bytes]:
    command = ["git", "-c", "core.fsmonitor=", *arguments]
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )
    return [part for part in done.stdout.split(b"\0") if part]


def _blob(path: bytes, staged: bytes) -> bytes:
    """As git would name it, so that to touch, stage or commit a file is not to change it."""
    digest = hashlib.sha256() if len(staged) == 64 else hashlib.sha1(usedforsecurity=False)
    try:
        if os.path.islink(path):
            target = os.readlink(path)
            digest.update(b"blob %d\0%b" % (len(target), target))
        elif os.path.isfile(path):
            digest.update(b"blob %d\0" % os.path.getsize(path))
            with open(path, "rb") as file:
                while piece := file.read(1 << 20):
                    digest.update(piece)
        else:
            return b""
    except OSError:
        return b""
    return digest.hexdigest().encode()
