"""`tundish run` stands between a command and its caller unnoticed, and tells the result."""

import json
import os
import pty
import signal

import pytest
from support.user import finish, wait_until

TOKEN = "ghp_" + "aB3" * 12
UNTIL_GO = "touch started; until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def user(user):
    assert user.shell("git init -qb main && git remote add origin git@host:acme/widgets").code == 0
    return user


def sh(script, *flags):
    return "run", *flags, "--", "sh", "-c", script


def told(user):
    return user("pull", "--due", "--as", "@here").splitlines()[1:]


def payloads(user):
    return [item["payload"] for item in user.json_lines("list", "@mail")]


def started(user, *args, **options):
    process = user.start(*args, **options)
    wait_until((user.work / "started").exists)
    return process


def test_output_input_and_code_pass_through_and_the_cause_is_told(anyone):
    script = "cat; seq 9000; echo late >&2; exit 2"
    (anyone.work / "check").write_text(script)
    result = anyone.run("run", "--", "sh", "check", stdin="FAILED test_rounding\n")
    numbers = "".join(f"{n + 1}\n" for n in range(9000))
    assert (result.code, result.out, result.err) == (
        2,
        f"FAILED test_rounding\n{numbers}",
        "late\n",
    )
    first, *rest = told(anyone)
    assert first.startswith("[@mail#1] sh check failed with exit 2 after ")
    assert "FAILED test_rounding" in rest
    (payload,) = payloads(anyone)
    assert list(payload) == ["text", "command", "exit", "seconds", "log"]
    assert payload["log"].replace("late\n", "") == result.out


def test_streams_that_go_to_one_place_keep_their_order(user):
    script = "tundish run -- sh -c 'for n in $(seq 300); do echo $n; echo $n >&2; done' 2>&1"
    assert user.shell(script).out.split() == [str(n // 2 + 1) for n in range(600)]


def test_arguments_and_output_are_bytes_and_no_shell_reads_them(user):
    process = user.start("run", "--", "printf", "%s", b"\xff $HOME; --to")
    assert process.communicate() == (b"\xff $HOME; --to", b"")


def test_a_later_result_replaces_an_unread_one_and_a_repeat_is_told(user):
    for _ in range(2):
        assert user.run(*sh("test -e go")).code == 1
        assert "failed" in told(user)[0]
    user.run(*sh("test -e go"))
    (user.work / "go").touch()
    user(*sh("test -e go"))
    (line,) = told(user)
    assert line.startswith("[@mail#4] sh -c 'test -e go' passed after ")


def test_the_result_goes_to_the_agent_that_started_it_or_the_one_named(user):
    user("run", "--no-wake", "--", "git", "switch", "-qc", "other")
    user("run", "--to", "acme/widgets:main", "--", "true")
    first, second = user.json_lines("list", "@mail")
    assert first["to"] == second["to"] and first["wake"] is False and "wake" not in second
    assert "nobody" in user.fails(2, "run", "--to", "nobody", "--", "touch", "ran")
    assert not (user.work / "ran").exists()


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("./.git", 126)])
def test_a_command_that_cannot_start_is_reported(user, program, code):
    assert user.fails(code, "run", "--", program).startswith(f"cannot run {program}: ")
    assert f"{program} failed with exit {code}" in told(user)[0]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_goes_on_to_the_command(user, number):
    process = started(user, *sh("touch started; exec sleep 60"))
    process.send_signal(number)
    assert finish(process).code == 128 + number
    assert f"killed by signal {number:d}" in told(user)[0]


def test_the_terminals_interrupt_reaches_the_command_once(user):
    script = (
        "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2]); open('started', 'w'); "
        "s.sigwait([2]); exit(3 + bool(s.sigtimedwait([2], 0.3)))"
    )
    keyboard, terminal = pty.openpty()
    command = f'exec <{os.ttyname(terminal)}; exec tundish run -- python3 -c "{script}"'
    process = started(user, "-c", command, program="bash")
    os.write(keyboard, b"\x03")
    assert finish(process).code == 3
    os.close(keyboard), os.close(terminal)


def test_a_reader_that_leaves_ends_the_command_and_a_full_disk_does_not(user):
    assert user.shell("tundish run -- yes | head -1").code == 141
    result = user.shell("tundish run -- seq 99999 >/dev/full")
    assert result.code == 0 and result.err.count("No space") == 1
    assert payloads(user)[1]["log"].endswith("99999\n")


def test_what_the_command_leaves_running_holds_up_nothing_and_keeps_its_output(user):
    process = user.start(*sh(f"({UNTIL_GO}; echo late) & echo early"))
    assert process.wait(60) == 0 and "passed" in told(user)[0]
    (user.work / "go").touch()
    assert finish(process).out == "early\nlate\n"


def test_the_log_is_the_last_mebibyte_and_all_is_stored_masked(user):
    script = f"yes 'error: {TOKEN}' | head -c 3000000; printf '\\nghp_\\033[1m%s' {'aB3' * 12}"
    (user.work / "check").write_text(script + "; exit 1")
    assert user.run("run", "--", "sh", "check", TOKEN).code == 1
    item = user("show", 1)
    assert "aB3" not in item and json.loads(item)["payload"]["command"] == "sh check '[secret]'"
    assert (
        user.shell("ulimit -d 100000; tundish run -- head -c 200M /dev/zero >/dev/null").code == 0
    )
    assert payloads(user)[1]["log"] == "\0" * (1 << 20)


def test_a_change_to_tracked_files_is_told(user):
    commit = "git -c user.name=a -c user.email=a@example.org commit -qam x"
    assert user.shell(f"mkdir sub; echo 1 | tee a b; git add a b; {commit}; echo 2 >a").code == 0
    user(*sh(f"touch a b untracked; {commit}"))
    assert "tracked" not in payloads(user)[0]["text"].partition(" passed")[2]
    user(*sh("echo 3 >../a; rm ../b"), cwd=user.work / "sub")
    assert told(user)[1].endswith("; tracked files changed while it ran: a and 1 more")


def test_in_the_background_it_returns_at_once_and_outlives_its_shell(anyone):
    process = anyone.start(*sh(f"{UNTIL_GO}; echo done", "--background"))
    assert finish(process).code == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    (anyone.work / "go").touch()
    assert wait_until(lambda: payloads(anyone))[0]["log"] == "done\n"


def test_with_no_inbox_to_write_to_only_the_foreground_runs(user):
    nowhere = ("--db", "/proc/nowhere/inbox.db")
    user.fails(1, *nowhere, *sh("touch ran", "--background"))
    assert not (user.work / "ran").exists()
    assert user.fails(5, *nowhere, *sh("exit 5")).startswith("no result was sent: ")


def test_a_run_waits_for_the_slot_until_its_holder_is_killed(user):
    holder = started(user, *sh(UNTIL_GO, "--slot", "tests"))
    user("run", "--slot", "other", "--", "true")
    waiter = user.start("run", "--slot", "tests", "--", "touch", "ran")
    said = waiter.stderr.readline().decode()
    assert f"process {holder.pid} has for sh -c" in said and str(user.work) in said
    assert not (user.work / "ran").exists()
    holder.kill()
    assert finish(waiter).code == 0 and (user.work / "ran").exists()
    (user.work / "go").touch()


@pytest.mark.parametrize("between", ["", "env -u TUNDISH_SLOTS"])
def test_a_run_inside_the_holders_does_not_wait(user, between):
    assert user(*sh(f"{between} tundish run --slot s -- echo in", "--slot", "s")) == "in\n"
