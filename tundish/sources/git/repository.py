"""A folder's refs and settings. Only here does git see the real repository, and its config."""

from __future__ import annotations

import os
from pathlib import Path

from tundish.sources.git.program import Git

# What decides which files are work, what they hold, and how they merge. None names a program.
_SETTINGS = {
    *("core.autocrlf", "core.eol", "core.attributesfile", "core.excludesfile"),
    *("core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"),
    *("core.trustctime", "core.checkstat"),
    *("core.sparsecheckout", "sparse.expectfilesoutsideofpatterns"),
    *("merge.renames", "merge.renamelimit", "merge.directoryrenames"),
    *("diff.renames", "diff.renamelimit"),
}
_UNDER_WAY = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "sequencer", "BISECT_START")
_LOCAL, _REMOTE = "refs/heads/", "refs/remotes/origin/"


class Repository:
    """As one folder sees it: `own` is the worktree's git folder, and `common` its clone's."""

    def __init__(self, folder: Path, own: Path) -> None:
        self.folder, self.own = folder, own
        self.common = (own / _line(own / "commondir")).resolve()
        self._git = Git("-C", "/", f"--git-dir={own}")
        entries = [entry.partition("\n") for entry in self._git.fields("config", "--list", "-z")]
        config = {key: value if has_value else "true" for key, has_value, value in entries}
        self.object_format = config.get("extensions.objectformat", "sha1")
        self.settings = {key: config[key] for key in sorted(_SETTINGS & config.keys())}

    @classmethod
    def find(cls, folder: Path) -> Repository | None:
        own = folder / ".git"
        if pointer := _line(own):
            own = folder / pointer.removeprefix("gitdir: ")
        return cls(folder, own) if (own / "HEAD").exists() else None

    def settled_head(self) -> str | None:
        """The commit, which is empty on a branch with none. None in the middle of something."""
        # These may be in a reftable. Git stops at the first name that it does not have.
        commits = self._git("rev-parse", "--revs-only", "HEAD", "CHERRY_PICK_HEAD").split()
        if not commits:
            return ""
        is_under_way = any((self.own / name).exists() for name in (*_UNDER_WAY, "REVERT_HEAD"))
        is_checked_out = (self.own / "index").exists()
        return commits[0] if is_checked_out and not is_under_way and len(commits) == 1 else None

    def bases(self) -> list[tuple[str, str]]:
        """The name and commit of the local base, then of the remote-tracking one, if they exist."""
        named = self._git("symbolic-ref", "--quiet", f"{_REMOTE}HEAD", may_say_no=True)
        names = [*named.removeprefix(_REMOTE).split("\n")[:-1], "main", "master"]
        wanted = [place + name for name in names for place in (_LOCAL, _REMOTE)]
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname)", *wanted)
        refs = dict(line.split(" ") for line in listed.split("\n")[:-1])
        for name in names:
            if found := [ref for ref in (_LOCAL + name, _REMOTE + name) if ref in refs]:
                return [(ref.split("/", 2)[2], refs[ref]) for ref in found]
        return []

    def shallow_commits(self) -> list[str]:
        return _line(self.common / "shallow").split()


def _line(file: Path) -> str:
    return os.fsdecode(file.read_bytes().strip()) if file.is_file() else ""
