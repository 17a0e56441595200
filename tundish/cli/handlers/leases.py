from __future__ import annotations

from tundish.cli.handlers.rows import print_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def ack(call: Call) -> None:
    call.inbox.ack(call["id"][0], call["as"], call["subscription"])
    call.print(f"acked {call['id'][0]}")


def release(call: Call) -> None:
    call.inbox.release(call["id"], call["as"], call["subscription"])
    call.print(f"released {call['id']}")


def extend(call: Call) -> None:
    until = call.inbox.extend(call["id"], call["as"], call["subscription"], call["for"])
    call.print(f"extended {call['id']} until {until}")


def retry(call: Call) -> None:
    for item_id in call.inbox.retry(call["name"], call["id"]):
        call.print(f"retrying {item_id}")


def leases(call: Call) -> None:
    print_rows(call, call.inbox.leases(call["name"]))
