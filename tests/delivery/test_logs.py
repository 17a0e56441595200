"""The lines of a log that say why it failed, however it arrives."""

import itertools
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.delivery import logs

RECORDED = Path(__file__).with_name("recorded")  # what these tools printed for a toy project
TIME = "2030-01-01T00:11:00.1234567Z "
EXIT = "##[error]Process completed with exit code 1."
TOKEN = "ghp_" + "aB3" * 12
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
KEY = ["-----BEGIN PRIVATE KEY-----", *[KEY_LINE] * 25, "-----END PRIVATE KEY-----"]


def read(*lines):
    return logs.read(["\n".join(lines).encode()])


def numbered(words, count):
    return [f"{words} {n}" for n in range(count)]


def step(command, *lines):
    header = [f"##[group]Run {command}", "echo 'error: only the script'", "shell: bash"]
    return [*header, "##[endgroup]", *lines]


TOOLS = {
    "make": (
        {
            "Makefile": "CFLAGS=-Wall -fdiagnostics-color\nall: bad.o "
            + " ".join(f"w{n}.o" for n in range(12)),
            "bad.c": "int main() { return totl; }",
            **{f"w{n}.c": f"int f{n}() {{ int unused; return 0; }}" for n in range(12)},
        },
        ["make", "-k"],
        ["bad.c:1:21: error:", "totl"],
    ),
    "pytest": (
        {"test_price.py": "def test_rounding(): print('x\\n' * 500); assert 10.0 == 10.01"},
        [sys.executable, "-m", "pytest", "--color=yes", "-p", "no:cacheprovider"],
        ["test_price.py::test_rounding", "assert 10.0 == 10.01"],
    ),
    "python": (
        {"deep.py": "def a(n): return b(n - 1) if n else {}['sum']\ndef b(n): return a(n)\na(40)"},
        [sys.executable, "deep.py"],
        ["line 1, in a", "KeyError: 'sum'"],
    ),
    "node": (
        {"deep.js": "Error.stackTraceLimit = 90; (function f(n) { n ? f(n - 1) : null.sum })(80)"},
        ["node", "deep.js"],
        ["TypeError: Cannot read properties of null (reading 'sum')"],
    ),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_real_tools_cause_is_named(tool, tmp_path):
    files, command, wanted = TOOLS[tool]
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    text = logs.read([done.stdout]).excerpt(650)
    assert len(done.stdout) > 1000 and "\\u001b" not in text
    assert [words for words in wanted if words not in text] == []


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("go-test.txt", ["--- FAIL: TestRounding", "price_test.go:3: got 10, want 10.01"]),
        ("cargo-test.txt", ["panicked at src/lib.rs:2", "assertion `left == right` failed"]),
    ],
)
def test_a_recorded_tools_cause_is_named(name, wanted):
    text = logs.read([(RECORDED / name).read_bytes()]).excerpt(650)
    assert [words for words in wanted if words not in text] == []


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_an_actions_log_is_read_to_its_failed_step_and_without_the_runners_additions(size):
    lines = [
        *step("setup", "error: retrying the download"),
        *step("make", "10%\r100%", "\x1b[31m/home/runner/work/w/w/a.c:4: error: é\x1b[0m\r", EXIT),
        *step("upload", "error: nothing to upload", "echo '##[error]x'"),
    ]
    log = ("\ufeff" + "".join(f"{TIME}{line}\n" for line in lines)).encode()
    text = logs.read(log[at : at + size] for at in range(0, len(log), size)).excerpt(150)
    assert text.endswith("Run make\n100%\na.c:4: error: é\nProcess completed with exit code 1.")
    assert "script" not in text and "upload" not in text


CLEANING = numbered("error: cannot remove cache", 50)


@pytest.mark.parametrize(
    "after",
    [
        [EXIT, "Post job cleanup.", *CLEANING],
        ['The command "make" exited with 2.', *CLEANING, "Done. Your build exited with 1."],
        ["\x1b[0Ksection_end:1700000000:step_script\r\x1b[0K", *CLEANING],
        [EXIT, *numbered("a service's log " * 5, 40_000)],
        numbered("b.c:9: warning: unused variable", 3000),
        ["".join(f"\r{n}/400000" for n in range(400_000))],
    ],
    ids=["Actions", "Travis", "GitLab", "megabytes of tidying", "warnings", "a progress bar"],
)
def test_what_follows_a_failure_does_not_hide_it(after):
    text = read(*numbered("compiling", 2000), "a.c:4: error: no such type", *after).excerpt(300)
    assert "a.c:4: error: no such type" in text and "cannot remove" not in text


