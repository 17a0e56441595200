from __future__ import annotations

from tundish.cli.call import Call
from tundish.cli.mcp.server import Server
from tundish.errors import UsageError
from tundish.inbox.subscribers import identify


def serve(call: Call) -> None:
    subscriber = call["as"]
    if subscriber is None:
        raise UsageError("mcp needs --as <subscriber>, or $TUNDISH_AS")
    # Only to refuse a bad name at once. Each call resolves @here anew, as the branch may change.
    identify(subscriber)
    Server({"as": subscriber, "db": call["db"], "config": call["config"]}).run()
