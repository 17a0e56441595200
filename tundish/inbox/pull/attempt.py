"""One attempt at a pull. Most end here, with one read that finds nothing to do."""

from __future__ import annotations

from tundish.errors import NotFoundError
from tundish.hints import Record, Row
from tundish.inbox.pull.request import Emit, Request, Verdicts
from tundish.records import Delivery
from tundish.store import pending as queries
from tundish.store.engine import Engine
from tundish.store.pending import Pending


class Attempt(Record):
    """What one came to."""

    delivery: Delivery
    held: list[Pending]
    has_advanced: bool  # It got somewhere, but not to the end.


def attempt(db: Engine, request: Request, emit: Emit | None, verdicts: Verdicts) -> Attempt:
    conflicts = 0
    while True:
        held = look(db, request)
        seen = [pending for pending in held if request.has_work(pending)]
        if not seen:
            return Attempt(Delivery(b"", [], request.is_json), held, False)
        from tundish.inbox.pull.commit import deliver

        if done := deliver(db, request, seen, emit, verdicts, conflicts):
            return Attempt(done[0], held, done[1])
        conflicts += 1


def look(db: Engine, request: Request) -> list[Pending]:
    """The subscriptions that the pull reads, in its order, once its chores are done."""
    held, chores = _glance(db, request)
    if chores and not request.peek:
        from tundish.inbox.pull.chores import do_chores

        if do_chores(db, request, chores):
            held, _ = _glance(db, request)
    return held or _fail_to_hold(db, request)


def is_idle(db: Engine, request: Request) -> bool:
    held, chores = _glance(db, request)
    if any(kind == queries.JOIN for kind, _ in chores):
        return False
    # One that holds nothing, and has nothing to join, gets its error whatever else is due.
    return not (any(map(request.has_work, held or _fail_to_hold(db, request))) or chores)


def _glance(db: Engine, request: Request) -> tuple[list[Pending], list[Row]]:
    with db.read(request.deadline):
        held = queries.survey(db, request.reader, request.name, as_if_joined=request.peek)
        chores = queries.chores(db, request.reader)
    return held(), chores()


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
