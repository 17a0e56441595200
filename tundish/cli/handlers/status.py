from __future__ import annotations

from tundish.cli.call import Call
from tundish.cli.handlers.rows import print_rows


def status(call: Call) -> None:
    from tundish.inbox.status import Statuses

    print_rows(call, [vars(line) for line in call.open(Statuses).status(call["as"])])


def why(call: Call) -> None:
    from tundish.inbox.why import Fates

    fates = call.open(Fates).why(call["id"], call["as"])
    print_rows(call, [fate.fields() for fate in fates], unlabelled=3)
    if not fates:
        call.warn(_why_no_reader(call, call["id"]))


def _why_no_reader(call: Call, item_id: int) -> str:
    from tundish.inbox.api import Inbox
    from tundish.inbox.lookup import no_reader
    from tundish.inbox.names import find_subscriber

    inbox = call.open(Inbox)
    with inbox.pool.borrow() as db:
        who = None if call["as"] is None else find_subscriber(db, call["as"])
    item = inbox.show(item_id)
    queue = item.queue
    if item.to and who and who.name != item.to:
        return f"item {item_id} is addressed to {item.to}, so it is not there for {who.name}"
    if item.to:
        return no_reader(queue, item.to)
    automatic = [s.name for s in inbox.subscriptions() if s.rules.auto and s.rules.queue == queue]
    if automatic and (who is None or who.is_here):
        absent = f"{who.name} has not" if who else "no subscriber has"
        return (
            f"{absent} joined {' or '.join(automatic)}; "
            "a branch does at its next pull, unless it was unsubscribed"
        )
    if who is None:
        return f"nobody reads the queue of item {item_id}; see tundish subscriptions"
    return f"nobody reads the queue of item {item_id} as {who.name}; see tundish status"
