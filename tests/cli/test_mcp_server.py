"""`mcp` on the wire: JSON-RPC in each revision, batches and cancellation."""

import json

import pytest
from support.hazards import MIB, has_output, send
from support.hooks import batch, unread
from support.mcp_wire import PING, PONG, request, serve, text, tool
from support.user import Result, finish

REVISIONS = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
NOTIFICATION = '{"jsonrpc":"2.0","method":"notifications/initialized"}'


def in_revision(revision, method, **params):
    return request(
        method, {**params, "_meta": {"io.modelcontextprotocol/protocolVersion": revision}}
    )


def cancel(id):
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}
    return json.dumps(notice)


def together(*messages):
    return f"[{','.join(messages)}]"


@pytest.mark.parametrize(
    ("asked", "answered"), [*zip(REVISIONS, REVISIONS), ("1999-01-01", "2025-11-25")]
)
def test_the_handshake_echoes_a_version_that_it_speaks(user, asked, answered):
    hello = request("initialize", {"protocolVersion": asked})
    [reply] = user.json_lines("mcp", "--as", "reviewer", stdin=hello)
    result = reply["result"]
    assert (result["protocolVersion"], result["capabilities"]) == (answered, {"tools": {}})


def test_the_stateless_revision_needs_no_handshake_and_marks_its_results(user):
    found, listed, called, older = serve(
        user,
        in_revision("2026-07-28", "server/discover"),
        in_revision("2026-07-28", "tools/list"),
        in_revision("2026-07-28", "tools/call", name="status"),
        tool("status"),
    )
    assert found["result"]["supportedVersions"] == REVISIONS
    assert [r["result"]["resultType"] for r in (found, listed, called)] == ["complete"] * 3
    assert list(older["result"]) == ["content", "isError"]


def test_a_call_in_an_unknown_revision_is_not_carried_out(reviewer):
    reviewer.publish("q", 1)
    [reply] = serve(reviewer, in_revision("2099-01-01", "tools/call", name="pull"))
    assert reply["error"]["code"] == -32022
    assert reply["error"]["data"] == {"supported": REVISIONS, "requested": "2099-01-01"}
    assert unread(reviewer) == 1


def test_request_ids_keep_their_types_and_digits(user):
    ids = [0, "0", "", 2**70]
    assert [r["id"] for r in serve(user, *(request("ping", id=id) for id in ids))] == ids


def test_what_is_not_a_request_gets_no_answer_and_does_nothing(reviewer):
    reviewer.publish("q", 1)
    lines = [
        NOTIFICATION,
        together(NOTIFICATION),
        cancel(7),
        cancel({}),
        '{"jsonrpc":"2.0","method":"nope"}',
        '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"pull"}}',
        '{"jsonrpc":"2.0","id":1,"result":{}}',
        " \r",
    ]
    assert serve(reviewer, *lines) == []
    assert unread(reviewer) == 1


@pytest.mark.parametrize(
    ("line", "id", "code"),
    [
        ('{"id":', None, -32700),
        ("\udcff", None, -32700),
        pytest.param("[" * 100_000, None, -32700, id="deep"),
        ("[]", None, -32600),
        ('{"id":1,"method":"ping"}', 1, -32600),
        ('{"jsonrpc":"2.0","id":1,"method":7}', 1, -32600),
        ('{"jsonrpc":"2.0","id":{},"method":"ping"}', None, -32600),
        (request("nope"), 1, -32601),
        (request("tools/call", [1]), 1, -32602),
        (request("tools/call", {"name": ["pull"]}), 1, -32602),
        (request("tools/call", {"name": "pull", "arguments": 1}), 1, -32602),
        (tool("purge", queue="q"), 1, -32602),
    ],
)
def test_a_malformed_request_gets_its_code(user, line, id, code):
    [reply] = serve(user, line)
    assert (reply["id"], reply["error"]["code"]) == (id, code)


def test_a_batch_gets_one_line_with_its_replies_in_order(reviewer):
    reviewer.publish("q", 1)
    line = together(tool("pull"), NOTIFICATION, "7", PING, tool("pull"))
    [[pulled, invalid, pong, second_pull]] = serve(reviewer, line)
    assert (text(pulled), invalid["error"]["code"], pong) == (batch("[q#1] 1"), -32600, PONG)
    assert "one pull" in second_pull["error"]["message"]


@pytest.mark.parametrize("line", [tool("pull"), together(tool("pull"), PING)], ids=["one", "batch"])
def test_a_pull_whose_reply_cannot_be_written_consumes_nothing(reviewer, line):
    reviewer.publish("q", 1)
    with open("/dev/full", "wb") as full:
        message = reviewer.fails(1, "mcp", "--as", "reviewer", stdin=line, stdout=full)
    assert message.endswith("nothing was consumed")
    assert unread(reviewer) == 1


@pytest.mark.parametrize("notice", [cancel(1), together(cancel(1))], ids=["one", "batch"])
def test_a_cancelled_pull_gets_no_reply_and_consumes_nothing(reviewer, notice):
    reviewer.publish("q", 1)
    assert serve(reviewer, tool("pull"), notice) == []
    assert unread(reviewer) == 1


def test_a_pull_that_is_cancelled_while_its_reply_is_on_its_way_consumes_nothing(reviewer):
    reviewer.publish("q", "x" * MIB)
    server = reviewer.start("mcp", "--as", "reviewer")
    server.stdin.write(f"{tool('pull', max_bytes=2 * MIB)}\n".encode())
    server.stdin.flush()
    assert has_output(server)  # The pipe holds only the start of it.
    assert json.loads(send(server, cancel(1)))["id"] == 1
    assert json.loads(send(server, PING)) == PONG
    assert unread(reviewer) == 1


def test_a_cancellation_stops_only_the_earlier_request_that_it_names(reviewer):
    reviewer.publish("q", 1)
    [reply] = serve(reviewer, cancel(1), tool("pull"), cancel("1"), cancel(2))
    assert (text(reply), unread(reviewer)) == (batch("[q#1] 1"), 0)


def test_it_answers_while_its_input_is_open_and_sees_others_items(reviewer):
    server = reviewer.start("mcp", "--as", "reviewer")
    for number in (1, 2):
        reviewer.publish("q", number)
        server.stdin.write(f"{tool('pull')}\n".encode())
        server.stdin.flush()
        assert text(json.loads(server.stdout.readline())) == batch(f"[q#{number}] {number}")
    assert finish(server) == Result(0, "", "")
