"""Choosing the lines of a log that fit in a few hundred bytes."""

from __future__ import annotations

import re

from tundish.delivery.logs import complaints, runners
from tundish.delivery.logs.lines import clean, every_line, worth_reading
from tundish.hints import Iterable, Iterator
from tundish.text.cuts import GAP, Size, printed_size, the_start
from tundish.text.invisible import escape_invisible
from tundish.text.secrets import mask

# A line's rank is on the scale of the weights of complaints.
_LAST_LINE, _FIRST_LINE, _LEAST = 5.0, 3.0, 0.7
_FADING = 0.85  # for each line further from the end
_AFTER, _BEFORE, _LAST_FRAME = ((1, 0.55), (2, 0.3)), 0.3, 0.5  # shares of a complaint's rank
_MOST_TRIED, _MOST_ALIKE = 60, 3
_COMPLAINT_BYTES, _OTHER_BYTES = 200, 140  # of a line, while others want room
_SURROUNDING_LINES, _DETAIL_BYTES = 15, 64 << 10
_NO_DIGITS = str.maketrans("", "", "0123456789")
_PADDING = re.compile(r"([-=_*#~.─━═⎯ ])\1\1\1+")


class Log:
    """A method that takes `room` speaks of the lines chosen for that many bytes."""

    def __init__(self, opening: bytes, end: bytes, has_failed_step: bool) -> None:
        self.has_failed_step = has_failed_step
        self._end = end
        lines, is_whole = worth_reading(end)
        if not is_whole and not has_failed_step:
            lines[:0] = [*clean(opening.rpartition(b"\n")[0])[:10], GAP]
        marked: list[str] = []
        shares: list[float] = []
        start = 0
        for step, share in runners.steps(lines):
            start = len(marked) if any(step) else start
            marked += filter(runners.without_mark, step)
            shares += [share] * (len(marked) - len(shares))
        self._lines = list(map(runners.without_mark, marked))
        self._weights = complaints.weigh(marked)
        ranked = self._rank(shares, start)
        masked = mask("\n".join(self._lines[index] for index in ranked)).split("\n")
        self._candidates = dict(zip(ranked, masked))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def excerpt(self, room: int, size: Size = printed_size) -> str:
        """The chosen lines in the log's order, with a mark where others are left out."""
        return self._joined(self._choose(room, size))

    def detail(self, room: int) -> str:
        """The chosen lines with what surrounds them."""
        shown: dict[int, str] = {}
        chosen, left = self._choose(room, printed_size), _DETAIL_BYTES
        for distance in range(_SURROUNDING_LINES + 1):
            for index in {index + side for index in chosen for side in (distance, -distance)}:
                if 0 <= index < len(self._lines) and index not in shown and left > 0:
                    shown[index] = mask(self._lines[index])
                    left -= printed_size(shown[index])
        return self._joined(shown)

    def complaints(self, room: int) -> set[int]:
        """Fingerprints of the chosen lines that name some trouble, digits aside."""
        chosen = self._choose(room, printed_size)
        telling = (i for i in chosen if self._weights.get(i, 0) > complaints.SUMMARY)
        return _fingerprints(self._lines[index] for index in telling)

    def all_complaints(self) -> set[int]:
        """The same for every such line, as far back as the log was kept."""
        lines = [line for line in every_line(self._end) if line]
        telling = (
            i for i, weight in complaints.weigh(lines).items() if weight > complaints.SUMMARY
        )
        return _fingerprints([runners.without_mark(lines[index]) for index in telling][-2000:])

    def _rank(self, shares: list[float], start: int) -> list[int]:
        """`start` is where the last step begins."""
        lines, count = self._lines, len(self._lines)
        ranks: dict[int, float] = {}
        alike: dict[tuple[float, str], int] = {}
        for index in sorted(self._weights, key=lambda i: -shares[i]):
            weight, word = self._weights[index], lines[index].lstrip()[:80].partition(" ")[0]
            # The first of a kind tells most, and one near the end more than one far from it.
            kind = weight, "/" if "/" in word else word.translate(_NO_DIGITS)
            alike[kind] = earlier = alike.get(kind, -1) + 1
            nearness = 0.5 + 150 / (300 + count - index)
            rank = weight * shares[index] * nearness * max(0.5**earlier, 0.2)
            ranks[index] = max(ranks.get(index, 0), rank)
            for near, share in self._neighbours(index) if rank > 2 * _LEAST else ():
                ranks[near] = max(ranks.get(near, 0), rank * share)
        bonus = _LAST_LINE
        for index in reversed(range(count)[-_MOST_TRIED:]):
            if index == count - 1 or not self._is_dull(index):
                ranks[index] = ranks.get(index, 0) + bonus * shares[index]
                bonus *= _FADING
        # Where nothing complains, the start may well be what matters.
        if self.has_failed_step:
            is_quiet = all(w <= complaints.SUMMARY for i, w in self._weights.items() if i >= start)
            first = range(start, count)[: 10 * is_quiet]
        else:
            first = range(count)[: 1 if self._weights else 10]
        for place, index in enumerate(first):
            ranks[index] = ranks.get(index, 0) + _FIRST_LINE * _FADING**place
        worthy = (index for index, rank in ranks.items() if rank >= _LEAST)
        return self._varied(sorted(worthy, key=lambda index: -ranks[index])[: 4 * _MOST_TRIED])

    def _varied(self, ranked: list[int]) -> list[int]:
        """Lines that differ only in their digits soon tell little, so the others go first."""
        seen: dict[str, int] = {}
        varied: list[int] = []
        alike: list[int] = []
        for index in ranked:
            shape = self._lines[index][:_COMPLAINT_BYTES].translate(_NO_DIGITS)
            seen[shape] = seen.get(shape, 0) + 1
            (varied if seen[shape] <= _MOST_ALIKE else alike).append(index)
        return (varied + alike)[:_MOST_TRIED]

    def _neighbours(self, index: int) -> Iterator[tuple[int, float]]:
        """The lines that may explain a complaint, each with its share of the rank."""
        for offset, share in _AFTER:
            if (near := index + offset) >= len(self._lines):
                break
            is_dull = self._is_dull(near)
            if not is_dull or complaints.is_frame(self._lines[near]):  # The first says where.
                yield near, _AFTER[-1][1] if is_dull else share
            if is_dull:
                break
        # A traceback says where in its last frame.
        before = range(index - 1, max(index - 5, -1), -1)
        frames = [near for near in before if complaints.is_python_frame(self._lines[near])]
        if frames and index != frames[0] + 1:
            yield from ((frames[0], _LAST_FRAME), (frames[0] + 1, _LAST_FRAME))
        elif index and not self._is_dull(index - 1):
            yield index - 1, _BEFORE

    def _is_dull(self, index: int) -> bool:
        """A footer, a stack frame, or a pass among failures."""
        line = self._lines[index]
        return (
            self._weights.get(index) == complaints.SUMMARY
            or complaints.is_frame(line)
            or complaints.is_python_frame(self._lines[index - 1])
            or bool(self._weights and complaints.is_pass(line))
        )

    def _choose(self, room: int, size: Size) -> dict[int, str]:
        chosen: dict[int, str] = {}
        whole: dict[str, int] = {}
        gap = size(f"{GAP}\n")
        room -= gap
        for index, line in self._candidates.items():
            text = _PADDING.sub(r"\1\1\1", line.strip())
            if text in whole or not any(map(str.isalnum, text)):
                continue
            whole[text] = index
            # A line splits a gap in two, shortens it or fills it.
            before = index > 0 and index - 1 not in chosen
            after = index < len(self._lines) - 1 and index + 1 not in chosen
            left = room - size("\n") - gap * (before + after - 1)
            is_telling = self._weights.get(index, 0) > complaints.SUMMARY
            most = _COMPLAINT_BYTES if is_telling else _OTHER_BYTES
            text = the_start(text, most if chosen else min(most, left), size)
            if size(text) <= left:
                chosen[index], room = text, left - size(text)
        for text, index in whole.items():  # What room is left goes to the lines that were cut.
            if chosen.get(index, text) != text:
                room += size(chosen[index])
                chosen[index] = the_start(text, room, size)
                room -= size(chosen[index])
        return chosen

    def _joined(self, shown: dict[int, str]) -> str:
        lines, expected = [], 0
        for index in sorted(shown):
            lines += [GAP, shown[index]] if index > expected else [shown[index]]
            expected = index + 1
        lines += [GAP] if lines and expected < len(self._lines) else []
        return escape_invisible("\n".join(lines), keep="\n\t")


def _fingerprints(lines: Iterable[str]) -> set[int]:
    from zlib import crc32

    return {crc32("".join(line.translate(_NO_DIGITS).split()).encode()) for line in lines}
