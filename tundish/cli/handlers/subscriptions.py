from __future__ import annotations

from tundish.errors import UsageError
from tundish.system import stdio
from tundish.text import escape_controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def subscribe(call: Call) -> None:
    name, subscriber = call["name"], call["as"]
    rules = {flag.name: call[flag.name] for flag in call.command.flags if flag.name != "as"}
    done = call.inbox.subscribe(name, subscriber, **rules)
    lines = []
    if done.change == "created":
        lines.append(f"created {name}")
    elif done.change == "replaced":
        lines.append(f"replaced the rules of {name}")
    elif done.moved_from is not None:
        old_queue = escape_controls(done.moved_from)
        lines.append(f"moved {name} from {old_queue}; its positions, acks, and leases were reset")
    if done.newly_bound:
        lines.append(f"bound {subscriber} to {name}")
    call.print("\n".join([*lines, f"rules: {done.rules.to_json()}"]))


def unsubscribe(call: Call) -> None:
    call.inbox.unsubscribe(call["name"], call["as"])
    call.print(f"unbound {call['as']} from {call['name']}; its read position was removed")


def delete(call: Call) -> None:
    call.inbox.delete(call["name"], force=call.is_on("force"))
    call.print(f"deleted {call['name']}")


def check(call: Call) -> int:
    faults = call.inbox.check()
    for fault in faults:
        stdio.complain(fault)
    if faults:
        return UsageError.exit_code
    call.print("ok")
    return 0
