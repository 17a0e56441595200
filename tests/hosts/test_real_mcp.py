"""Real clients use the MCP server: the official one, and the hosts' own."""

import asyncio
import json

import pytest
from support.agents import Claude, Codex, Gemini
from support.user import PATIENCE

SERVER = ["tundish", "mcp", "--as", "reviewer"]


@pytest.fixture
def mcp():
    return pytest.importorskip("mcp", reason="the official MCP client is not installed")


def converse(mcp, user, conversation, server=SERVER):
    async def connected():
        parameters = mcp.StdioServerParameters(
            command=server[0], args=server[1:], env=user.env, cwd=user.work
        )
        async with mcp.Client(parameters) as client:
            await conversation(client)

    asyncio.run(asyncio.wait_for(connected(), PATIENCE))


async def text_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


def test_the_official_client_takes_an_item_through_publish_pull_and_ack(mcp, user):
    async def conversation(client):
        assert len((await client.list_tools()).tools) == 10
        await text_of(client, "subscribe", name="s", queue="q", consume="on-ack", share="one")
        assert await text_of(client, "publish", queue="q", payload={"job": "é"}) == "1\n"
        assert await text_of(client, "pull") == (
            "tundish: subscription=s subscriber=reviewer delivered=1 more=0 unacked=0 "
            'parked=0 errors=0 dropped=0 lease=600\n[q#1] {"job":"é"}\n'
        )
        assert await text_of(client, "ack", id=1) == "acked 1\n"

    converse(mcp, user, conversation)
    assert [ack["owner"] for ack in json.loads(user("show", 1))["acks"]] == ["reviewer"]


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
def test_a_host_pulls_and_acks_through_the_server(
    make_agent, reviewer, host, add, prefix, arguments
):
    agent = make_agent(host)
    agent.configure("mcp", "add", *add, *SERVER)
    reviewer.publish("q", "early-item")

    agent.run(
        lambda: (f"{prefix}pull", {}), lambda: (f"{prefix}ack", {"id": 1}), arguments=arguments
    )

    assert agent.model.sightings("early-item", "acked 1") == [[0, 0], [1, 0], [1, 1]]
