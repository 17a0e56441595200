"""What a pull tells the inbox by happening: who is there, and that their model has run."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.delivery.expiry import retire_at
from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.errors import DatabaseError, DeadlineError
from tundish.hints import Callable
from tundish.inbox.pull.request import Memory, Request
from tundish.store import chores, outcomes, places, sessions, subscriptions
from tundish.store.chores import Chores
from tundish.store.engine import Engine
from tundish.store.pending import Visit
from tundish.system import home

# How long each waits for a writer. What is left undone, a later pull does, and the worst that comes
# of a missed receipt is a repeat. The others must be done, or the pull fails.
_PATIENCE = {
    chores.REFRESH: 0.02,
    chores.REDATE: 0.02,
    chores.PLACE: 0.02,
    chores.STATE: 0.3,  # but not at a tool event
    chores.CONFIRM: 0.3,
    chores.GIVE_UP: 0.3,
    chores.LEASES: 0.3,
}
_CHANGE_THE_SURVEY = {chores.JOIN, chores.RETURN, chores.REDATE, chores.REOPEN, chores.GIVE_UP}
_RARE = {chores.JOIN, chores.RETURN, chores.REFRESH, chores.PLACE}


def do_chores(db: Engine, request: Request, due: Chores, memory: Memory) -> bool:
    """Returns whether that may have changed what is pending."""
    who, visit = request.who.name, request.visit or Visit("", "")
    memory.owes_greeting |= due.pop(chores.GREET, None) is not None
    missed = due.pop(chores.MISSED, None)
    if missed and visit.moment in (PROMPT, TOOL):
        memory.missed = missed[0]
    watched = _watch_leases(db, request, visit, memory) if chores.LEASES in due else []
    if not watched:
        due.pop(chores.LEASES, None)
    if not due:
        return False
    is_needed = not due.keys() <= _PATIENCE.keys()
    patience = {**_PATIENCE, chores.STATE: 0} if visit.moment == TOOL else _PATIENCE
    lock_wait = max(patience.get(kind, request.lock_wait) for kind in due)
    # An agent is known from its first hook on, even with nothing to join.
    creates = chores.STATE in due and visit.moment in (START, PROMPT)
    try:
        with db.write(request.deadline, creates, lock_wait):
            if names := {name for names in due.values() for name in names if name}:
                db.lock_subscriptions(list(names))
            for kind in sorted(due):
                for name in due[kind]:
                    _do(db, request, visit, kind, name)
            if seen := {*due.get(chores.REFRESH, ()), *due.get(chores.RETURN, ())}:
                for name, rules in subscriptions.held_by(db, who).items():
                    if name in seen:
                        subscriptions.refresh(db, name, who, retire_at(db.now(), rules.expire))
            if chores.JOIN in due:
                from tundish.inbox.bindings import join_by_itself

                join_by_itself(db, due[chores.JOIN], who)
            for change in watched:
                change()
            db.commit_at_once()
    except (DatabaseError, DeadlineError):
        if is_needed:
            raise
        return False
    if due.keys() & _RARE:
        from tundish.inbox.sweep import sweep

        sweep(db, request.deadline)
    return bool(due.keys() & _CHANGE_THE_SURVEY)


def confirm(db: Engine, session: str, deadline: Deadline | None) -> None:
    with db.read(deadline):
        names = outcomes.open_in(db, session)
    if names:
        with db.write(deadline, lock_wait=_PATIENCE[chores.CONFIRM]):
            db.lock_subscriptions(names)
            for name in names:
                outcomes.confirm(db, name, session)


def _do(db: Engine, request: Request, visit: Visit, kind: str, name: str) -> None:
    who = request.who
    if kind == chores.CONFIRM:
        outcomes.confirm(db, name, visit.session, who.name)
    elif kind == chores.REOPEN:
        spares_the_start = visit.moment == PROMPT and not visit.is_in_doubt
        outcomes.reopen(db, name, visit.session, spares_the_start)
    elif kind == chores.GIVE_UP:
        outcomes.give_up(db, name, who.name)
    elif kind == chores.STATE:
        sessions.set_state(db, visit.session, who.name, chores.STATES[visit.moment])
        if visit.folder:
            places.record_folder(db, who.name, visit.machine, visit.folder, visit.host or "")
    elif kind == chores.PLACE:
        places.record(db, who.name, who.host, who.repo, who.branch, db.now())
        if who.folder and not visit.host:  # A source looks there for the branch's remote.
            places.record_folder(db, who.name, home.machine(), who.folder, "")
    elif kind == chores.REDATE:
        from tundish.store import leases

        leases.redate(db, name)


def _watch_leases(
    db: Engine, request: Request, visit: Visit, memory: Memory
) -> list[Callable[[], None]]:
    """The changes that keep a busy agent's leases. Those that are lost are to be told."""
    from functools import partial

    from tundish.store import leases

    subscriber = request.who.name
    changes: list[Callable[[], None]] = []
    with db.read(request.deadline):
        rows = sorted(leases.watched(db, subscriber), key=lambda row: row[:3])
    for name, queue, item_id, holder, is_acked, left, seconds in rows:
        lease, is_at_work = (db, name, item_id, subscriber), holder == visit.session
        if is_acked:
            changes.append(partial(leases.set_holder, *lease, None))
        elif left is None or left <= 0:
            memory.lost.append((name, queue, item_id))
        elif is_at_work and visit.moment == TOOL and 2 * left <= seconds:
            changes.append(partial(leases.renew, *lease, seconds))
        elif is_at_work and visit.moment in (STOP, FAILED, END):
            changes.append(partial(leases.set_holder, *lease, ""))
    return changes
