from __future__ import annotations

from tundish.cli.call import Call
from tundish.cli.handlers.rows import print_rows
from tundish.errors import ConflictError, OutputError
from tundish.inbox.leases import Leases


def ack(call: Call) -> int:
    ids = call["id"]
    conflicts = call.open(Leases).ack_many(
        ids, call["as"], call["subscription"], result_json=call["result"]
    )
    try:
        call.print("\n".join(str(conflicts.get(each, f"acked {each}")) for each in ids))
    except OutputError:
        if not conflicts:
            raise
        for conflict in conflicts.values():  # The exit code must still say that one was lost.
            call.warn(str(conflict))
    return ConflictError.exit_code if conflicts else 0


def release(call: Call) -> None:
    call.open(Leases).release(call["id"], call["as"], call["subscription"], reason=call["reason"])
    call.print(f"released {call['id']}")


def extend(call: Call) -> None:
    until = call.open(Leases).extend(call["id"], call["as"], call["subscription"], call["for"])
    call.print(f"extended {call['id']} until {until}")


def retry(call: Call) -> None:
    for item_id in call.open(Leases).retry(call["name"], call["id"]):
        call.print(f"retrying {item_id}")


def leases(call: Call) -> None:
    rows = [vars(lease).items() for lease in call.open(Leases).leases(call["name"])]
    print_rows(call, [{name: value for name, value in row if value is not None} for row in rows])
