from __future__ import annotations

from tundish.cli.mcp import server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def serve(call: Call) -> None:
    server.serve(call)
