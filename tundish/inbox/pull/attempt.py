"""One attempt at a pull. Most end here, with one read that finds nothing to do."""

from __future__ import annotations

from tundish.errors import NotFoundError
from tundish.hints import Record
from tundish.inbox.pull.request import Emit, Memory, Request
from tundish.records import Delivery
from tundish.store import chores
from tundish.store.chores import Chores
from tundish.store.engine import Engine
from tundish.store.pending import Pending, Visit, survey


class Attempt(Record):
    """What one came to."""

    delivery: Delivery
    held: list[Pending]
    has_advanced: bool  # It got somewhere, but not to the end.


def attempt(db: Engine, request: Request, emit: Emit | None, memory: Memory) -> Attempt:
    conflicts = 0
    while True:
        held = look(db, request, memory)
        seen = [pending for pending in held if request.has_work(pending)]
        if not seen and not memory.notes:
            return Attempt(Delivery(b"", [], request.is_json), held, False)
        from tundish.inbox.pull.commit import deliver

        if done := deliver(db, request, seen, emit, memory, conflicts):
            return Attempt(done[0], held, done[1])
        conflicts += 1


def look(db: Engine, request: Request, memory: Memory) -> list[Pending]:
    """The subscriptions that the pull reads, in its order, once its chores are done."""
    # An event happens once, however many attempts its pull takes.
    visit, memory.has_looked = None if memory.has_looked else request.visit, True
    held, due = _glance(db, request, visit)
    if due and not request.peek:
        from tundish.inbox.pull.chores import do_chores

        if do_chores(db, request, due, memory):
            held, _ = _glance(db, request, None)
    return held or _fail_to_hold(db, request)


def is_idle(db: Engine, request: Request) -> bool:
    held, due = _glance(db, request, None)
    # One that holds nothing, and has nothing to join, gets its error whatever else is due.
    return chores.JOIN not in due and not (
        any(map(request.has_work, held or _fail_to_hold(db, request))) or due
    )


def _glance(db: Engine, request: Request, visit: Visit | None) -> tuple[list[Pending], Chores]:
    who = request.who
    with db.read(request.deadline):
        held = survey(db, request.reader, request.name, who.is_here if request.peek else None)
        due = chores.find(db, who.name, who.is_here, who.folder, visit)
    return held(), due()


def _fail_to_hold(db: Engine, request: Request) -> list[Pending]:
    name, subscriber = request.name, request.who.name
    if name is None:
        raise NotFoundError(
            f"{subscriber} holds no subscription, so nothing can be due: "
            f"tundish subscribe <name> --as {subscriber}"
        )
    from tundish.inbox.lookup import bound_rules

    with db.read(request.deadline):
        bound_rules(db, name, subscriber)
    raise NotFoundError(f"{subscriber} was not bound to {name}; try again")
