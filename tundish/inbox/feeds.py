"""A source's side of the inbox: whom it serves, what it knew, its news, and its polls."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from tundish.config import values
from tundish.hints import Row
from tundish.inbox import bindings
from tundish.inbox.part import Part
from tundish.inbox.publish import append
from tundish.inbox.subscribers import Subscriber
from tundish.intake.objects import serialize
from tundish.rules import Rules
from tundish.store import dedupe, health, places, sessions, sources, status, subscriptions
from tundish.store.items import Envelope
from tundish.system import home
from tundish.text import escape_controls

# Request ids, ports and times, which differ between two reports of one cause.
_PARTICULARS = re.compile(r"\b(?=[A-Fa-f]*\d)[0-9A-Fa-f]{4,}\b|\b\d\d:\d\d(:\d\d)?\b")


class Place(NamedTuple):
    """Where a branch's agent has run. One that was only addressed has no folder."""

    who: Subscriber  # with its folder
    machine: str | None
    remote: str | None  # what a source has noted of it
    age: int  # seconds since it was seen there
    is_gone: bool  # as `agents` says
    is_retired: bool  # It has no active subscription on the queue.


class Update(NamedTuple):
    subject: str
    reader: Subscriber | None  # With none, it is only something to remember.
    revision: int  # of the state that the poll began from
    state: str
    items: Sequence[tuple[str, object, bool]] = ()  # each key and payload, and whether it wakes
    standing: Mapping[str, str] = {}  # by key, the first lines of facts that call for work


class Problem(NamedTuple):
    message: str
    subscriber: str = ""  # or else it concerns all of this machine's agents
    weight: int = sources.FAULT

    @property
    def is_fault(self) -> bool:
        return self.weight == sources.FAULT

    @property
    def cause(self) -> str:
        return _PARTICULARS.sub("", self.message)[:500]


