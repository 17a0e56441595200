"""The MCP tools: their schemas, their arguments and what they return."""

import json
import subprocess

import pytest
from support.hazards import send
from support.hooks import batch
from support.mcp_wire import request, serve, text, tool


@pytest.fixture
def tools(user):
    [reply] = serve(user, request("tools/list"))
    return {tool["name"]: tool for tool in reply["result"]["tools"]}


def test_the_schemas_are_the_commands_less_what_a_tool_cannot_use(tools):
    schemas = {name: tool["inputSchema"] for name, tool in tools.items()}
    assert {n: (" ".join(s["properties"]), s["required"]) for n, s in schemas.items()} == {
        "publish": (
            "queue payload key text jq key_from to to_from after no_wake dedupe if_changed "
            "expect_every",
            ["queue", "payload"],
        ),
        "subscribe": (
            "name queue filter select limit consume share every template lease max_attempts "
            "start max_held priority brief auto expire overhear",
            ["name"],
        ),
        "agents": ("agent all json", []),
        "send": ("agent text all key after no_wake", ["text"]),
        "reply": ("id text", ["id", "text"]),
        "unsubscribe": ("name all", []),
        "pull": ("name due max_bytes peek json", []),
        "ack": ("id subscription result", ["id"]),
        "release": ("id subscription reason", ["id"]),
        "extend": ("id subscription for", ["id"]),
        "show": ("id jq", ["id"]),
        "list": ("queue unacked subscription limit key filter template brief", []),
        "recall": ("name limit unacked max_bytes", []),
        "why": ("id json", ["id"]),
        "status": ("json", []),
    }
    assert schemas["subscribe"]["properties"]["share"]["enum"] == ["all", "one"]
    types = [kind["type"] for kind in schemas["list"]["properties"].values()]
    assert types[:4] == ["string", "boolean", "string", "integer"]


def test_every_argument_has_a_type_and_no_description_names_a_flag(tools):
    for described in tools.values():
        for schema in described["inputSchema"]["properties"].values():
            assert all("type" in choice for choice in schema.get("anyOf", [schema]))
    assert "--" not in json.dumps(tools)


def test_every_tool_has_true_hints(tools):
    def those_with(hint):
        return [name for name, tool in tools.items() if tool["annotations"][hint]]

    assert set(those_with("readOnlyHint")) == {"agents", "recall", "show", "list", "status", "why"}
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
        ("recall --as reviewer --unacked", tool("recall", unacked=True)),
        ("ack 1 --as reviewer", tool("ack", id=1)),
        ("ack 1 2 --as reviewer --result [7]", tool("ack", id=[1, 2], result=[7])),
        ("why 2", tool("why", id=2)),
        ("show 2", tool("show", id=2)),
        ("list", tool("list")),
        (
            "list q --as reviewer --template $subscriber",
            tool("list", queue="q", template="$subscriber"),
        ),
        ("show 1", tool("show", id=1)),
        ("list q --limit=-1", tool("list", queue="q", limit=-1)),
        ("status", tool("status")),
        ("unsubscribe s --as reviewer", tool("unsubscribe", name="s")),
        ("subscribe s --as reviewer", tool("subscribe", name="s")),
        ("unsubscribe --all --as reviewer", tool("unsubscribe", all=True)),
    ]
    by_command, by_tool = make_user(), make_user()
    for user in (by_command, by_tool):
        user.set_time(1000)
        user.subscribe(name="other", to="builder")
    replies = serve(by_tool, *(call for _, call in steps))
    assert [text(reply) for reply in replies] == [by_command(*c.split()) for c, _ in steps]


def test_a_pull_with_no_name_is_a_due_pull(reviewer):
    reviewer("subscribe", "s", "--as", "reviewer", "--queue", "q", "--every", "1h", "--limit", 1)
    reviewer.publish("q", 1, 2)
    _, not_due, named = serve(reviewer, tool("pull"), tool("pull"), tool("pull", name="s"))
    assert (text(not_due), text(named)) == ("", batch("[q#2] 2"))


def test_payloads_keep_their_types_and_digits(reviewer):
    payloads = [2**70, "1", "", "-", None, {"a": [True]}]
    serve(reviewer, *(tool("publish", queue="q", payload=payload) for payload in payloads))
    assert [item["payload"] for item in reviewer.json_lines("list", "q")] == payloads


def test_a_dash_as_text_is_a_dash(user):
    [reply] = serve(user, tool("publish", queue="q", payload="-", text=True))
    assert reply["result"]["content"] == [{"type": "text", "text": "1\n"}]
    assert user.json_lines("list", "q")[0]["payload"] == "-"


