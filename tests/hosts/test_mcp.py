"""`mcp` on the wire: JSON-RPC, one message a line."""

import json

import pytest
from support.hooks import batch, unread
from support.user import Result, finish

PING = '{"jsonrpc":"2.0","id":"last","method":"ping"}'
PONG = {"jsonrpc": "2.0", "id": "last", "result": {}}


def request(method, params=None, id=1):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}})


def tool(name, /, **arguments):
    return request("tools/call", {"name": name, "arguments": arguments})


def serve(user, *lines, **options):
    """The replies to these lines, from a server that must still answer afterwards."""
    stdin = "\n".join([*lines, PING]).encode(errors="surrogateescape")
    *replies, last = user.json_lines("mcp", "--as", "reviewer", stdin=stdin, **options)
    assert last == PONG
    return replies


def text(reply, is_error=False):
    assert reply["result"]["isError"] is is_error, reply
    [content] = reply["result"]["content"]
    return content["text"]


@pytest.fixture
def tools(user):
    [reply] = serve(user, request("tools/list"))
    return {tool["name"]: tool for tool in reply["result"]["tools"]}


@pytest.mark.parametrize(
    ("asked", "answered"),
    [("2025-06-18", "2025-06-18"), ("2025-11-25", "2025-11-25"), ("1999-01-01", "2025-11-25")],
)
def test_the_handshake_echoes_a_version_that_it_speaks(user, asked, answered):
    [reply] = serve(user, request("initialize", {"protocolVersion": asked}))
    result = reply["result"]
    assert (result["protocolVersion"], result["capabilities"]) == (answered, {"tools": {}})


def test_the_schemas_are_the_commands_less_what_a_tool_cannot_use(tools):
    schemas = {name: tool["inputSchema"] for name, tool in tools.items()}
    assert {n: (" ".join(s["properties"]), s["required"]) for n, s in schemas.items()} == {
        "publish": ("queue payload key text jq key_from dedupe", ["queue", "payload"]),
        "subscribe": (
            "name queue filter select limit consume share every template lease max_attempts "
            "start max_held",
            ["name"],
        ),
        "unsubscribe": ("name", ["name"]),
        "pull": ("name due max_bytes peek json", []),
        "ack": ("id subscription", ["id"]),
        "release": ("id subscription", ["id"]),
        "extend": ("id subscription for", ["id"]),
        "show": ("id", ["id"]),
        "list": ("queue unacked subscription limit", []),
        "status": ("json", []),
    }
    assert schemas["subscribe"]["properties"]["share"]["enum"] == ["all", "one"]
    types = [kind["type"] for kind in schemas["list"]["properties"].values()]
    assert types == ["string", "boolean", "string", "integer"]


def test_every_tool_has_true_hints(tools):
    def those_with(hint):
        return [name for name, tool in tools.items() if tool["annotations"][hint]]

    assert those_with("readOnlyHint") == ["show", "list", "status"]
    assert those_with("destructiveHint") == ["subscribe", "unsubscribe"]
    assert those_with("openWorldHint") == []


def test_each_tool_says_what_its_command_says(make_user):
    steps = [
        (
            "subscribe s --as reviewer --queue q --share one --consume on-ack --lease 90",
            tool("subscribe", name="s", queue="q", share="one", consume="on-ack", lease=90),
        ),
        ("publish q [1.5] --key k", tool("publish", queue="q", payload=[1.5], key="k")),
        ("publish q --text words", tool("publish", queue="q", payload="words", text=True)),
        ("pull s --as reviewer --peek --json", tool("pull", name="s", peek=True, json=True)),
        ("pull --due --as reviewer", tool("pull")),
        ("pull --due --as reviewer", tool("pull", name=None)),
        ("extend 1 --as reviewer --for 1h", tool("extend", id=1, **{"for": "1h"})),
        ("release 2 --as reviewer", tool("release", id=2)),
        ("ack 1 --as reviewer", tool("ack", id=1)),
        ("show 1", tool("show", id=1)),
        ("list q --limit=-1", tool("list", queue="q", limit=-1)),
        ("status", tool("status")),
        ("unsubscribe s --as reviewer", tool("unsubscribe", name="s")),
    ]
    by_command, by_tool = make_user(), make_user()
    for user in (by_command, by_tool):
        user.set_time(1000)
    replies = serve(by_tool, *(call for _, call in steps))
    assert [text(reply) for reply in replies] == [by_command(*c.split()) for c, _ in steps]


