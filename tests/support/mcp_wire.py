"""Playing an MCP client, line by line."""

import json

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
    return reply["result"]["content"][0]["text"]
