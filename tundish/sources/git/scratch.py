"""A private repository, which reads the real ones' objects, and merges.

Asked to write an object that an alternate has, git sets the date of the alternate's file. So a
command that may write is given no alternates, and what it will read is copied in first.
"""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tundish.sources.git.program import Git, GitError, c_quoted
from tundish.sources.git.repository import Repository
from tundish.system.signals import FATAL_SIGNALS, die_of, signal

LARGEST_BYTES = 5 << 20
SIGNATURE = "tundish <> 1000000000 +0000"  # With a fixed date, the same work is the same commit.
TREE, SUBMODULE, ABSENT = "040000", "160000", "000000"

_PREFIX = "tundish-git-"
_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_CONFIG = """\
[core]
repositoryFormatVersion = 1
compression = 0
fsync = none
[extensions]
objectFormat = {}
[fastimport]
unpackLimit = 0
"""


class Change(NamedTuple):
    path: str
    old_mode: str
    mode: str
    old_id: str
    id: str


class Merge(NamedTuple):
    tree: str
    conflicts: set[str]


@contextmanager
def private_folder(parent: str) -> Iterator[Path]:
    """It is locked while in use, so one that is not locked was left by a poll that was killed."""
    with _unwinding_at_a_signal(), ExitStack() as stack:
        for left in Path(parent).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if os.listdir(left):  # An empty one may be about to be locked.
                    with _locked(str(left)):
                        shutil.rmtree(left)
        folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
        stack.enter_context(_locked(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield Path(folder)


@contextmanager
def _unwinding_at_a_signal() -> Iterator[None]:
    def unwind(number: int, _: object) -> None:
        raise SystemExit(number)

    fatal = [number for number in FATAL_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    except SystemExit as stop:
        die_of(stop.args[0])
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


class Scratch:
    """For the clones of one repository. Commits and trees are ids, and "" is the empty tree."""

    def __init__(self, parent: Path, clones: Sequence[Repository]) -> None:
        self._parent, self._format = parent, clones[0].object_format
        self._objects = tempfile.mkdtemp(dir=parent)
        os.mkdir(f"{self._objects}/pack")
        self.alternates = _alternates(clones)
        self._folder, self._write = self.new_git_folder(clones[0].settings)
        self._read = self._write.but(**self.alternates)
        self._copied: dict[str, str] = {}  # ids, by the names that they were asked for by
        self._large: set[str] = set()
        self._empty_tree = self._write("mktree").strip()
        self._is_shallow = self._end_history(clones)
        self.changes = cache(self._changes)
        self.merge_bases = cache(self._merge_bases)
        self.merge = cache(self._merge)
        self._commit = cache(self._new_commit)

    def new_git_folder(self, settings: Mapping[str, str]) -> tuple[Path, Git]:
        """One that shares these objects, and a git for it that knows no other settings."""
        folder = Path(tempfile.mkdtemp(dir=self._parent))
        (folder / "refs/replace").mkdir(parents=True)
        (folder / "info").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/unborn\n")
        (folder / "config").write_text(_CONFIG.format(self._format))
        options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        env = {**_ENV, "GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": self._objects}
        return folder, Git("-C", str(folder), *options, env=env)

    def _end_history(self, clones: Sequence[Repository]) -> bool:
        """Where a shallow clone's ends, unless a whole clone has the rest."""
        ends = {commit for clone in clones for commit in clone.shallow_commits()}
        if ends:
            whole = _alternates(clone for clone in clones if not clone.shallow_commits())
            found = self._write.but(**whole)("cat-file", "--batch-check", stdin=_lines(ends))
            ends = set(re.findall(r"(\w+) missing", found))
            (self._folder / "shallow").write_text("".join(_lines(ends)))
        return bool(ends)

    def _merge_bases(self, *commits: str) -> tuple[str, ...]:
        if len(set(commits)) == 1:
            return commits[:1]
        found = self._read("merge-base", "--all", "--octopus", *commits, may_say_no=True)
        return tuple(found.split())

    def forks(self, ours: str, theirs: str) -> tuple[str, ...]:
        """The merge bases. Unrelated histories have none."""
        found = self.merge_bases(ours, theirs)
        if self._is_shallow and not found:
            raise GitError("this shallow clone has no common commit; run git fetch --unshallow")
        return found

    def _changes(self, old: str, new: str) -> dict[str, Change]:
        """By path. A folder that differs is there too, with a slash at its end."""
        if old == new:
            return {}
        trees = (old or self._empty_tree, new or self._empty_tree)
        fields = self._read.fields(
            "diff-tree", "-r", "-t", "-z", "--ignore-submodules=none", *trees
        )
        changes = (
            Change(path, *line[1:].split()[:4]) for line, path in zip(fields[::2], fields[1::2])
        )
        return {c.path + "/" * (TREE in (c.old_mode, c.mode)): c for c in changes}

    def copy(self, names: Iterable[str]) -> None:
        """Take in these objects. One that a partial clone lacks is a fault only once it is read."""
        if not (wanted := [name for name in set(names) if name not in self._copied]):
            return
        found = self._read("cat-file", "--batch-check", stdin=_lines(wanted)).splitlines()
        small = []
        for name, (object_id, kind, *size) in zip(wanted, map(str.split, found)):
            self._copied[name] = object_id
            if kind == "blob" and int(size[0]) > LARGEST_BYTES:
                self._large.add(object_id)
                empty = self._write("hash-object", "-w", "--stdin")
                (self._folder / "refs/replace" / object_id).write_text(empty)
            elif kind != "missing":
                small.append(object_id)
        self._read("pack-objects", "--window=0", f"{self._objects}/pack/pack", stdin=_lines(small))

    def copy_trees(self, roots: Iterable[str]) -> None:
        flags = ("--objects", "--no-object-names", "--filter=blob:none", "--stdin")
        self.copy(self._read("rev-list", *flags, stdin=_lines(roots)).split())

    def _merge(
        self, bases: tuple[str, ...], ours: str, theirs: str, drivers: Iterable[tuple[str, str]]
    ) -> Merge:
        """`drivers` pairs paths with git's own merge drivers. Large files never conflict."""
        generations = [(ours, theirs), bases]
        while len(generations[-1]) > 1:  # Git merges several bases into one, from their own.
            generations.append(self.merge_bases(*generations[-1]) or ("",))
        commits = [commit for generation in generations for commit in generation]
        changes = [item for commit in commits for item in self.changes(bases[0], commit).items()]
        self._copy_for_merge(commits, changes)
        # Only the history that the merge depends on is made again.
        tips: tuple[str, ...] = ()
        for generation in reversed(generations):
            tips = tuple(self._commit(commit, tips) for commit in generation)

        rules = (f"{_pattern(path)} merge={driver}\n" for path, driver in drivers)
        (self._folder / "info/attributes").write_bytes(os.fsencode("".join(rules)))
        output = self._write(
            "merge-tree", "--write-tree", "--name-only", "-z", *tips, may_say_no=True
        )
        listed, _, messages = output.partition("\0\0")
        tree, *paths = listed.rstrip("\0").split("\0")
        # A folder that was split in two leaves no file unmerged.
        paths += re.findall(r"([^\0]+)\0CONFLICT ?\(directory rename unclear split\)\0", messages)
        # A file that is in a folder's way is moved aside, under the name of its commit.
        conflicts = {re.sub(f"~({'|'.join(tips)})$", "", path) for path in paths}
        large = {path for path, change in changes if self._large & {change.old_id, change.id}}
        return Merge(tree, conflicts - large)

    def _copy_for_merge(self, commits: list[str], changes: list[tuple[str, Change]]) -> None:
        """Git reads the trees that differ, and the files that it may merge or find renamed."""
        sides = Counter(path for path, _ in changes)
        names = [self._tree_of(commit) for commit in commits]
        for path, change in changes:
            if sides[path] > 1 or change.old_mode != change.mode or change.mode == TREE:
                versions = ((change.old_mode, change.old_id), (change.mode, change.id))
                names += (name for mode, name in versions if mode not in (ABSENT, SUBMODULE))
        self.copy(names)

    def _tree_of(self, commit: str) -> str:
        return f"{commit or self._empty_tree}^{{tree}}"

    def _new_commit(self, like: str, parents: tuple[str, ...]) -> str:
        lines = [f"tree {self._copied[self._tree_of(like)]}", *(f"parent {p}" for p in parents)]
        lines += (f"author {SIGNATURE}", f"committer {SIGNATURE}", "", like)
        return self._write("hash-object", "-w", "-tcommit", "--stdin", stdin=_lines(lines)).strip()

    def changers(self, tip: str, since: Iterable[str], paths: Iterable[str]) -> list[str]:
        """The commits on the way to `tip` that changed any of these files, the oldest first."""
        git = self._read.but("--literal-pathspecs")
        span = (tip, *(f"^{commit}" for commit in since))
        return git("rev-list", "--first-parent", "--reverse", *span, "--", *paths).split()

    def old_names(self, old: str, new: str) -> dict[str, str]:
        """Of the files that were renamed, by their new ones."""
        flags = ("-r", "-z", "-M", "--diff-filter=R", "--name-status")
        fields = self._read.fields("diff-tree", *flags, old or self._empty_tree, new)
        return dict(zip(fields[2::3], fields[1::3]))


def _alternates(clones: Iterable[Repository]) -> dict[str, str]:
    folders = sorted({c_quoted(f"{clone.common}/objects") for clone in clones})
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(folders)}


def _pattern(path: str) -> str:
    return c_quoted("/" + re.sub(r"[][*?\\]", r"\\\g<0>", path))


def _lines(texts: Iterable[str]) -> Iterator[str]:
    return (f"{text}\n" for text in texts)