def test_a_pull_with_no_name_is_a_due_pull(reviewer):
    reviewer("subscribe", "s", "--as", "reviewer", "--queue", "q", "--every", "1h", "--limit", 1)
    reviewer.publish("q", 1, 2)
    _, not_due, named = serve(reviewer, tool("pull"), tool("pull"), tool("pull", name="s"))
    assert (text(not_due), text(named)) == ("", batch("[q#2] 2"))


def test_payloads_and_request_ids_keep_their_types_and_digits(reviewer):
    payloads = [2**70, "1", None, {"a": [True]}]
    serve(reviewer, *(tool("publish", queue="q", payload=payload) for payload in payloads))
    assert [item["payload"] for item in reviewer.json_lines("list", "q")] == payloads
    ids = [0, "0", "", 2**70]
    assert [r["id"] for r in serve(reviewer, *(request("ping", id=id) for id in ids))] == ids


def test_what_is_not_a_request_gets_no_answer_and_does_nothing(reviewer):
    reviewer.publish("q", 1)
    lines = [
        '{"jsonrpc":"2.0","method":"notifications/initialized"}',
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
        (request("server/discover"), 1, -32601),
        (request("tools/call", [1]), 1, -32602),
        (request("tools/call", {"name": ["pull"]}), 1, -32602),
        (request("tools/call", {"name": "pull", "arguments": 1}), 1, -32602),
        (tool("purge", queue="q"), 1, -32602),
    ],
)
def test_a_malformed_request_gets_its_code(user, line, id, code):
    [reply] = serve(user, line)
    assert (reply["id"], reply["error"]["code"]) == (id, code)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (tool("publish", queue="q"), "publish needs the argument payload"),
        (tool("publish", queue="q", payload=1, text=True), "the payload must be a string"),
        (tool("publish", queue="q", payload=1, each=True), 'unknown argument "each"'),
        (tool("pull", **{"as": "builder"}), 'unknown argument "as"'),
        (tool("pull", db="other.db"), 'unknown argument "db"'),
        (tool("pull", config="other.yml"), 'unknown argument "config"'),
        (tool("pull", wait="1h"), 'unknown argument "wait"'),
        (tool("pull", peek="yes"), "peek must be of type boolean"),
        (tool("pull", name="nope"), "no subscription named nope"),
        (tool("ack", id=True), "id must be of type integer"),
        (tool("show", id=9), "9"),
        (tool("subscribe", name="s", queue="q", share="some"), "some"),
        (tool("subscribe", name="s", queue="q", filter=")"), "filter"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_failed_call_is_a_result_that_says_why(reviewer, call, cause):
    [reply] = serve(reviewer, call)
    assert cause in text(reply, is_error=True)


def test_a_pull_whose_reply_cannot_be_written_consumes_nothing(reviewer):
    reviewer.publish("q", 1)
    with open("/dev/full", "wb") as full:
        message = reviewer.fails(1, "mcp", "--as", "reviewer", stdin=tool("pull"), stdout=full)
    assert message.endswith("nothing was consumed")
    assert unread(reviewer) == 1


def test_it_answers_while_its_input_is_open_and_sees_others_items(reviewer):
    server = reviewer.start("mcp", "--as", "reviewer")
    for number in (1, 2):
        reviewer.publish("q", number)
        server.stdin.write(f"{tool('pull')}\n".encode())
        server.stdin.flush()
        assert text(json.loads(server.stdout.readline())) == batch(f"[q#{number}] {number}")
    assert finish(server) == Result(0, "", "")


def test_it_finds_its_subscriber_as_the_hook_does(user):
    serve(user, tool("subscribe", name="s", queue="q"), env={"TUNDISH_AS": "builder"})
    assert [row["subscriber"] for row in user.json_lines("status", "--json")] == ["builder"]
    assert user.fails(2, "mcp") == "mcp needs --as <subscriber>, or $TUNDISH_AS"
