"""What the commands that run all day may import. Each module is paid for after every tool call."""

import json

import pytest
from support import program

from tundish.system.program import BOOT

# Modules that are built into Python or written in C, and cost next to nothing.
CHEAP = {"_functools", "_json", "_sqlite3", "gc", "itertools", "pwd"}
SHARED = """cli cli.call cli.parser cli.router cli.stdio cli.table config deadline home inbox lean
    signals store store.engine store.pool store.schema store.sqlite values yaml_subset"""
LOOKING = "inbox.pulling store.outlook store.leases"
EVENT = {"hook_event_name": "PostToolBatch"}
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


def imports(user, *args, stdin=""):
    """The modules that the command loads beyond Python's own start, the evaluator's included."""
    notes = user.work / "loaded"
    notes.write_text("")
    user("-ISc", SPY + BOOT, user.program, *args, program="python3", stdin=stdin)
    loaded = set(notes.read_text().split()) - {"tundish"}
    ours = {name.removeprefix("tundish.") for name in loaded if name.startswith("tundish.")}
    return ours, {name for name in loaded if not name.startswith("tundish.")}


@pytest.fixture
def user(user):
    user.configure("queues:\n  q:\n    max_items: 1\n")
    user("subscribe", "news", "--as", "agent", "--queue", "q", "--filter", "true")
    user("subscribe", "tasks", "--as", "agent", "--queue", "t", "--share", "one")
    return user


def test_an_idle_pull(user):
    ours, others = imports(user, "pull", "--due", "--as", "agent")
    assert ours == set(f"{SHARED} {LOOKING} cli.handlers.pull records".split())
    assert others <= CHEAP - {"_json", "itertools"}


@pytest.mark.parametrize("size", [0, 1 << 20])
def test_an_idle_hook(user, size):
    event = json.dumps({**EVENT, "output": "x" * size})
    ours, others = imports(user, "hook", "claude", "--as", "agent", stdin=event)
    hosts = "alarm hosts.hook hosts.identity hosts.table"
    assert ours == set(f"{SHARED} {LOOKING} {hosts} {'' if size else 'jsontext records'}".split())
    assert others <= CHEAP


def test_an_idle_pull_writes_nothing(user):
    before = user.database.read_bytes(), user.database.stat().st_mtime_ns
    assert user("pull", "--due", "--as", "agent") == ""
    assert (user.database.read_bytes(), user.database.stat().st_mtime_ns) == before


def test_a_publish_and_a_pull_without_expressions(user):
    user.publish("q", 1)
    user("pull", "news", "--as", "agent")
    assert imports(user, "publish", "q", '{"trims": "one"}')[1] <= CHEAP
    user.publish("t", 1)
    assert imports(user, "pull", "tasks", "--as", "agent")[1] <= CHEAP


@pytest.mark.parametrize("embedded", [False, True], ids=["beside", "embedded"])
def test_a_pull_through_a_filter(user, embedded):
    if embedded:
        user.program = program.build(user.work, "--embed")
    user.publish("q", 1)
    ours, others = imports(user, "pull", "news", "--as", "agent")
    assert "evaluator.child" in ours
    others = {name for name in others if "cython" not in name}
    assert others <= CHEAP | {"jq", "resource", "select", "zlib"}


def test_an_idle_pull_from_postgresql(user, server):
    user.connect(server.new_database())
    user("subscribe", "news", "--as", "agent", "--queue", "q")
    others = imports(user, "pull", "--due", "--as", "agent")[1]
    for_libpq = {"_ctypes", "_struct", "ctypes", "ctypes._endian", "select", "struct"}
    assert others <= {"gc", "pwd"} | for_libpq
