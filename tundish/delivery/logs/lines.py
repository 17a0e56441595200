"""From the end of a log's bytes to clean lines, in bounded time."""

from __future__ import annotations

from tundish.delivery.logs import runners
from tundish.text.cuts import GAP
from tundish.text.secrets import REACH, mask
from tundish.text.terminal import as_on_a_terminal

_MOST_LINES, _MOST_BYTES = 1000, 56 << 10
_LONGEST_LINE = 2500
_KEY_END = b"PRIVATE KEY"
# Before the last lines, there is time to look only for the first few of these.
SIGNS = (b"FAIL:", b"FAILED", b"rror:", b" error ")
_MOST_OF_A_SIGN, BYTES_AFTER_A_SIGN = 4, 300
_BYTES_OF_A_STEP = 4 << 10


def worth_reading(log: bytes) -> tuple[list[str], bool]:
    """The last lines, after any earlier ones with signs of a failure; and whether that is all."""
    newline = b"\n" if b"\n" in log else b"\r"
    last: list[bytes] = []
    end, room = len(log), _MOST_BYTES
    while end > 0 and len(last) < _MOST_LINES and room > 0:
        start = log.rfind(newline, 0, end)
        last.append(_shortened(log[start + 1 : end]))
        end, room = start, room - len(last[-1])
    earlier = [_shortened(line) for line in _around_signs(log, end)] if end > 0 else []
    return clean(b"\n".join([*earlier, without_half_a_key(b"\n".join(last[::-1]))])), end <= 0


def every_line(log: bytes) -> list[str]:
    return clean(b"\n".join(map(_shortened, log.split(b"\n"))))


def clean(lines: bytes) -> list[str]:
    """As a terminal shows them, and without what a runner adds."""
    text = as_on_a_terminal(runners.without_times(lines.decode(errors="replace")))
    if "PRIVATE KEY" in text:  # Other secrets keep to a line, which is masked if it is shown.
        text = mask(text)
    return list(map(str.rstrip, runners.without_folders(text).split("\n")))


def without_half_a_key(end: bytes) -> bytes:
    """The end of a log may start within a private key, which nothing would then know for one."""
    before, found, after = end.partition(_KEY_END)
    return after.lstrip(b" BLOCK-") if found and b"-----END " in before[-30:] else end


def _around_signs(log: bytes, end: int) -> list[bytes]:
    step, places = runners.start_of_last_step(log), []
    for sign in SIGNS:
        at = step
        for _ in range(_MOST_OF_A_SIGN):
            if (at := log.find(sign, at, end)) < 0:
                break
            places.append(at)
            at += BYTES_AFTER_A_SIGN
    lines, stop = [GAP.encode()], -1
    # What runs after a failure, such as an upload, may print much and then fail too.
    if step > end and (at := log.rfind(runners.EXIT, 0, end)) >= 0:
        start = log.find(b"\n", max(0, at - _BYTES_OF_A_STEP), at) + 1 or at
        lines += [*without_half_a_key(log[start : log.find(b"\n", at)]).split(b"\n"), GAP.encode()]
    for at in sorted(places):
        if at > stop:
            stop = log.find(b"\n", min(at + BYTES_AFTER_A_SIGN, end))
            lines += [*log[log.rfind(b"\n", 0, at) + 1 : stop].split(b"\n"), GAP.encode()]
    return lines


def _shortened(line: bytes) -> bytes:
    """A long line's last redraw, or the two ends of that."""
    line = line.rstrip(b"\r")
    if len(line) > 200:
        line = line[line.rfind(b"\r", 0, -20) + 1 :]
    if len(line) <= _LONGEST_LINE:
        return line
    end = without_half_a_key(line[-REACH - 150 :]).decode(errors="replace")
    start = line[:1000].rsplit(b" ", 1)[0] if b" " in line[700:1000] else line[:1000]
    return start + f"{GAP}\n{GAP}{mask(end)[-150:]}".encode()
