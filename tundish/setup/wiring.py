"""Which of a host's files run tundish in which folder, and where they get in each other's way."""

from __future__ import annotations

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tundish.delivery.moments import TOOL
from tundish.errors import TundishError
from tundish.inbox.subscribers import HERE
from tundish.setup.files import HooksFile
from tundish.setup.host import Setup
from tundish.setup.hosts import HOSTS


class Wiring:
    """A host's hooks, as seen from the current folder and the other worktrees of its repository."""

    def __init__(self, host: Setup, worktrees: list[Path]) -> None:
        self._host = host
        self._worktrees = worktrees
        self._here = Path.cwd()

    def files(self, folder: Path | None = None) -> list[HooksFile]:
        """Those that the host reads there, the user's first."""
        folder = folder or self._here
        paths = [self._host.user_path(), *self._host.project_files(folder, self._in_main(folder))]
        distinct = {os.path.realpath(path): path for path in reversed(paths)}.values()
        return [self._host.hooks_file(path) for path in dict.fromkeys(paths) if path in distinct]

    def clashes(self) -> list[str]:
        found = list(self._ignored())
        if self._host.project_file:  # gaff's handlers can each keep to their own folders.
            for folder in (self._here, *self._worktrees):
                found += self._clashes_in(folder)
        return list(dict.fromkeys(found))

    def _ignored(self) -> Iterator[str]:
        host = self._host
        path = self._here / host.project_file
        is_read = any(os.path.realpath(path) == os.path.realpath(f.path) for f in self.files())
        if host.project_file and not is_read and host.hooks_file(path).hooks():
            is_linked = self._in_main(self._here) != self._here
            where = "in a linked worktree" if is_linked else "below the top of a checkout"
            yield (
                f"{host.title} ignores {path} {where}: remove those hooks, "
                f"and run tundish install {host.name} --as {HERE}"
            )

    def _clashes_in(self, folder: Path) -> Iterator[str]:
        host = self._host
        hooks = [(f.path, h) for f in self.files(folder) for h in f.hooks() if not h.is_waker]
        names = {hook.subscriber: path for path, hook in hooks if hook.subscriber}
        if len(names) > 1:
            sources = " and as ".join(f"{name} (from {path})" for name, path in names.items())
            yield (
                f"one agent would run as {sources}, and take another's items: "
                f"remove those hooks, and run tundish install {host.name} --as {HERE}"
            )
        moments = {**host.moments, **host.other_moments}
        duties = [  # Two kinds of tool event count as one.
            (TOOL if moments.get(hook.event) == TOOL else hook.event, hook.subscriber, hook.inbox)
            for _, hook in hooks
        ]
        counts = Counter(duties)
        twice = {str(path): None for duty, (path, _) in zip(duties, hooks) if counts[duty] > 1}
        if twice:
            yield (
                f"the hooks are installed twice, in {' and '.join(twice)}, and may repeat an item: "
                f"take one set out, with tundish install {host.name} --remove [--project]"
            )

    def _in_main(self, folder: Path) -> Path:
        """The same folder of the main checkout."""
        around = [tree for tree in self._worktrees if folder.is_relative_to(tree)]
        if not around:
            return folder
        return self._worktrees[0] / folder.relative_to(max(around, key=lambda t: len(t.parts)))


def hook_pythons() -> Iterator[str]:
    """The interpreters that `install` named, in the files that any host reads here."""
    for host in HOSTS.values():
        with suppress(TundishError, OSError):
            for file in Wiring(host, []).files():
                programs = (hook.words[0] for hook in file.hooks() if hook.was_installed)
                # Anyone may have written a project's file, so it cannot name just any program.
                yield from (path for path in programs if Path(path).name.startswith("python"))


def worktrees() -> list[Path]:
    """Those of the current folder's repository, the main checkout first."""
    try:
        listing = subprocess.run(["git", "worktree", "list", "--porcelain"], capture_output=True)
    except OSError:
        return []
    lines = os.fsdecode(listing.stdout).split("\n")
    return [Path(line.partition(" ")[2]) for line in lines if line.startswith("worktree ")]
