"""Real clients use the MCP server: the official one, and the hosts' own."""

import asyncio
import contextlib
import json
import sqlite3

import pytest
from support.agents import Claude, Codex, Gemini
from support.hooks import batch
from support.user import PATIENCE, wait_until

SERVER = ["tundish", "mcp", "--as", "reviewer"]


@pytest.fixture
def mcp():
    return pytest.importorskip("mcp", reason="the official MCP client is not installed")


def converse(mcp, user, conversation, server=SERVER, mode="auto"):
    async def connected():
        parameters = mcp.StdioServerParameters(
            command=server[0], args=server[1:], env=user.env, cwd=user.work
        )
        async with mcp.Client(parameters, mode=mode) as client:
            await conversation(client)

    asyncio.run(asyncio.wait_for(connected(), PATIENCE))


async def text_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


@pytest.mark.parametrize(
    ("mode", "revision"),
    [
        ("legacy", "2024-11-05"),
        ("legacy", "2025-03-26"),
        ("legacy", "2025-11-25"),
        ("auto", "2026-07-28"),
        ("2026-07-28", "2026-07-28"),
    ],
)
def test_the_official_client_takes_an_item_through_publish_pull_and_ack(
    mcp, user, monkeypatch, mode, revision
):
    monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", revision)

    async def conversation(client):
        assert client.protocol_version == revision
        assert len((await client.list_tools()).tools) == 15
        await text_of(client, "subscribe", name="s", queue="q", consume="on-ack", share="one")
        assert await text_of(client, "publish", queue="q", payload={"job": "é"}) == "1\n"
        assert await text_of(client, "pull") == (
            "tundish: subscription=s subscriber=reviewer delivered=1 more=0 unacked=0 "
            'parked=0 errors=0 dropped=0 lease=600\n[q#1] {"job":"é"}\n'
        )
        assert await text_of(client, "ack", id=1) == "acked 1\n"

    converse(mcp, user, conversation, mode=mode)
    assert [ack["owner"] for ack in json.loads(user("show", 1))["acks"]] == ["reviewer"]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_a_pull_that_the_official_client_gives_up_on_consumes_nothing(mcp, reviewer, mode):
    async def conversation(client):
        with contextlib.closing(sqlite3.connect(reviewer.database)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            with pytest.raises(mcp.MCPError):
                await client.call_tool("pull", {}, read_timeout_seconds=0.5)
            await asyncio.to_thread(wait_until, lambda: "cancelled" in sent.read_text())
        assert await text_of(client, "pull") == batch("[q#1] 1")

    reviewer.publish("q", 1)
    # tee writes to the server before it writes to the file.
    sent = reviewer.work / "sent"
    sent.touch()
    converse(mcp, reviewer, conversation, ["sh", "-c", 'tee sent | "$@"', "sh", *SERVER], mode)


def test_malformed_requests_leave_the_server_running_for_the_official_client(mcp, user):
    async def conversation(client):
        with pytest.raises(mcp.MCPError) as refusal:
            await client.call_tool("purge", {"queue": "q"})
        assert refusal.value.code == -32602
        with pytest.raises(mcp.MCPError) as refusal:
            await client.list_prompts()
        assert refusal.value.code == -32601
        assert (await client.call_tool("ack", {"id": ["one"]})).is_error
        assert await text_of(client, "publish", queue="q", payload=None) == "1\n"

    # The client cannot write a broken line itself, so some go ahead of its own.
    noisy = ["sh", "-c", """(printf '{"id":\\n[]\\n\\377\\n'; cat) | "$@" """, "sh", *SERVER]
    converse(mcp, user, conversation, noisy)


@pytest.mark.parametrize(
    ("host", "add", "prefix", "arguments"),
    [
        (Claude, ["tundish", "--"], "mcp__tundish__", ["--allowedTools", "mcp__tundish"]),
        (Codex, ["tundish", "--"], "mcp__tundish.", []),
        (Gemini, ["--trust", "tundish"], "mcp_tundish_", []),
    ],
)
def test_a_host_pulls_acks_and_publishes_through_the_server(
    make_agent, reviewer, host, add, prefix, arguments
):
    agent = make_agent(host)
    agent.configure("mcp", "add", *add, *SERVER)
    reviewer.publish("q", "early-item")

    agent.run(
        lambda: (f"{prefix}pull", {}),
        lambda: (f"{prefix}ack", {"id": 1, "result": {"ok": [1]}}),
        lambda: (f"{prefix}publish", {"queue": "out", "payload": {"list": [1, None]}}),
        arguments=arguments,
    )

    assert agent.model.sightings("early-item", "acked 1")[:3] == [[0, 0], [1, 0], [1, 1]]
    assert reviewer.json_lines("list", "q")[0]["acks"][0]["result"] == {"ok": [1]}
    assert reviewer.json_lines("list", "out")[0]["payload"] == {"list": [1, None]}
