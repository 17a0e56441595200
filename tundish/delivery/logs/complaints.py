"""How likely each line of a log is to name the cause of a failure. No tool has its own parser."""

from __future__ import annotations

import re

from tundish.delivery.logs.runners import ERROR

CAUSE, TROUBLE, PLACE, SUMMARY, WARNING = 10.0, 6.0, 4.0, 2.5, 2.0

_CROSSES = "✗✖✕\u00d7❌●✘"
# Finding these is many times faster than trying the patterns on every line.
_STEMS = (
    *("err", "fail", "fatal", "panic", "exception", "assert", "expect", "not ", "n't", "no "),
    *("unable", "undefined", "denied", "invalid", "illegal", "missing", "timed", " fault"),
    *("abort", "killed", "warn", "0: ", "0) ", "0):", "\ne   ", *_CROSSES),
)
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_TROUBLE_WORDS = {
    *("error", "errors", "fail", "fails", "failed", "failing", "failure", "failures", "fatal"),
    *("panic", "exception", "assert", "assertion", "expected", "unexpected", "cannot", "can't"),
    *("couldn't", "unable", "undefined", "denied", "invalid", "illegal", "missing", "timed"),
    *("fault", "aborted", "killed"),
}
_TROUBLE_PHRASES = ("could not", "no such", "not found", "did not", "does not", "is not", "not ins")
_CAUSE = re.compile(
    r"rror(?:\[\w+\]| [A-Z]+\d+)?:|xception:|atal:|anic(?::|ked)|ERROR(?<!_ERROR)\b|FATAL"
    r"|FAIL(?<!XFAIL)(?:ED)?\b|undefined ref| error  "
)
_CAUSE_AT_START = re.compile(r"not ok|E   |\d+\) |[" + _CROSSES + "]")
_PLACE = re.compile(r"\.[A-Za-z]\w{0,6}(?::\[? ?|\()\d[\d:,]*[\])]?:? +\S")
_FRAMES = ("at ", "from ", 'File "', "In file included", "Traceback (")
_PASSES = ("ok ", "ok\t", "PASS", "--- PASS", "✓", "✔", "√", "=== RUN", "?  ", "Passed ", "SKIP")
_PASSES_AT_END = (" ok", " OK", "passed", "Passed", "PASSED")
_SUMMARY = re.compile(
    r"exit(?:ed)? (?:with|code|status)|\*\*\* \[|npm err!|build fail|0 (?:fail|error)"
    r"|(?:ures|rors): 0|\] http|more info|re-run|above exception"
)


def weigh(lines: list[str]) -> dict[int, float]:
    """The weights of the lines that complain, by their index."""
    text = "\n".join(lines).encode(errors="replace").lower().translate(_ZEROS)
    starts = set()
    for stem in map(str.encode, _STEMS):
        at = text.find(stem)
        while at >= 0:
            starts.add(text.rfind(b"\n", 0, at + 1) + 1)
            at = text.find(stem, text.find(b"\n", at + 1) % (len(text) + 1))
    weights, index, before = {}, 0, 0
    known: dict[bytes, float] = {}
    for start in sorted(starts):
        index, before = index + text.count(b"\n", before, start), start
        shape = text[start : start + 400].partition(b"\n")[0]
        if shape not in known:
            known[shape] = _weight(
                lines[index][:400].strip(), shape.decode(errors="ignore").strip()
            )
        if known[shape]:
            weights[index] = known[shape]
    return weights


def is_frame(line: str) -> bool:
    return line.lstrip().startswith(_FRAMES)


def is_python_frame(line: str) -> bool:
    return line.lstrip().startswith('File "')


def is_pass(line: str) -> bool:
    return line.lstrip().startswith(_PASSES) or line.endswith(_PASSES_AT_END)


def _weight(line: str, shape: str) -> float:
    """`shape` is the line in lower case, with 0 for each digit."""
    shape = shape.removeprefix("npm error")  # It starts every line that npm prints as it fails.
    is_quoted = line.startswith(("$ ", "+ ", "raise ")) or shape.lstrip("0 ").startswith("|")
    if is_quoted or is_frame(line) or (is_pass(line) and "0 failed" not in shape):
        return 0
    words = [word.strip("[]():,.!*'") for word in shape.replace("..", " ").split()]
    has_place = _PLACE.search(line)
    if _CAUSE.search(line) or _CAUSE_AT_START.match(line):
        weight = CAUSE
    elif "warn" in shape:
        return WARNING
    elif line.startswith(ERROR):
        weight = CAUSE
    elif _TROUBLE_WORDS.intersection(words) or any(map(shape.__contains__, _TROUBLE_PHRASES)):
        weight = TROUBLE
    else:
        return PLACE if has_place and "note" not in words else 0
    if _SUMMARY.search(shape) or (len(words) == 1 and not line.startswith(ERROR)):
        return SUMMARY
    return weight + (2 if has_place else 0)
