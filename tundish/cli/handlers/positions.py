from __future__ import annotations

from tundish.cli.call import Call
from tundish.inbox.positions import Positions
from tundish.inbox.subscribers import identify


def seek(call: Call) -> None:
    who = identify(call["as"])
    is_beyond = call.open(Positions).seek(call["name"], call["id"], who)
    call.print(f"{who.name} will read {call['name']} from {'the end' if is_beyond else call['id']}")
    if is_beyond:
        call.warn(f"{call['id']} is beyond the end of the queue, so the next new item comes first")
