"""Which untracked files a poll reads, as a folder of build output may not have been ignored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate

MOST_FILES, MOST_BYTES = 2000, 64 << 20


def left_unread(
    sizes: Mapping[str, int], is_contested: Callable[[str], bool]
) -> tuple[set[str], bool]:
    """The files that there is no room for, and whether another side has one of their names too.

    The least crowded folders come first. The contested files of the rest have as much room again.
    """
    crowds = Counter(parent for path in sizes for parent in _parents(path))
    ranked = sorted(sizes, key=lambda path: ([crowds[each] for each in _parents(path)], path))
    rest = _overflow(sizes, ranked)
    contested = list(filter(is_contested, rest))
    missed = _overflow(sizes, contested)
    return set(rest).difference(contested).union(missed), bool(missed)


def _parents(path: str) -> Iterable[str]:
    return accumulate(f"{name}/" for name in path.split("/")[:-1])


def _overflow(sizes: Mapping[str, int], paths: list[str]) -> list[str]:
    files, room, rest = MOST_FILES, MOST_BYTES, []
    for path in paths:
        if files and sizes[path] <= room:
            files, room = files - 1, room - sizes[path]
        else:
            rest.append(path)
    return rest
