from __future__ import annotations

from tundish.cli.handlers.rows import print_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def status(call: Call) -> None:
    print_rows(call, call.inbox.status())
