"""The lines that tundish itself adds behind a hook's items, and their record."""

from __future__ import annotations

from tundish.config.values import LEAST_MAX_BYTES
from tundish.delivery.moments import START
from tundish.delivery.offer import DELIVERED, OWED
from tundish.inbox.pull.plan import Plan
from tundish.inbox.pull.request import Memory, Request
from tundish.store import leases, outcomes, sessions
from tundish.store.engine import Engine
from tundish.store.pending import ANY_EVENT, Visit
from tundish.text import escape_controls, shorten

_LONGEST_QUEUE = 40
_MOST_TAGS = 12
_OWED = "tundish: you may have missed these items; read each with: "


def room_for(request: Request, memory: Memory) -> int:
    """What the items must leave of the budget. In a small one, notes wait for a quiet event."""
    size = len(_missed(request, memory, set()) + _lost(memory.lost[:_MOST_TAGS]))
    return size if (request.max_bytes or 0) - size >= LEAST_MAX_BYTES else 0


def locks(request: Request, memory: Memory) -> list[str]:
    """No subscription has a name such as the one that guards the subscriber's sessions."""
    is_a_hook = request.visit and request.visit.host
    return [f"@{request.who.name}", *{name for name, _, _ in memory.lost}] if is_a_hook else []


def record(db: Engine, request: Request, visit: Visit, memory: Memory, plan: Plan) -> bytes:
    """Returns the lines, which fit in what the turns have left."""
    subscriber, text = request.who.name, b""
    given = {item_id for _, turn in plan for item_id in turn.batch.ids}
    room = (request.max_bytes or 0) - sum(len(turn.output) for _, turn in plan)
    if request.reader.is_urgent and not given:
        return b""
    if memory.missed and len(line := _missed(request, memory, given)) <= room:
        sessions.forget_missed(db, visit.session, memory.missed)
        text += line
    lost = [lease for lease in memory.lost if lease[2] not in given][:_MOST_TAGS]
    while lost and len(text + _lost(lost)) > room:
        lost.pop()
    for name, _, item_id in lost:
        leases.set_holder(db, name, item_id, subscriber, None)
    text += _lost(lost)
    if visit.host and given:
        _tell_others(db, subscriber, visit.session, plan)
    if memory.owes_greeting and given:
        sessions.put(db, visit.session, {"needs_greeting": 0})
    return text + _owed(db, subscriber, visit, plan, room - len(text))


def _tell_others(db: Engine, subscriber: str, session: str, plan: Plan) -> None:
    tags = [
        f"{_tag(pending.rules.queue, outcome.item_id)}\n"
        for pending, turn in plan
        for outcome in turn.outcomes
        if pending.rules.share == "all" and outcome.verdict == DELIVERED
    ]
    if tags:
        sessions.tell_others(db, session, subscriber, "".join(tags[: _MOST_TAGS + 1]))


def _missed(request: Request, memory: Memory, given: set[int]) -> bytes:
    tags = dict.fromkeys(memory.missed.splitlines())
    new = [tag for tag in tags if int(tag[:-1].rpartition("#")[2]) not in given]
    shown = [tag for n, tag in enumerate(new[:_MOST_TAGS]) if len("".join(new[:n]).encode()) < 100]
    if not shown:
        return b""
    is_all = shown == new and len(memory.missed) < sessions.MOST_MISSED
    who = "@here" if request.who.is_here else request.who.name
    return (
        f"tundish: another session was given {' '.join(shown)}{'' if is_all else ' and more'}, and "
        f"may be at work on that; to read it: tundish recall --as {who}\n"
    ).encode()


def _lost(lost: list[tuple[str, str, int]]) -> bytes:
    tags = " ".join(_tag(queue, item_id) for _, queue, item_id in lost)
    line = f"tundish: your lease on {tags} has run out, so another agent may do that work\n"
    return line.encode() if lost else b""


def _owed(db: Engine, subscriber: str, visit: Visit, plan: Plan, room: int) -> bytes:
    """Only their ids, since an item's own text may be what fails the turn."""
    owed = {p.name: [o.item_id for o in turn.outcomes if o.verdict == OWED] for p, turn in plan}
    named, line = set(), ""
    for item_id in sorted({item_id for ids in owed.values() for item_id in ids}):
        longer = f"{line}; tundish show {item_id}" if line else f"{_OWED}tundish show {item_id}"
        if len(longer) >= room:
            break
        line = longer
        named.add(item_id)
    for name, ids in owed.items():
        for these, session in (({*ids} & named, visit.session), ({*ids} - named, ANY_EVENT)):
            if these:
                outcomes.note_owed(db, name, subscriber, these, session, visit.moment == START)
    return f"{line}\n".encode() if line else b""


def _tag(queue: str, item_id: int) -> str:
    return f"[{shorten(escape_controls(queue), _LONGEST_QUEUE)}#{item_id}]"