class Feed:
    def __init__(self, inbox: Part, queue: str) -> None:
        self.queue, self.machine = values.check_queue(queue), home.machine()
        self._pool, self.config = inbox.pool, inbox.config

    def offer_subscription(self, name: str, rules: Rules) -> None:
        """Make it, unless there is one of that name."""
        with self._pool.borrow() as db:
            with db.read():
                if subscriptions.get(db, name) is not None:
                    return
            with db.write(create=True):
                db.lock_queue(self.queue)
                db.lock_subscriptions([name])
                if subscriptions.get(db, name) is None:
                    subscriptions.save(db, name, rules)
                    bindings.join_the_known(db, name, rules)

    def see(self, who: Subscriber) -> None:
        """Note the folder in which the source's own command runs."""
        with self._pool.borrow() as db, db.write(create=True):
            places.record(db, who.name, who.host, who.repo, who.branch, db.now())
            places.record_folder(db, who.name, self.machine, who.folder or "/", "")

    def places(self) -> list[Place]:
        """On every machine, the latest last."""
        with self._pool.borrow() as db, db.read():
            states, rows, now = sessions.states(db), places.folders(db), db.now()
            bound = [each for each in status.standings(db) if each.queue == self.queue]
        present = {name for name, each in states().items() if each.state != "gone"}
        reading = {each.subscriber for each in bound if not each.is_retired}
        return [
            Place(
                Subscriber(
                    name := row["subscriber"],
                    True,
                    row["host"],
                    row["repo"],
                    row["branch"],
                    row["folder"],
                ),
                row["machine"],
                row["remote"],
                now - row["seen_at"],
                name not in present,
                name not in reading,
            )
            for row in rows
            if row["is_here"]
        ]

    def agent_folders(self) -> list[str]:
        """Where this machine's agents, named ones too, can write."""
        with self._pool.borrow() as db, db.read():
            return [row["folder"] for row in places.folders(db) if row["machine"] == self.machine]

    def note_remote(self, place: Place, remote: str) -> None:
        if remote != place.remote and place.machine and place.who.folder:
            with self._pool.borrow() as db, db.write():
                places.set_remote(db, place.who.name, place.machine, place.who.folder, remote)

    def now(self) -> int:
        with self._pool.borrow() as db, db.read():
            return db.now()

    def subjects(self) -> dict[str, str]:
        """Each that has a state, with its reader's name."""
        with self._pool.borrow() as db, db.read():
            return sources.subjects(db, self.queue)

    def states(self, subjects: Iterable[str]) -> dict[str, tuple[int, str | None]]:
        with self._pool.borrow() as db, db.read():
            return sources.states(db, self.queue, subjects)

    def given(self, reader: str, keys: Iterable[str]) -> dict[str, bool]:
        """Whether the reader has had each key's newest item. One that went unread is absent."""
        keys = list(keys)
        with self._pool.borrow() as db, db.read():
            found = sources.newest_under(db, self.queue, reader, keys)
            gone = dedupe.given_under(db, self.queue, reader, [k for k in keys if k not in found])
        return {key: is_given for key, (_, is_given) in found.items()} | dict.fromkeys(gone, True)

    def latest_payloads(self, reader: str, key_prefix: str) -> dict[str, str]:
        with self._pool.borrow() as db, db.read():
            return sources.latest_payloads(db, self.queue, reader, key_prefix)

    def given_payloads(self, reader: str, key_prefix: str) -> list[str]:
        with self._pool.borrow() as db, db.read():
            return sources.given_payloads(db, self.queue, reader, key_prefix)

    def commit(self, updates: Sequence[Update]) -> tuple[list[tuple[int, str, str]], set[str]]:
        """Store each state with its items, if it is still at the revision that its poll began from.

        Returns each item's id, subject and key, and the subjects of which another poller has
        meanwhile stored something else. The revision rises even when there is no news: what a
        slower poller saw may have come and gone unseen by this one.
        """
        payloads = {u.subject: serialize([payload for _, payload, _ in u.items]) for u in updates}
        published: list[tuple[int, str, str]] = []
        with self._pool.borrow() as db:
            with db.write(create=True):
                db.lock_queue(self.queue)
                stored = sources.states(db, self.queue, payloads)
                standing = [u for u in updates if stored[u.subject][0] == u.revision]
                news = [
                    (wakes, u.subject, (key, payload, u.reader.name if u.reader else ""))
                    for u in standing
                    for (key, _, wakes), payload in zip(u.items, payloads[u.subject])
                ]
                bindings.prepare_addressees(
                    db, self.queue, [u.reader for u in standing if u.items and u.reader]
                )
                sources.replace_unaddressed(db, self.queue, {entry[0] for _, _, entry in news})
                runs = [(wakes, list(run)) for wakes, run in groupby(news, itemgetter(0))]
                for wakes, group in runs or [(True, [])]:  # With no news, retention still runs.
                    entries = [entry for _, _, entry in group]
                    ids, sweep = append(db, self.config, self.queue, entries, Envelope(wake=wakes))
                    published += [(n, subject, e[0]) for n, (_, subject, e) in zip(ids, group)]
                sources.save_states(db, self.queue, [_row(update) for update in standing])
            sweep()
        disputed = {u.subject for u in updates if stored[u.subject][1] != u.state}
        return published, disputed - {update.subject for update in standing}

    def promise(self, seconds: int) -> None:
        """As `publish --expect-every` does."""
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            health.renew_promise(db, self.queue, min(seconds, values.MAX_SECONDS))

    def withdraw_promise(self) -> None:
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            health.withdraw_promise(db, self.queue)

    def is_served_elsewhere(self) -> bool:
        """Whether a poller for every machine is at work, or has been within its interval."""
        with self._pool.borrow() as db, db.read():
            polls = sources.polls(db, sources.ANY_MACHINE)()
        return any(poll.queue == self.queue and poll.is_busy() for poll in polls)

    def begin_poll(self, machine: str, rest: int) -> None:
        """One that was started by hand. The hooks start none for `rest` seconds."""
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            for each in {machine, self.machine}:
                sources.begin_poll(db, each, self.queue, min(rest, values.MAX_SECONDS))

    def pause_left(self) -> int:
        """The seconds for which an earlier poll, in any process, was told to stay away."""
        with self._pool.borrow() as db, db.read():
            polls = sources.polls(db, self.machine)()
        return max([0, *(poll.pauses_for for poll in polls if poll.queue == self.queue)])

    def end_poll(
        self, machine: str, problems: Iterable[Problem], pause: int, is_lost: bool = False
    ) -> None:
        """Its problems take the place of those of this machine's last poll.

        One that served nobody does not stand in for the other machines' polls.
        """
        rows: dict[Row, Row] = {
            (p.subscriber, escape_controls(p.cause)): (escape_controls(p.message), p.weight)
            for p in problems
        }
        with self._pool.borrow() as db, db.write(create=True):
            db.lock_queue(self.queue)
            for each in {machine, self.machine}:
                sources.end_poll(db, each, self.queue, pause)
            if is_lost and machine != self.machine:
                sources.forget_poll(db, machine, self.queue)
            sources.forget_machines(db, self.queue)
            sources.set_problems(db, self.machine, self.queue, rows)


def _row(update: Update) -> Row:
    standing = json.dumps(update.standing) if update.standing else ""
    return (
        update.subject,
        update.reader and update.reader.name,
        update.revision + 1,
        update.state,
        standing,
    )
