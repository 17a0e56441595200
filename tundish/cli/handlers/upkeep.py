from __future__ import annotations

from tundish.cli.call import Call
from tundish.inbox.database import Database
from tundish.inbox.purge import Purges
from tundish.store.databases import engine_for
from tundish.text import escape_controls


def purge(call: Call) -> None:
    count = call.open(Purges).purge(call["queue"], call["older_than"])
    call.print(f"purged {count} from {escape_controls(call['queue'])}")


def copy_to(call: Call) -> None:
    count = call.open(Database).copy_to(call["database"], call.warn)
    target = escape_controls(engine_for(call["database"]).name)
    call.print(f"copied {count} {'item' if count == 1 else 'items'} to {target}")
