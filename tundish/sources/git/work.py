"""A folder's work as it stands, committed or not, as one commit in the scratch repository."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from tundish.sources.git.program import c_quoted
from tundish.sources.git.repository import Repository
from tundish.sources.git.scratch import ABSENT, LARGEST_BYTES, SIGNATURE, SUBMODULE, TREE, Scratch
from tundish.sources.git.untracked import left_unread

# With `dirty`, git reads a submodule's HEAD, and starts no git inside it.
_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
_SPARSE_INDEX = b"sdir\0\0\0\0"
_KEEP_SPARSE = (
    "index.sparse",
    "core.sparseCheckout",
    "core.sparseCheckoutCone",
    "sparse.expectFilesOutsideOfPatterns",
)
_DRIVERS = {"unset": "binary", "binary": "binary", "union": "union"}  # the ones built into git

Entries = dict[str, tuple[str, str]]  # by path, a mode and an id


class UnsettledError(Exception):
    """The folder is in the middle of something."""


class Work:
    def __init__(
        self, repository: Repository, scratch: Scratch, base: str, rivals: Sequence[str]
    ) -> None:
        """The base's commit and the rivals' folders decide only which untracked files matter."""
        if (head := repository.settled_head()) is None:
            raise UnsettledError
        self.head = head
        self.unjudged: set[str] = set()
        self.drivers: dict[str, str] = {}
        self._looked_up: set[str] = set()
        self.is_crowded = False  # Untracked files that may conflict were too many to read.
        self._repository, self._scratch, self._base, self._rivals = (
            repository,
            scratch,
            base,
            rivals,
        )
        self._own, git = scratch.new_git_folder(repository.settings)
        self._write = git.but("-C", str(repository.folder), GIT_WORK_TREE=str(repository.folder))
        self._read = self._write.but(**scratch.alternates)
        # Only then may attributes be in the index alone, which is slow to read.
        self._is_sparse = "core.sparsecheckout" in repository.settings

        for name in ("info/exclude", "info/attributes"):
            (self._own / name).symlink_to(repository.common / name)
        if head:
            (self._own / "HEAD").write_text(head)
        if (repository.own / "index").exists():
            self._copy_index()
        deleted, written = self._uncommitted()
        if repository.settled_head() != head:
            raise UnsettledError
        self.left_out = sorted(self.unjudged)  # of `commit`
        self.uncommitted = deleted | written.keys()
        self.commit = self._commit(deleted, written) if self.uncommitted else head

    def look_up(self, paths: Collection[str]) -> None:
        """Add what their attributes say to `unjudged` and `drivers`."""
        if new := set(paths) - self._looked_up:
            git = (
                self._read
                if self._is_sparse
                else self._read.but(GIT_INDEX_FILE=f"{self._own}/none")
            )
            fields = git.fields("check-attr", "-z", "--stdin", "filter", "merge", stdin=new)
            self._looked_up |= new
            for path, filtered, merged in zip(fields[::6], fields[2::6], fields[5::6]):
                if filtered not in ("unspecified", "unset"):
                    self.unjudged.add(path)
                if merged in _DRIVERS:
                    self.drivers[path] = _DRIVERS[merged]

    def _copy_index(self) -> None:
        with open(self._repository.own / "index", "rb") as file:
            index, date = file.read(), os.fstat(file.fileno()).st_mtime_ns
        (self._own / "index").write_bytes(index)
        # Git sets the date of a shared index whenever it reads one.
        for shared in self._repository.own.glob("sharedindex.*"):
            if bytes.fromhex(shared.suffix[1:]) in index:
                (self._own / shared.name).write_bytes(shared.read_bytes())
        if _SPARSE_INDEX in index:  # Git writes trees as it expands one, so that is done here.
            (self._own / "info/sparse-checkout").write_text("/*\n!/*/\n")  # Any cone will do.
            sparse = self._write.but(*(word for key in _KEEP_SPARSE for word in ("-c", key)))
            entries = _entries(sparse.fields("ls-files", "--stage", "-z", "--sparse"))
            self._scratch.copy_trees(tree for mode, tree in entries.values() if mode == TREE)
            self._write("update-index", "--force-write-index")
        # Only by this date does git know to distrust files from the index's own second.
        os.utime(self._own / "index", ns=(date, date))

    def _uncommitted(self) -> tuple[set[str], Entries]:
        deleted, unstaged, untracked = set(), set(), set()
        staged: Entries = {}
        for line in self._read.fields(*_STATUS):
            if line.startswith("u"):  # as after a `stash pop` that conflicted
                raise UnsettledError
            if line.startswith("1"):
                _, states, _, _, staged_mode, mode, _, staged_id, path = line.split(" ", 8)
                if "D" in states and mode == ABSENT:
                    deleted.add(path)
                    continue
                if staged_mode != ABSENT:
                    staged[path] = staged_mode, staged_id
                if states[1] != ".":
                    unstaged.add(path)
            elif line.startswith("?") and not line.endswith("/"):  # That is another repository.
                untracked.add(line[2:])
        changed = unstaged | untracked
        self.look_up(changed)
        sizes = _copiable(self._repository.folder, changed - self.unjudged)
        new = {path: sizes[path] for path in untracked & sizes.keys()}
        unread, self.is_crowded = left_unread(new, self._is_contested)
        self.unjudged |= unread | (changed - sizes.keys())
        return deleted, {**staged, **self._add(changed - self.unjudged, staged)}

    def _is_contested(self, path: str) -> bool:
        if self._base and path in self._scratch.changes(self.head, self._base):
            return True
        return any(os.path.lexists(f"{folder}/{path}") for folder in self._rivals)

    def _add(self, paths: set[str], staged: Entries) -> Entries:
        """As `git add` would. It takes an index of these files alone, as a whole one is slow."""
        if not paths:
            return {}
        # The staged version decides a file's line ends, and on some file systems its mode.
        before = {path: staged[path] for path in paths & staged.keys()}
        if self._is_sparse:
            before |= _entries(self._read.fields("ls-files", "-sz", ":(glob)**/.gitattributes"))
        self._scratch.copy(blob for mode, blob in before.values() if mode != SUBMODULE)
        git = self._write.but(GIT_INDEX_FILE=str(self._own / "added"))
        lines = (f"{mode} {blob}\t{path}" for path, (mode, blob) in before.items())
        git.fields("update-index", "-z", "--index-info", stdin=lines)
        git.fields("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        added = _entries(git.fields("ls-files", "-sz"))
        return {path: added[path] for path in paths & added.keys()}

    def _commit(self, deleted: set[str], written: Entries) -> str:
        """Unlike `write-tree`, `fast-import` leaves the alternates' dates alone."""
        script = [f"commit refs/work\nmark :1\ncommitter {SIGNATURE}\ndata 0\n"]
        script += [f"from {self.head}\n"] if self.head else []
        script += (f"D {c_quoted(path)}\n" for path in deleted)
        script += (f"M {mode} {blob} {c_quoted(path)}\n" for path, (mode, blob) in written.items())
        return self._read("fast-import", "--quiet", stdin=[*script, "\nget-mark :1\n"]).strip()


def _entries(lines: list[str]) -> Entries:
    parts = (line.partition("\t") for line in lines)
    return {path: (entry.split()[0], entry.split()[1]) for entry, _, path in parts}


def _copiable(folder: Path, paths: set[str]) -> dict[str, int]:
    """Their sizes. A folder here is a submodule."""
    sizes = {}
    for path in paths:
        with suppress(OSError):
            mode, size = (status := os.lstat(file := f"{folder}/{path}")).st_mode, status.st_size
            is_file = stat.S_ISREG(mode) and size <= LARGEST_BYTES and os.access(file, os.R_OK)
            if is_file or stat.S_ISLNK(mode) or stat.S_ISDIR(mode):
                sizes[path] = size
    return sizes
