"""From folders to the conflicts that count."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tundish.inbox.subscribers import Subscriber
from tundish.sources.git.program import GitError, check_version
from tundish.sources.git.repository import Repository
from tundish.sources.git.scratch import ABSENT, TREE, Merge, Scratch, private_folder
from tundish.sources.git.work import UnsettledError, Work

Memory = Mapping[str, list[str]]  # the files in conflict, by a digest of what was compared

_MOST_TRIED = 10  # of the base's commits, for one that took in a branch's work


@dataclass(frozen=True, order=True)
class Folder:
    path: str
    who: Subscriber = field(compare=False)
    repository: str  # Those with the same are compared.


class Conflict(NamedTuple):
    folder: Folder
    other: Folder | None  # None is the base
    files: list[str]
    is_committed: bool = True  # the other's side of it
    base: str = ""  # such as `main` or `origin/main`, if there is no other


@dataclass
class Verdicts:
    conflicts: list[Conflict] = field(default_factory=list)
    # The comparisons that were not made, whose facts stay as they were. None is the base.
    undecided: set[tuple[Folder, Folder | None]] = field(default_factory=set)
    problems: dict[Folder, str] = field(default_factory=dict)
    crowded: list[Folder] = field(default_factory=list)  # as `Work.is_crowded` says
    memory: dict[str, list[str]] = field(default_factory=dict)


class _Side(NamedTuple):
    work: Work
    base: str  # empty if there is none, or it is unrelated
    forks: tuple[str, ...]  # where the work left the base


def judge(folders: Sequence[Folder], memory: Memory, scratch_parent: str) -> Verdicts:
    """A folder that is gone is in no part of the verdicts."""
    with private_folder(scratch_parent) as private:
        if folders:
            check_version()
        return _Judge(memory, private).judge(folders)


class _Judge:
    def __init__(self, memory: Memory, private: Path) -> None:
        self._memory, self._private = memory, private
        self._verdicts = Verdicts()

    def judge(self, folders: Sequence[Folder]) -> Verdicts:
        groups: dict[tuple[str, str], dict[Folder, Repository]] = {}
        present = []
        for folder in folders:
            present.append(folder)
            with self._noting_problems(folder):
                if found := Repository.find(Path(folder.path)):
                    groups.setdefault((folder.repository, found.object_format), {})[folder] = found
                else:
                    present.pop()
        pairs = [(a, b) for a in present for b in present if _are_rivals(a, b)]
        self._verdicts.undecided = {*pairs, *((folder, None) for folder in present)}
        for group in groups.values():
            with self._noting_problems(*group):
                self._judge_clones(group)
        return self._verdicts

    def _judge_clones(self, group: Mapping[Folder, Repository]) -> None:
        scratch = Scratch(self._private, list(group.values()))
        bases: dict[Path, list[tuple[str, str]]] = {}
        at_home, abroad = {}, {}  # each folder's side, for its own clone and for the others
        for folder, repository in group.items():
            with self._noting_problems(folder):
                if repository.common not in bases:
                    bases[repository.common] = repository.bases() or [("", "")]
                local, remote = bases[repository.common][0], bases[repository.common][-1]
                # When each has commits that the other lacks, everyone gets the remote's.
                is_ahead = remote[1] in scratch.merge_bases(local[1], remote[1])
                name, base = local if is_ahead else remote
                rivals = [other.path for other in group if _are_rivals(folder, other)]
                work = _work(repository, scratch, base, rivals)
                if work.is_crowded:
                    self._verdicts.crowded.append(folder)
                side = _side(scratch, work, base)
                # Until it is pushed, what an agent commits on the base is its work to other clones.
                abroad[folder] = (
                    _side(scratch, work, remote[1]) if folder.who.branch == name else side
                )
                at_home[folder] = side
                files = self._recalled(_against_base, scratch, side)
                self._decide(Conflict(folder, None, _as_text(files), base=name))
        for a, b in combinations(sorted(at_home), 2):
            if _are_rivals(a, b):
                sides = at_home if group[a].common == group[b].common else abroad
                with self._noting_problems(a, b):
                    files = self._recalled(_overlap, scratch, sides[a], sides[b])
                    for folder, other in ((a, b), (b, a)):
                        is_committed = sides[other].work.uncommitted.isdisjoint(files)
                        self._decide(Conflict(folder, other, _as_text(files), is_committed))

    def _recalled(
        self, compare: Callable[..., set[str]], scratch: Scratch, *sides: _Side
    ) -> list[str]:
        state = [(side.work.commit, side.base, side.work.left_out) for side in sides]
        key = sha256(ascii(state).encode()).hexdigest()[:24]
        files = self._memory[key] if key in self._memory else sorted(compare(scratch, *sides))
        self._verdicts.memory[key] = files
        return files

    def _decide(self, conflict: Conflict) -> None:
        self._verdicts.undecided.remove((conflict.folder, conflict.other))
        if conflict.files:
            self._verdicts.conflicts.append(conflict)

    @contextmanager
    def _noting_problems(self, *folders: Folder) -> Iterator[None]:
        try:
            yield
        except UnsettledError:
            pass
        except (GitError, OSError) as error:
            for folder in folders:
                self._verdicts.problems.setdefault(folder, str(error))


def _are_rivals(a: Folder, b: Folder) -> bool:
    return a.repository == b.repository and a.who.name != b.who.name


def _side(scratch: Scratch, work: Work, base: str) -> _Side:
    forks = scratch.forks(work.head, base) if work.head and base else ()
    return _Side(work, base if forks else "", forks)


def _work(repository: Repository, scratch: Scratch, base: str, rivals: list[str]) -> Work:
    try:
        return Work(repository, scratch, base, rivals)
    except (GitError, OSError):  # A file may have changed while it was being read.
        return Work(repository, scratch, base, rivals)


def _against_base(scratch: Scratch, side: _Side) -> set[str]:
    """A branch that the base took in whole has nothing left to merge, whatever came after."""
    files = _merge_with(scratch, side, side.base).conflicts
    if files and files.isdisjoint(side.work.uncommitted):
        committed = scratch.changes(side.forks[0], side.work.head)
        left = {path for path in committed if path[-1] != "/"} - _had_by(scratch, side, side.base)
        if left and left <= files and left == _once_had(scratch, side, left):
            return set()
    return files


def _merge_with(scratch: Scratch, side: _Side, tip: str) -> Merge:
    return _merge(scratch, side.forks, side.work.commit, tip, [side.work])


def _overlap(scratch: Scratch, a: _Side, b: _Side) -> set[str]:
    ours, theirs = a.work, b.work

    def between() -> tuple[str, ...]:
        return scratch.forks(ours.head, theirs.head) if ours.head and theirs.head else ("",)

    starts = [side.forks or between() for side in (a, b)]
    if not all(starts):
        return set()
    shared = _in_common(scratch, (starts[0][0], ours.commit), (starts[1][0], theirs.commit))

    def merge(bases: tuple[str, ...], left: str, right: str) -> Merge:
        tree, files = _merge(scratch, bases, left, right, [ours, theirs])
        for tip in (left, right):
            if files - shared:  # A renamed file's old name is the one that both have changed.
                old_names = scratch.old_names(bases[0], tip)
                files = {path if path in shared else old_names.get(path, path) for path in files}
        return Merge(tree, files & shared)

    files = merge(between(), ours.commit, theirs.commit).conflicts if shared else set()
    for side, other in ((a, b), (b, a)):
        if files:
            files -= _had_by(scratch, side, side.base)
            with_base = _merge_with(scratch, side, side.base).conflicts
            files -= _once_had(scratch, side, files & with_base)
        # If one has more of the base, a conflict that goes once they are level was its doing.
        if files and side.forks and other.forks and side.forks != other.forks:
            level = merge(side.forks, side.work.commit, other.forks[0])
            if level.tree:
                again = merge(other.forks[:1], level.tree, other.work.commit)
                files &= level.conflicts | again.conflicts
    return files


def _once_had(scratch: Scratch, side: _Side, files: set[str]) -> set[str]:
    """Those whose committed changes the base took in, before it changed the same lines again."""
    had: set[str] = set()
    if files := files - side.work.uncommitted:
        with suppress(GitError):  # A partial clone lacks old versions.
            for commit in scratch.changers(side.base, side.forks, files)[:_MOST_TRIED]:
                had |= files & _had_by(scratch, side, commit)
                if had == files:
                    break
    return had


def _had_by(scratch: Scratch, side: _Side, base: str) -> set[str]:
    """The files whose changes a commit of the base has under other commits, as after a squash."""
    tree, conflicts = _merge_with(scratch, side, base)
    if not tree:
        return set()
    ours, theirs = (scratch.changes(side.forks[0], tip) for tip in (side.work.commit, base))
    settled = ours.keys() & theirs.keys() - scratch.changes(base, tree).keys() - conflicts
    # A file that the base has renamed takes its changes in elsewhere.
    return {
        path for path in settled if (ours[path].mode == ABSENT) == (theirs[path].mode == ABSENT)
    }


def _merge(
    scratch: Scratch, bases: tuple[str, ...], ours: str, theirs: str, works: Sequence[Work]
) -> Merge:
    """With nothing in common, there is no merge, and no tree."""
    paths = {p for base in bases for p in _in_common(scratch, (base, ours), (base, theirs))}
    if not _judged(paths, works):
        return Merge("", set())
    drivers = frozenset(rule for work in works for rule in work.drivers.items() if rule[0] in paths)
    tree, conflicts = scratch.merge(bases, ours, theirs, drivers)
    return Merge(tree, _judged(conflicts, works))


def _in_common(scratch: Scratch, *spans: tuple[str, str]) -> set[str]:
    """What both change. A folder counts if it meets a file, or is gone: it may have been moved."""
    ours, theirs = (scratch.changes(*span) for span in spans)
    paths = {change.path for change in ours.values()} & {change.path for change in theirs.values()}
    return {
        path
        for path in paths
        if not all(f"{path}/" in side and side[f"{path}/"].mode == TREE for side in (ours, theirs))
    }


def _judged(paths: set[str], works: Sequence[Work]) -> set[str]:
    for work in works:
        work.look_up(paths)
    return paths.difference(*(work.unjudged for work in works))


def _as_text(paths: list[str]) -> list[str]:
    return [os.fsencode(path).decode(errors="backslashreplace") for path in paths]
