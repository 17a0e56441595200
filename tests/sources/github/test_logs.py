"""Which lines of an Actions log are kept, however it arrives."""

import itertools
import tracemalloc

import pytest

from tundish.sources.github.logs import excerpt

TIME = "2030-01-01T00:11:00.1234567Z "


@pytest.mark.parametrize("size", [1, 7, 4096])
@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ([], []),
        (["##[error]At once", "after"], ["At once"]),
        (["no", "", "error"], ["no", "error"]),
        (["a", "##[error]b", "c", "##[error]d"], ["a", "b"]),
        (["a", *(f"##[error]{n}" for n in range(9))], ["a", "0", "1", "2"]),
        (["echo '##[error]x'", "é", "##[error]y", "z"], ["echo '##[error]x'", "é", "y"]),
        (["10%\r100%", "\x1b[1;31mred\x1b[0m\r", "##[error]x"], ["100%", "red", "x"]),
    ],
)
def test_the_lines_up_to_the_first_error(lines, kept, size):
    log = ("\ufeff" + "".join(f"{TIME}{line}\n" for line in lines)).encode()
    assert excerpt(log[at : at + size] for at in range(0, len(log), size)) == kept


@pytest.mark.parametrize("noise", [b"x" * 65536, (b"x" * 63 + b"\n") * 1024], ids=["line", "lines"])
def test_memory_does_not_follow_a_log_of_300_megabytes(noise):
    tracemalloc.start()
    try:
        lines = excerpt(itertools.chain([noise] * 4600, [b"\nbad \xff\n##[error]Stopped.\n"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines[-2:] == ["bad \ufffd", "Stopped."] and len("".join(lines)) < 10_000
    assert peak < 4 << 20
