"""`agents`: who is there, what they are doing, and what waits or stands for them."""

from __future__ import annotations

from tundish.config.values import MAIL_SUBSCRIPTION
from tundish.evaluator.guard import Evaluator
from tundish.hints import Any, Iterable, Record, T
from tundish.inbox.backlog import Backlog
from tundish.inbox.names import find_agent
from tundish.inbox.part import Part
from tundish.inbox.sessions import is_waiting
from tundish.inbox.subscribers import Subscriber, short_name
from tundish.records import Agent, Item
from tundish.store import history, items, places, sessions, sources, subscriptions
from tundish.store.engine import Engine
from tundish.store.pending import Reader, survey
from tundish.system import home
from tundish.text import jsontext

_FILTER_SECONDS = 3
_LAST_HOURS, _MOST_LISTED = 6 * 3600, 20


class Story(Record):
    """One agent's last hours."""

    agent: Agent
    now: int
    given: list[tuple[int, Item]]  # with when
    waiting: list[Item]


class Agents(Part):
    def agents(self, agent: str | Subscriber | None = None, *, all: bool = False) -> list[Agent]:
        """One, or every agent. Only `all` includes those that are gone with nothing waiting."""
        with self.pool.borrow() as db:
            found = [each for each, _ in _find(db, agent)]
        return [each for each in found if all or agent or each.state != "gone" or each.waiting]

    def story(self, agent: str | Subscriber) -> Story:
        with self.pool.borrow() as db:
            ((found, waiting),) = _find(db, agent, _MOST_LISTED)
            with db.read():
                now, name = db.now(), found.subscriber
                given = {
                    row
                    for held in subscriptions.held_by(db, name)
                    for row in history.given_since(db, held, name, now - _LAST_HOURS, _MOST_LISTED)
                }
                newest = sorted(given)[-_MOST_LISTED:]
                return Story(
                    found,
                    now,
                    [(at, item) for at, item_id in newest if (item := items.get(db, item_id))],
                    [item for item_id in sorted({*waiting}) if (item := items.get(db, item_id))],
                )

    def now(self) -> int:
        """The inbox's time, which on a server is not this machine's."""
        with self.pool.borrow() as db, db.read():
            return db.now()


def _find(
    db: Engine, only: str | Subscriber | None, most_ids: int = 0
) -> list[tuple[Agent, list[int]]]:
    with db.read():
        states, folders = (
            sessions.states(db),
            _grouped((r["subscriber"], r) for r in places.folders(db)),
        )
        known = {name: _subscriber(rows[-1]) for name, rows in folders.items()}
        if only is None:
            hooked = {name for name, rows in folders.items() if any(row["hosts"] for row in rows)}
            names = {*hooked, *states(), *subscriptions.subscribers(db, MAIL_SUBSCRIPTION)}
            whom = [known.get(name) or Subscriber(name) for name in names]
        else:
            whom = [known.get((who := find_agent(db, only)).name) or who]
        held = {who.name: survey(db, Reader(who.name), None, who.is_here) for who in whom}
        standing = _grouped(
            (reader, line)
            for reader, _, lines in sources.standing(db)
            for line in jsontext.parse(lines).values()
        )
        problems = sources.problems(db, home.machine())
    found, by_name = [], states()
    with Evaluator(db.stopwatch) as evaluator:
        evaluator.until = db.stopwatch() + _FILTER_SECONDS
        for who in sorted(whom, key=short_name):
            backlog = Backlog(db, evaluator, who, most_ids)
            for pending in held[who.name]():
                backlog.add(pending)
            rows, state = folders.get(who.name, []), by_name.get(who.name, sessions.State())
            machines = {row["machine"] for row in rows} if who.is_here else ()
            its_problems = [
                message
                for machine, subscriber, message, weight in problems
                if (subscriber == who.name or (not subscriber and machine in machines))
                and (weight != sources.ASIDE or only is not None)
            ]
            agent = Agent(
                name=short_name(who),
                subscriber=who.name,
                repo=who.repo,
                branch=who.branch,
                folder=who.folder,
                hosts=sorted({host for row in rows for host in row["hosts"].split()}),
                state=state.state,
                since=state.since,
                wakeable=any(map(is_waiting, state.wakers)),
                waiting=backlog.count,
                standing=standing.get(who.name, []),
                problems=list(dict.fromkeys(its_problems + backlog.problems)),
            )
            found.append((agent, backlog.ids))
    return found


def _subscriber(row: dict[str, Any]) -> Subscriber:
    place = (row[column] for column in ("host", "repo", "branch", "folder"))
    return Subscriber(row["subscriber"], bool(row["is_here"]), *place)


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return groups
