"""What the commands that run all day may import. Each module is paid for after every tool call."""

import json

import pytest

from tundish.launcher import BOOT

# Modules that are built into Python or written in C, and cost next to nothing.
CHEAP = {"_functools", "_json", "_sqlite3", "gc", "itertools", "pwd"}
SHARED = """cli cli.call cli.parser cli.router cli.stdio cli.table config deadline errors home inbox
    lean signals store store.engine store.pool store.schema store.sqlite text values yaml_subset"""
LOOKING = "inbox.pulling records store.outlook store.leases"
EVENT = {"hook_event_name": "PostToolBatch"}


def imports(user, *args, stdin=""):
    """The modules that the command loads beyond Python's own start, the evaluator's included."""

    def traced(*words):
        result = user.run("-IS", "-X", "importtime", "-c", *words, program="python3", stdin=stdin)
        assert result.code == 0, result
        return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}

    loaded = traced(BOOT, user.program, *args) - traced("pass") - {"tundish"}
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
    assert ours == set(f"{SHARED} {LOOKING} cli.handlers cli.handlers.pull".split())
    assert others <= CHEAP - {"_json", "itertools"}


@pytest.mark.parametrize("size", [0, 1 << 20])
def test_an_idle_hook(user, size):
    event = json.dumps({**EVENT, "output": "x" * size})
    ours, others = imports(user, "hook", "claude", "--as", "agent", stdin=event)
    hosts = "hosts hosts.hook hosts.identity hosts.table"
    assert ours == set(f"{SHARED} {LOOKING} {hosts} {'' if size else 'jsontext'}".split())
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


def test_a_pull_through_a_filter(user):
    user.publish("q", 1)
    ours, others = imports(user, "pull", "news", "--as", "agent")
    assert "evaluator.child" in ours
    assert others <= CHEAP | {"resource", "select", "zlib"}
