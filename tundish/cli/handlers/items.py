from __future__ import annotations

from tundish.inbox.api.reading import DEFAULT_LIST_LIMIT
from tundish.inbox.reading import check_listing
from tundish.text import escape_controls, jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def show(call: Call) -> None:
    call.print(jsontext.indented(jsontext.parse(call.inbox.show(call["id"]).to_json())))


def list_(call: Call) -> None:
    unacked, subscription = call.is_on("unacked"), call["subscription"]
    limit = DEFAULT_LIST_LIMIT if call["limit"] is None else call["limit"]
    if call["queue"] is None:
        check_listing(unacked, subscription, limit)
        for queue, count in call.inbox.queues().items():
            call.print(f"{escape_controls(queue)}\t{count}")
        return
    found = call.inbox.items(call["queue"], unacked=unacked, subscription=subscription, limit=limit)
    for item in found:
        call.print(item.to_json())