def test_an_optional_argument_that_is_empty_is_absent(reviewer, tools):
    def filled(name, /, **given):
        return tool(name, **dict.fromkeys(tools[name]["inputSchema"]["properties"], "") | given)

    published, bound, pulled, acked = serve(
        reviewer,
        filled("publish", queue="q", payload=7),
        filled("subscribe", name="s", brief=False),
        filled("pull"),
        filled("ack", id=1),
    )
    assert [text(r) for r in (published, pulled, acked)] == ["1\n", batch("[q#1] 7"), "acked 1\n"]
    assert text(bound).startswith("rules: ")
    [item] = reviewer.json_lines("list", "q")
    assert (item["key"], "result" in item["acks"][0]) == (None, False)


def test_json_pulls_are_bounded_and_lose_nothing(reviewer):
    ids = reviewer.publish("q", "x" * 9000, *["y" * 1000] * 10)
    outputs = [text(reply) for reply in serve(reviewer, *[tool("pull", json=True)] * 3)]
    batches = [json.loads(output) for output in outputs]
    assert [len(output) <= 8000 for output in outputs] == [False, True, True]
    assert [(b["delivered"], b["more"]) for b in batches] == [(1, True), (7, True), (3, False)]
    assert [item["id"] for b in batches for item in b["items"]] == ids


def test_a_list_with_no_limit_gives_the_newest_that_fit_and_says_how_to_get_the_rest(user):
    user.publish("q", *["é" * 1500] * 20)
    user.publish("large", 1, "x" * 40_000)
    lines = user("list", "q").splitlines()
    cut, whole, large = map(
        text,
        serve(
            user,
            tool("list", queue="q"),
            tool("list", queue="q", limit=20),
            tool("list", queue="large"),
        ),
    )
    note = "tundish: the 10 before these did not fit in 32,000 bytes; give limit=20 to get them too"
    assert (cut.splitlines(), whole.splitlines()) == ([*lines[10:], note], lines)
    assert large.splitlines()[0] == user("list", "large", "--limit=1").rstrip()


def test_what_a_command_says_on_stderr_follows_its_output(user):
    user.publish("q", 1, 2)
    [reply] = serve(user, tool("list", queue="q", filter=".payload > 1", template=".payload"))
    texts = [content["text"] for content in reply["result"]["content"]]
    assert texts == ["2\n", "tundish: 1 of 2 items matched\n"]


def test_an_ack_that_meets_anothers_fails_and_says_which(reviewer):
    reviewer.set_time(1000)
    reviewer.subscribe(name="s", to="builder", queue=None)
    reviewer.publish("q", 1, 2)
    reviewer("ack", 2, "--as", "builder")
    [reply] = serve(reviewer, tool("ack", id=[1, 2]))
    assert text(reply, is_error=True) == "acked 1\nalready acked by builder at 1000\n"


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
        (tool("ack", id=[]), "ack needs the argument id"),
        (tool("ack", id=[[1]]), "id must be of type integer"),
        (tool("subscribe", name="s", queue="q", select="latest"), "`select` latest needs `limit`"),
        (tool("pull", max_bytes=1), "`max_bytes` must be at least 400"),
        (tool("list", limit="--limit"), '`limit` must be a whole number, not "--limit"'),
        (tool("show", id=9), "9"),
        (tool("subscribe", name="s", queue="q", share="some"), "some"),
        (tool("subscribe", name="s", queue="q", filter=")"), "filter"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_failed_call_is_a_result_that_says_why(reviewer, call, cause):
    [reply] = serve(reviewer, call)
    assert cause in text(reply, is_error=True)


def test_it_finds_its_subscriber_as_the_hook_does(user):
    serve(user, tool("subscribe", name="s", queue="q"), env={"TUNDISH_AS": "builder"})
    assert [row["subscriber"] for row in user.json_lines("status", "--json")] == ["builder"]
    assert user.fails(2, "mcp") == "mcp needs --as <subscriber>, or $TUNDISH_AS"


def test_here_is_the_branch_that_its_folder_has_at_each_call(user):
    def git(*words):
        subprocess.run(["git", *words], cwd=user.work, env=user.env, check=True)

    git("init", "--quiet", "--initial-branch=first")
    user("subscribe", "s", "--queue", "q", "--auto", "--filter", ".payload == $branch")
    user.publish("q", "first", "second")
    server = user.start("mcp", "--as", "@here")
    assert text(json.loads(send(server, tool("pull")))).splitlines()[1:] == ['[q#1] "first"']
    git("switch", "--quiet", "--create", "second")
    assert text(json.loads(send(server, tool("pull")))).splitlines()[1:] == ['[q#2] "second"']
