"""Expressions that misbehave, and ways to catch the program in the middle of its work."""

import contextlib
import functools
import os
import select
import shutil
import signal
import sqlite3
from pathlib import Path

from support.user import PATIENCE, User, counts, wait_until

MIB = 1 << 20
ENDLESS = "until(false; .)"
# One allocation of 1.5 GB. It depends on the input, or jq would make it while compiling.
HOG = "(type[:1] * 1500000000 | length)"
LARGE_BATCH = ("--max-bytes", 2 * MIB)

subscribe = functools.partial(User.subscribe, name="s", to="reviewer")


def on_payload(payload, trouble, otherwise="true"):
    return f"if .payload == {payload} then {trouble} else {otherwise} end"


def busy_for(seconds):
    """Passes its input on after this much real time, whatever the machine's speed."""
    return f"(now + {seconds}) as $stop | until(now > $stop; .)"


def pull(user, *flags, name="s", **options):
    return user("pull", name, "--as", "reviewer", *flags, **options)


def item_lines(output):
    return [line for line in output.splitlines() if not line.startswith("tundish: ")]


def total(field, output):
    """The sum of one count over all the status lines."""
    return sum(counts(line)[field] for line in output.splitlines() if line.startswith("tundish: "))


def drain(user, *flags, subscriber="reviewer", env=None):
    """All that due pulls print until there is no more. A busy machine needs more of them."""
    output = ""
    for _ in range(60):
        result = user.run("pull", "--due", "--as", subscriber, *flags, env=env)
        if result.code == 0 and not result.out:
            if not any(row["unread"] for row in _rows_of(user, subscriber)):
                return output
        elif result.code == 0:
            output += result.out
        else:
            assert result.code == 1 and missed_deadline(result.err), result
    raise AssertionError(f"the pulls make no progress:\n{output[-1000:]}")


def missed_deadline(message):
    return "the deadline of" in message or "did not answer in time" in message


def _rows_of(user, subscriber):
    return [row for row in user.json_lines("status", "--json") if row["subscriber"] == subscriber]


def sql(database, statement, *parameters):
    with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return connection.execute(statement, parameters).fetchall()


def assert_sound(user):
    if not user.server:
        assert sql(user.database, "PRAGMA integrity_check") == [("ok",)]
    for line in user("list").splitlines():
        queue, count = line.split("\t")
        assert user("list", queue, "--limit=-1").count("\n") == int(count)


def send(process, line):
    """Give a running command a line, and return the line that it answers with."""
    process.stdin.write(f"{line}\n".encode())
    process.stdin.flush()
    assert has_output(process)
    return process.stdout.readline().decode().rstrip("\n")


def has_output(process):
    return bool(select.select([process.stdout], [], [], PATIENCE)[0])


def start_stalled_pull(user, **options):
    """A pull of `s` that holds its locks, and is printing item 1 to a pipe that nobody reads."""
    subscribe(user)
    user.publish("q", "x" * MIB)
    process = user.start("pull", "s", "--as", "reviewer", *LARGE_BATCH, **options)
    assert has_output(process)
    return process


def hold_the_lock(user):
    """A stalled pull that keeps its locks until it is killed."""
    process = start_stalled_pull(user)
    process.send_signal(signal.SIGSTOP)
    return process


def children(process):
    return children_of(process.pid)


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def busy_evaluator(process, seconds=0.2):
    """The pid of a command's child, once that is well into an endless expression."""

    def find():
        assert process.poll() is None, process.communicate()
        return next((pid for pid in children(process) if cpu_seconds(pid) >= seconds), None)

    return wait_until(find)


def wait_until_asleep(process):
    """Wait until a command is in a `poll` that is not for its evaluator."""

    def is_asleep():
        assert process.poll() is None, process.communicate()
        return "poll" in Path(f"/proc/{process.pid}/wchan").read_text() and not children(process)

    wait_until(is_asleep)


def has_ended(pid):
    return _stat(pid)[0] == "Z"


def cpu_seconds(pid):
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def _stat(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z"]


def copy_of(program, folder, with_wheel=True):
    """A copy of the built file that a test may damage or replace."""
    folder.mkdir()
    for file in [program, *(program.parent.glob("jq-*.whl") if with_wheel else [])]:
        shutil.copy(file, folder)
    return folder / program.name


def ignoring(name, *command):
    """The arguments with which bash starts tundish with a signal ignored, as `nohup` does."""
    return ("-c", f'trap "" {name}; exec tundish "$@"', "bash", *command)


def wait_for_connection(process):
    """Wait until a command has opened its database."""

    def is_connected():
        assert process.poll() is None, process.communicate()
        with contextlib.suppress(FileNotFoundError):
            files = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            return any(file.endswith("-shm") or file.startswith("socket:") for file in files)

    wait_until(is_connected)
