from __future__ import annotations

from tundish.cli.handlers.rows import print_rows
from tundish.inbox.identity import identify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def status(call: Call) -> None:
    print_rows(call, [vars(line) for line in call.inbox.status(call["as"])])


def why(call: Call) -> None:
    who = None if call["as"] is None else identify(call["as"])
    fates = call.inbox.why(call["id"], who)
    print_rows(call, [fate.fields() for fate in fates], unlabelled=3)
    if not fates and who is None:
        call.warn(f"nobody reads the queue of item {call['id']}; see tundish subscriptions")
    elif not fates and who is not None:
        call.warn(f"nobody reads the queue of item {call['id']} as {who.name}; see tundish status")
