"""What CI runners add to a log: times, their own folders, and the marks around each step."""

from __future__ import annotations

import re

from tundish.text import shorten
from tundish.text.secrets import mask

ERROR = "##[error]"
EXIT = b"##[error]Process completed"
STEP = "##[group]Run "
# The share of their weight that complaints keep, outside the last step that failed.
_IN_AN_EARLIER_FAILURE, _IN_A_STEP_THAT_PASSED = 0.65, 0.1
_LONGEST_ERROR = 16 << 10
_MOST_FALSE_MARKS = 100

_TIME = r"\n\ufeff?\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? ?"
_TRAVIS_COMMAND = 'The command "'
_TRAVIS_END = r'" (?:failed and )?exited with \d'
_FOLDER = r"/(?:(?:home|Users)/(?:runner/work|travis/build)|__w)/[^/\s]+/[^/\s]+/"
_WINDOWS_FOLDER = r"[CD]:[\\/]a[\\/][^\\/\s]+[\\/][^\\/\s]+[\\/]"


def end_of_failure(log: bytearray, start: int) -> int:
    """Where the last failed step ends, if that is after `start`, or else 0. The rest is tidying."""
    if (at := _last(log, start, ERROR.encode(), rb"(.*\dZ )?##\[error")) >= 0:
        # An error can have many lines, unless it is the runner's own.
        is_the_runners = log.startswith(EXIT, at)
        ends = [b"\n"] if is_the_runners else [b"##[group]", b"Post job cl", b"Cleaning up orphan"]
        found = [log.find(end, at, at + _LONGEST_ERROR) for end in ends]
        return min((end for end in found if end >= 0), default=at + _LONGEST_ERROR)
    at = _last(log, start, b" exited with ", rb'.*"( failed and)? exited with [1-9]')
    if at >= 0 and _TRAVIS_COMMAND.encode() in log[max(0, at - _LONGEST_ERROR) : at]:
        return log.find(b"\n", at) + 1 or len(log)
    return max(0, _last(log, start, b"section_end:", rb".*section_end:\d+:(step|build)_script"))


def _last(log: bytearray, start: int, mark: bytes, line: bytes) -> int:
    at = len(log)
    for _ in range(_MOST_FALSE_MARKS):
        if (at := log.rfind(mark, start, at)) < 0:
            break
        before = log[max(0, at - 1000) : at].rpartition(b"\n")[2]
        if re.match(line, before + log[at : at + 60]):
            return at
    return -1


def start_of_last_step(log: bytes) -> int:
    return max(0, log.rfind(STEP.encode()), log.rfind(b'" exited with 0'))


def without_times(text: str) -> str:
    return re.sub(_TIME, "\n", "\n" + text.removeprefix("\ufeff"))[1:]


def without_folders(text: str) -> str:
    if "/runner/work/" in text or "/travis/build/" in text or "/__w/" in text:
        text = re.sub(_FOLDER, "", text)
    return re.sub(_WINDOWS_FOLDER, "", text) if ":\\a\\" in text or ":/a/" in text else text


def steps(lines: list[str]) -> list[tuple[list[str], float]]:
    """Each step's lines, without its script and settings, and how much its complaints count."""
    found: list[list[str]] = [[]]
    failed = set()
    for line in lines:
        if line.startswith(STEP):
            found.append([])
        step = found[-1]
        step.append(line)
        if line.startswith(ERROR):
            failed.add(len(found) - 1)
        elif line == "##[endgroup]":
            if step[0].startswith(STEP) and any(map(_is_setting, step[1:200])):
                del step[1:]
        elif " exited with " in line and (parts := _travis_command(step)):
            found[-1:] = *parts, []
            if not line.endswith(" exited with 0."):
                failed.add(len(found) - 2)
    last = max(failed, default=0)
    shares = dict.fromkeys(failed, _IN_AN_EARLIER_FAILURE)
    return [
        (step, 1 if number >= last else shares.get(number, _IN_A_STEP_THAT_PASSED))
        for number, step in enumerate(found)
    ]


def _travis_command(lines: list[str]) -> tuple[list[str], list[str]] | None:
    """What came before a command, and its own lines. Travis quotes all of it at both its ends."""
    if not (end := re.search(_TRAVIS_END, lines[-1])):
        return None
    quote = end.start()
    for count, line in enumerate(lines[:-100:-1], 1):
        if line.startswith(_TRAVIS_COMMAND):
            first = (line if count > 1 else line[:quote]).removeprefix(_TRAVIS_COMMAND)
            own = [*lines[:-count], _TRAVIS_COMMAND + shorten(mask(first), 60) + lines[-1][quote:]]
            if f"$ {first}" not in own:
                return [], own
            start = own.index(f"$ {first}")
            return own[:start], [own[start], *own[start + count : -1], own[-1]]
    return None


def _is_setting(line: str) -> bool:
    return line.startswith(("shell: ", "with:", "env:"))


def without_mark(line: str) -> str:
    if line.startswith(("travis_time:", "travis_fold:")):
        return ""
    return line.partition("]")[2] if line.startswith("##[") else line
