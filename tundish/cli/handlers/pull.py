from __future__ import annotations

from tundish.cli.call import Call
from tundish.deadline import NEVER
from tundish.errors import CommitUnknownError, UsageError
from tundish.inbox.pull.part import Pulls


def pull(call: Call) -> None:
    if call.is_on("due") == (call["name"] is not None):
        raise UsageError("pull takes either a subscription's name or --due")
    deadline = call.deadline()
    try:
        call.open(Pulls).pull(
            call["name"],
            call["as"],
            max_bytes=call["max_bytes"],
            json=call.is_on("json"),
            json_bytes=call.json_bytes,
            peek=call.is_on("peek"),
            wait=call["wait"],
            emit=lambda delivery: call.deliver(delivery.output, deadline),
            deadline=deadline,
            mask=True if call.is_tool or deadline.seconds != NEVER else None,
        )
    except CommitUnknownError as error:
        if deadline.seconds == NEVER:
            raise
        # gaff discards a failed handler's output, and the items may now count as delivered.
        call.warn(error)
