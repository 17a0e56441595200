from __future__ import annotations

from tundish.cli.call import Call
from tundish.cli.handlers.rows import print_rows
from tundish.inbox.status import Statuses
from tundish.inbox.subscribers import Subscriber, identify
from tundish.inbox.why import Fates


def status(call: Call) -> None:
    print_rows(call, [vars(line) for line in call.open(Statuses).status(call["as"])])


def why(call: Call) -> None:
    who = None if call["as"] is None else identify(call["as"])
    fates = call.open(Fates).why(call["id"], who)
    print_rows(call, [fate.fields() for fate in fates], unlabelled=3)
    if not fates:
        call.warn(_why_no_reader(call, call["id"], who))


def _why_no_reader(call: Call, item_id: int, who: Subscriber | None) -> str:
    from tundish.inbox.api import Inbox

    inbox = call.open(Inbox)
    queue = inbox.show(item_id).queue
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
