"""A command that runs for long survives a new file, and notices a new schema."""

import json
import zipfile

import pytest
from support import hazards, program
from support.hazards import item_lines, subscribe
from support.user import Result, finish

NEWER = "is from a newer tundish"


@pytest.fixture(scope="module")
def self_contained(tmp_path_factory):
    return program.build(tmp_path_factory.mktemp("embedded"), "--embed")


@pytest.fixture(params=["wheel-beside", "wheel-inside"])
def upgradable(request, make_user, built, self_contained, tmp_path):
    source = built if request.param == "wheel-beside" else self_contained
    return make_user(hazards.copy_of(source, tmp_path / "copy"))


@pytest.fixture(params=["as-a-command", "through-python"])
def start(request, upgradable):
    if request.param == "as-a-command":
        return upgradable.start
    return lambda *args: upgradable.start("-S", upgradable.program, *args, program="python3")


def upgrade(user):
    """Overwrite the file in place, as `cp` does. Every member moves, and no module can be used."""
    with zipfile.ZipFile(user.program) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(user.program, "w") as new:
        for name, content in members.items():
            new.writestr(name, content if name.endswith(".whl") else "raise SystemExit(99)")


def bump_schema(user):
    if user.server:
        user.server.sql("UPDATE tundish.tundish_schema SET version = 999")
    else:
        hazards.sql(user.database, "PRAGMA user_version = 999")


def call(server, tool, **arguments):
    """Whether an MCP tool failed, and its text."""
    params = {"name": tool, "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    result = json.loads(hazards.send(server, json.dumps(request)))["result"]
    return result["isError"], result["content"][0]["text"]


def test_a_stream_runs_on_into_code_that_it_had_not_used(upgradable, start):
    upgradable.configure("queues:\n  q: {max_age: 1h}\n")
    subscribe(upgradable, "--filter", "true")
    upgradable.set_time(1000)
    stream = start("publish", "q", "--each")
    assert hazards.send(stream, 1) == "1"
    upgrade(upgradable)
    upgradable.set_time(9000)
    result = finish(stream, "2\n{oops}")
    assert (result.code, result.out) == (1, "2\n")
    assert "line 3" in result.err


def test_a_waiting_pull_still_filters_and_delivers(upgradable, start, built):
    subscribe(upgradable, "--filter", ".payload == 1", "--template", '"got \\(.id)"')
    waiter = start("pull", "s", "--as", "reviewer", "--wait", "1h")
    hazards.wait_for_connection(waiter)
    upgrade(upgradable)
    upgradable("publish", "q", "1", program=built)
    result = finish(waiter)
    assert (result.code, item_lines(result.out), result.err) == (0, ["got 1"], "")


def test_the_mcp_server_goes_on_serving(upgradable, start):
    server = start("mcp", "--as", "reviewer")
    assert call(server, "list") == (False, "")
    upgrade(upgradable)
    assert call(server, "subscribe", name="s", queue="q", template=".payload + 1")[0] is False
    assert call(server, "publish", queue="q", payload=41) == (False, "1\n")
    assert item_lines(call(server, "pull")[1]) == ["42"]
    assert finish(server) == Result(0, "", "")


def test_a_stream_stops_at_a_newer_schema(anyone):
    stream = anyone.start("publish", "q", "--each")
    assert hazards.send(stream, 1) == "1"
    bump_schema(anyone)
    result = finish(stream, "2")
    assert (result.code, result.out) == (1, "")
    assert NEWER in result.err


def test_a_waiting_pull_stops_at_a_newer_schema(anyone):
    subscribe(anyone)
    waiter = anyone.start("pull", "s", "--as", "reviewer", "--wait", "1h")
    hazards.wait_for_connection(waiter)
    bump_schema(anyone)
    result = finish(waiter)
    assert (result.code, result.out) == (1, "")
    assert NEWER in result.err


def test_the_mcp_server_refuses_a_newer_schema(anyone):
    server = anyone.start("mcp", "--as", "reviewer")
    assert call(server, "publish", queue="q", payload=1) == (False, "1\n")
    bump_schema(anyone)
    failed, text = call(server, "publish", queue="q", payload=2)
    assert failed and NEWER in text
