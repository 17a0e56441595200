"""What a pull tells the inbox by happening: who is there, and that their model has run."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.delivery.expiry import retire_at
from tundish.errors import DatabaseError, DeadlineError
from tundish.hints import Row
from tundish.inbox.pull.request import Request
from tundish.store import leases, outcomes, pending, places, subscriptions
from tundish.store.engine import Engine

# An idle pull waits for no writer. The next can say that it was seen, and the worst that comes of
# a missed receipt is a repeat.
_SEEN_WAIT_SECONDS = 0.02
_CONFIRM_WAIT_SECONDS = 0.3


def do_chores(db: Engine, request: Request, chores: list[Row]) -> bool:
    """Returns whether that may have changed what is pending."""
    kinds = {kind for kind, _ in chores}
    joins, confirms = pending.JOIN in kinds, pending.CONFIRM in kinds
    patience = _CONFIRM_WAIT_SECONDS if confirms else _SEEN_WAIT_SECONDS
    try:
        with db.write(request.deadline, lock_wait=request.lock_wait if joins else patience):
            db.lock_subscriptions(list({name for _, name in chores if name}))
            for kind in sorted(kinds):
                _do(db, request, kind, [name for its_kind, name in chores if its_kind == kind])
            db.commit_at_once()
    except (DatabaseError, DeadlineError):
        if joins:
            raise
        return False
    if kinds != {pending.CONFIRM}:
        from tundish.inbox.sweep import sweep

        sweep(db, request.deadline)
    return joins or pending.REDATE in kinds


def confirm(db: Engine, session: str, deadline: Deadline | None) -> None:
    with db.read(deadline):
        names = outcomes.open_in(db, session)
    if names:
        with db.write(deadline, lock_wait=_CONFIRM_WAIT_SECONDS):
            db.lock_subscriptions(names)
            for name in names:
                outcomes.confirm(db, name, session)


def _do(db: Engine, request: Request, kind: str, names: list[str]) -> None:
    who = request.who
    if kind == pending.CONFIRM:
        for name in names:
            outcomes.confirm(db, name, request.reader.session)
    elif kind == pending.REDATE:
        for name in names:
            leases.redate(db, name)
    elif kind == pending.PLACE:
        places.record(db, who.name, who.host, who.repo, who.branch, db.now())
    elif kind == pending.REFRESH:
        for name, rules in subscriptions.held_by(db, who.name).items():
            if name in names:
                pending.refresh(db, name, who.name, retire_at(db.now(), rules.expire))
    else:
        from tundish.inbox.bindings import join_by_itself

        join_by_itself(db, names, who.name)
