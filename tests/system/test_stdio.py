"""A stream that is closed, full or stalled consumes nothing, and holds nobody up for long."""

import os
import subprocess

import pytest
from support import hazards
from support.hazards import item_lines, pull, subscribe, total
from support.printed import LEASED, listed
from support.user import PATIENCE, Result, finish


def test_a_stalled_reader_is_given_up_and_the_next_pull_gets_the_item(user):
    stalled = hazards.start_stalled_pull(user)
    assert user.publish("q", 2) == [2]
    assert stalled.wait(PATIENCE) == 1
    message = "tundish: the reader did not take the output within 5 s; nothing was consumed\n"
    assert finish(stalled).err == message
    assert total("delivered", pull(user, *hazards.LARGE_BATCH)) == 2


@pytest.mark.real_time
def test_a_deadline_bounds_the_wait_for_a_reader(user):
    stalled = hazards.start_stalled_pull(user, env={"GAFF_TIMEOUT_MS": "1500"})
    assert stalled.wait(PATIENCE) == 1
    assert "the deadline of 1500 ms passed while the output was being read" in finish(stalled).err
    assert user.status("s", "reviewer")["cursor"] == 0


def test_a_reader_that_leaves_halfway_consumes_nothing(anyone):
    process = hazards.start_stalled_pull(anyone)
    process.stdout.close()
    assert process.wait(PATIENCE) == 1
    assert process.stderr.read().endswith(b"; nothing was consumed\n")
    assert anyone.status("s", "reviewer")["cursor"] == 0


def test_a_stalled_listing_holds_up_no_writer(anyone):
    anyone.publish("q", *["x" * 999] * 999)
    listing = anyone.start("list", "q", "--limit=-1")
    assert hazards.has_output(listing)
    assert anyone.publish("q", "new") == [1000]
    assert finish(listing).code == 0


@pytest.mark.parametrize("rules", [(), (*LEASED, "--filter", "true")], ids=["plain", "leased"])
def test_a_pull_with_nowhere_to_print_consumes_nothing(anyone, closed_pipe, rules):
    subscribe(anyone, *rules)
    anyone.publish("q", 1)
    message = anyone.fails(1, "pull", "--due", "--as=reviewer", stdout=closed_pipe)
    assert "nothing was consumed" in message
    for redirection in (">&-", ">/dev/full", "<&- >&- 2>&-"):
        assert anyone.shell(f"tundish pull s --as reviewer {redirection}").code == 1, redirection
    assert anyone("leases") == ""
    assert item_lines(pull(anyone)) == ["[q#1] 1"]
    hazards.assert_sound(anyone)


def test_counts_that_were_not_read_are_reported_again(user, closed_pipe):
    subscribe(user)
    user.publish("q", 1, 2)
    user("purge", "q")
    user.fails(1, "pull", "s", "--as", "reviewer", stdout=closed_pipe)
    assert total("dropped", pull(user)) == 2


@pytest.mark.parametrize("redirection", ["| true", ">&-", ">&- 2>&-"])
def test_a_stream_goes_on_when_nobody_reads_its_ids(user, redirection):
    user.configure("queues:\n  q: {}\n")
    result = user.shell(f"seq 30000 | tundish publish q --each {redirection}")
    assert (result, user("list")) == (Result(0, "", ""), "q\t30000\n")


def test_output_that_does_not_block_is_waited_for(user):
    subscribe(user)
    user.publish("q", "x" * hazards.MIB)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    flags = ("--as", "reviewer", *hazards.LARGE_BATCH)
    process = user.start("pull", "s", *flags, stdout=writer, stdin=subprocess.DEVNULL)
    os.close(writer)
    with open(reader) as output:
        assert item_lines(output.read()) == [f'[q#1] "{"x" * hazards.MIB}"']
    assert finish(process) == Result(0, "", "")


def test_a_command_that_only_reads_is_silent_on_a_closed_stdout(user, closed_pipe):
    user("subscribe", "inbox", "--as", "w1", "--queue", "q")
    user.publish("q", 1)
    for line in ("list", "list q", "show 1", "status", "check", "prime", "docs --all", "--help"):
        assert user.run(*line.split(), stdout=closed_pipe) == Result(0, "", ""), line
        assert user.shell(f"tundish {line} >&-") == Result(0, "", ""), line


def test_a_full_stdout_is_an_error(user):
    user.publish("q", 1)
    with open("/dev/full", "wb") as full:
        assert "No space left" in user.fails(1, "list", "q", stdout=full)


def test_closed_descriptors_do_not_become_the_database(anyone):
    assert anyone.shell("tundish publish q 1 <&- >&- 2>&-").code == 0
    assert anyone.shell("tundish publish q 2 --jq '. + 1' <&- >&- 2>&-").code == 0
    assert anyone.shell("tundish show 9 <&- >&- 2>&-").code == 2
    assert anyone.shell("tundish publish q <&-").code == 1
    assert listed(anyone, "q", "payload") == [1, 3]
