"""Memory and reading follow the work in hand, not the size of the queue or the stream."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.hazards import MIB, subscribe
from support.user import counts, finish

MB = 1_000_000
UNLIMITED = "queues:\n  q: {}\n"
# A process inherits the peak of the one that started it, so a small one stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=sys.stderr)
"""


def measure(user, *command, source=subprocess.DEVNULL, **options):
    """The output of a command, and the peak memory of its largest process."""
    wrapped = ("-Sc", MEASURE, "tundish", *command)
    result = finish(user.start(*wrapped, program="python3", stdin=source, **options))
    assert result.code == 0, result.err
    return result.out, int(result.err)


def bytes_read(user, command):
    """The kernel adds a child's count to the shell's."""
    result = user.shell(f"tundish {command} >/dev/null; head -1 /proc/$$/io")
    assert (result.code, result.err) == (0, "")
    return int(result.out.removeprefix("rchar:"))


@pytest.mark.slow
def test_a_pull_over_a_thousand_large_items_stays_under_150_mb(user):
    stream = user.start("-c", "tundish publish q --each --text >/dev/null", program="sh")
    stream.stdin.writelines([b"x" * MIB + b"\n"] * 1000)
    stream.stdin.close()
    assert stream.wait() == 0
    latest = ("--select", "latest", "--limit", 1000)
    pulls = {
        "text": ((), (), 1),
        "template": (("--template", ".payload | length"), ("--max-bytes", 400), None),
        "filter": (("--filter", "false"), (), 0),
        "latest": (latest, (), 1),
        "json": ((), ("--json",), 16),
        "latest-json": (latest, ("--json",), 16),
    }
    try:
        for name, (rules, flags, expected) in pulls.items():
            subscribe(user, *rules, name=name)
            output, peak = measure(user, "pull", name, "--as", "reviewer", *flags)
            assert peak < 150 * MB, name
            assert user.status(name, "reviewer")["cursor"] > 0
            if expected:
                status = json.loads(output) if "--json" in flags else counts(output)
                assert status["delivered"] == expected, name
        assert measure(user, "purge", "q", "--older-than", "1d")[1] < 150 * MB
    finally:
        shutil.rmtree(user.database.parent)


def test_a_listing_of_large_items_is_streamed(anyone):
    anyone("publish", "q", "--each", "--text", stdin=("x" * MIB + "\n") * 80)
    assert measure(anyone, "list", "q", "--limit=-1", stdout=subprocess.DEVNULL)[1] < 60 * MB


@pytest.mark.parametrize(
    ("flags", "count"),
    [((), 60_000), (("--text",), 60_000), (("--dedupe", "1d", "--key-from", ".n"), 8000)],
    ids=["json", "text", "keyed"],
)
def test_a_stream_needs_no_more_memory_for_being_long(user, flags, count):
    source, padding = user.work / "source", "x" * (60 * MB // count)

    def peak(count):
        source.write_text("".join(f'{{"n":{n},"text":"{padding}"}}\n' for n in range(count)))
        with source.open("rb") as file:
            output, peak = measure(user, "publish", "q", "--each", *flags, source=file)
        assert output.count("\n") == count
        return peak

    assert peak(count) < peak(count // 6) + 15 * MB


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel does not count reads")
def test_a_long_history_adds_next_to_nothing_to_what_a_command_reads(make_user):
    def reads(history):
        user = make_user()
        user.configure(f"queues:\n  q: {{max_items: {history}, max_age: 1d}}\n")
        subscribe(user, "--share", "one", name="acked")
        subscribe(user, "--consume", "on-ack", name="unacked")
        subscribe(user, "--consume", "on-ack", "--share", "one", name="leased")
        user("publish", "q", "--each", "--dedupe", "1d", stdin="\n".join(map(str, range(history))))
        while user("pull", "--due", "--as", "reviewer", "--max-bytes", MIB):
            pass
        due = "pull --due --as reviewer"
        ack = "ack 1 --as reviewer --subscription leased"
        commands = {"idle": due, "ack": ack, "publish": "publish q -1 --dedupe 1d", "pull": due}
        return {name: bytes_read(user, command) for name, command in commands.items()}

    short, long = reads(100), reads(20_000)
    added_pages = {name: (long[name] - short[name]) // 4096 for name in short}
    assert {name: pages for name, pages in added_pages.items() if pages > 40} == {}