def test_the_last_failed_step_comes_before_a_tolerated_one_and_an_error_may_have_many_lines():
    tolerated = step("audit", *numbered("error: advisory", 50), EXIT)
    failed = step("deploy", "##[error]Refused:", "the stack is locked", "Post job cleanup.", "bye")
    assert read(*tolerated, *failed).excerpt(80).endswith("Refused:\nthe stack is locked")


def test_a_failure_outlasts_a_long_step_after_it_and_an_upload_that_fails_too():
    failed = step("pytest", "FAILED test_price.py::test_rounding", EXIT)
    after = [
        *step("docker logs", *numbered("db: ready", 2000)),
        *step("upload", "##[error]No file"),
    ]
    assert "test_rounding" in read(*failed, *after).excerpt(300)


@pytest.mark.parametrize(
    ("before", "cause", "after"),
    [
        ([], "Diff in src/price.rs:12:", numbered("+    let a = b(c, d); //", 99)),
        ([], "end-of-file-fixer...Failed", [*numbered("hook...Passed", 99), "Error: see above"]),
        (["npm error code 1"] * 3, "npm error Missing: left-pad", ["npm error See npm help ci"]),
        (["TypeError: no sum"], "at total (price.js:3:9)", numbered("at next (router.js)", 99)),
    ],
    ids=["a step that never complains", "dots", "npm", "the first frame"],
)
def test_a_line_that_lets_one_start_on_the_fix_is_shown(before, cause, after):
    log = read(*step("setup", *numbered("get", 99)), *step("check", *before, cause, *after, EXIT))
    assert cause in log.excerpt(300)


def test_lines_that_differ_only_in_digits_leave_room_for_others():
    log = read("error: full", "on /var", "in vol a", *numbered("removing the file", 99))
    assert "in vol a" in log.excerpt(140)


def test_no_line_comes_twice_and_gaps_are_marked():
    log = read("make", *numbered("cc", 99), *["error: full", "again"] * 50, *numbered("rm", 99))
    lines = log.excerpt(60).split("\n")
    assert lines[:5] == ["make", "…", "cc 98", "error: full", "again"] and lines[-1] == "rm 98"
    assert lines.count("error: full") == 1 and lines[5] == "…"


def test_detail_has_what_surrounds_the_chosen_lines():
    lines = read(*numbered("a", 99), "error: full", *numbered("b", 99)).detail(60).split("\n")
    assert {"a 90", "error: full", "b 9", "b 98", "…"} <= set(lines) and "b 50" not in lines


def test_complaints_are_compared_digits_aside():
    mine = read("FAILED test_price.py::test_rounding in 12 ms", EXIT).complaints(600)
    same = read("FAILED test_price.py::test_rounding in 7 ms", *numbered("FAILED x", 1500), EXIT)
    assert mine and mine <= same.all_complaints()
    assert not mine <= read("FAILED test_price.py::test_tax", EXIT).all_complaints()
    assert not read("exit 1", EXIT).complaints(600)


@pytest.mark.parametrize(
    "lines",
    [
        *([f"error: {'x' * n} {TOKEN} {'y' * 3000} {TOKEN} {'z' * 130}"] for n in (180, 680, 980)),
        [f"error: \x1b[1mghp_\x1b[0m{TOKEN[4:]}"],
        ["error: bad key", *(TIME + line for line in KEY)],
        [*KEY, "error: bad key", *numbered("x", 990)],
        ["error: " + "\\n".join(KEY * 2)],
    ],
)
def test_secrets_are_masked_before_any_cut(lines):
    log = read(*lines)
    text = log.excerpt(210) + log.excerpt(700) + log.detail(700)
    assert "error" in text and "aB3" not in text and "MIIE" not in text


@pytest.mark.parametrize(
    "noise",
    [b"x" * 65536, (b"x" * 63 + b"\n") * 1024, bytes(range(256)) * 256],
    ids=["line", "lines", "binary"],
)
def test_memory_does_not_follow_a_log_of_300_megabytes(noise):
    tracemalloc.start()
    try:
        log = logs.read(itertools.chain([noise] * 4600, [b"\nbad \xff\n##[error]Stopped.\n"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert log.excerpt(700).endswith("bad \ufffd\nStopped.") and peak < 10 << 20


def test_a_log_with_no_end_is_left():
    assert logs.read(itertools.repeat(b"y" * (1 << 20))).excerpt(20).endswith("yyy…")


pieces = st.sampled_from(
    [b"\n", b"\r", b"\0", b"\xff", b"\x1b[2A", b"error: ", "é".encode() * 200, b"x" * 3000, b" "]
) | st.sampled_from([EXIT.encode(), b"##[group]Run a", b'The command "a" exited with 1.', b"at "])


@given(st.lists(pieces, max_size=30), st.integers(0, 700))
def test_any_log_fits_any_room(chunks, room):
    assert len(logs.read(chunks).excerpt(room).encode()) <= room
