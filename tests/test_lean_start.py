"""What the commands that run all day must not import. It is paid for after every tool call."""

import json

import pytest
from support import program

from tundish.system.program import BOOT

# Each of these, with what it imports, costs from a tenth of an idle pull to more than a whole one.
COSTLY = {
    *("collections", "contextlib", "dataclasses", "datetime", "enum", "functools", "hashlib"),
    *("json", "os", "pathlib", "random", "re", "signal", "socket", "sqlite3", "subprocess"),
    *("threading", "typing", "urllib", "zipfile"),
}
FOR_FILTERS, FOR_POSTGRESQL = "jq", "ctypes"
EVENT = {"hook_event_name": "PostToolBatch", "session_id": "one"}
# A process notes its modules as it leaves and as it writes, since the evaluator is killed.
SPY = """import posix, sys
def noting(call, before=set(sys.modules)):
    def note_and_call(*arguments):
        with open("loaded", "a") as notes:
            print(*set(sys.modules) - before, file=notes)
        return call(*arguments)
    return note_and_call
posix.write, posix._exit = noting(posix.write), noting(posix._exit)
"""


def costs(user, *args, stdin=""):
    """The costly modules that the command loads, the evaluator's included."""
    notes = user.work / "loaded"
    notes.write_text("")
    user("-ISc", SPY + BOOT, user.program, *args, program="python3", stdin=stdin)
    loaded = set(notes.read_text().split())
    assert "tundish" in loaded
    return loaded & {*COSTLY, FOR_FILTERS, FOR_POSTGRESQL}


@pytest.fixture
def user(user):
    user.configure("queues:\n  q:\n    max_items: 1\n")
    user.subscribe("--filter", "true", name="news", to="agent")
    user.subscribe("--share", "one", name="tasks", to="agent", queue="t")
    return user


def test_the_spy_sees_what_is_costly(user):
    assert {"pathlib", "re"} <= costs(user, "docs")


def test_an_idle_pull(user):
    assert costs(user, "pull", "--due", "--as", "agent") == set()


@pytest.mark.parametrize("size", [0, 1 << 20])
def test_an_idle_hook(user, size):
    event = json.dumps({**EVENT, "output": "x" * size})
    assert costs(user, "hook", "claude", "--as", "agent", stdin=event) == set()


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("copilot", "PostToolUse"),
        ("qwen", "UserPromptSubmit"),
        ("opencode", "tool.execute.after"),
        ("pi", "turn_end"),
    ],
)
def test_an_idle_hook_of_another_host(user, host, name):
    event = json.dumps({**EVENT, "hook_event_name": name, "prompt": ""})
    assert costs(user, "hook", host, "--as", "agent", "--receipts", stdin=event) == set()


def test_an_idle_hook_as_install_writes_it_for_every_branch(user):
    assert user.shell("git init --quiet && git remote add origin git@host:acme/widgets").code == 0
    user("subscribe", "ci", "--queue", "ci", "--auto", "--start", "new")
    hook = ("hook", "claude", "--as", "@here", "--receipts", "--notify")
    event = {**EVENT, "cwd": str(user.work)}
    user(*hook, stdin=json.dumps({**event, "hook_event_name": "SessionStart"}))
    assert costs(user, *hook, stdin=json.dumps(event)) == set()


def test_an_idle_pull_writes_nothing(user):
    before = user.database.read_bytes(), user.database.stat().st_mtime_ns
    assert user("pull", "--due", "--as", "agent") == ""
    assert (user.database.read_bytes(), user.database.stat().st_mtime_ns) == before


def test_a_publish_and_a_pull_without_expressions(user):
    user.publish("q", 1)
    user("pull", "news", "--as", "agent")
    assert costs(user, "publish", "q", '{"trims": "one"}') == set()
    user.publish("t", 1)
    assert costs(user, "pull", "tasks", "--as", "agent") == set()


@pytest.mark.parametrize("command", ["seek tasks 1 --as agent", "ack 1 --as agent", "status"])
def test_a_workers_commands(user, command):
    user.publish("t", 1)
    assert costs(user, *command.split()) == set()


@pytest.mark.parametrize("embedded", [False, True], ids=["beside", "embedded"])
def test_a_pull_through_a_filter(user, embedded):
    if embedded:
        user.program = program.build(user.work, "--embed")
    user.publish("q", 1)
    assert costs(user, "pull", "news", "--as", "agent") == {FOR_FILTERS}


def test_an_idle_pull_from_postgresql(user, server):
    user.connect(server.new_database())
    user.subscribe(name="news", to="agent")
    assert costs(user, "pull", "--due", "--as", "agent") == {FOR_POSTGRESQL}
