"""`send` and `reply`. A message is an addressed item of the queue `@mail`."""

from __future__ import annotations

import time

from tundish.config import values
from tundish.config.values import MAIL, MAIL_SUBSCRIPTION
from tundish.deadline import Deadline
from tundish.delivery.expiry import retire_at
from tundish.errors import DeadlineError, NotFoundError, UsageError
from tundish.hints import Any, Callable, Duration, Iterable
from tundish.inbox.lookup import no_item
from tundish.inbox.names import find_agent, find_exactly, find_subscriber, same_repository
from tundish.inbox.part import Part
from tundish.inbox.publish import append, check_delay
from tundish.inbox.subscribers import HERE, Subscriber, checkout_of, identify, short_name
from tundish.intake import reader_for
from tundish.records import Item, Sent
from tundish.rules import Rules
from tundish.store import items, places, retention, sessions, subscriptions
from tundish.store.engine import Engine
from tundish.store.items import Envelope
from tundish.text import jsontext, shorten

_RULES = Rules(MAIL, select="latest_per_key", priority=100, expire=14 * 86400)
_QUOTED = 60  # characters of what a reply answers


class Messages(Part):
    def send(
        self,
        agent: str | Subscriber | None,
        text: str | Iterable[bytes],
        *,
        sender: str | Subscriber = HERE,
        key: str | None = None,
        after: Duration | None = None,
        wake: bool = True,
        wait: Duration | None = None,
        emit: Callable[[str], object] | None = None,
    ) -> list[Sent]:
        """Send to one agent, or with None to all of this repository's that are not gone.

        With `wait`, DeadlineError says that no reply came. `emit` is given the reply before it is
        marked as read; if it raises, the reply comes as a message.
        """
        seconds = None if wait is None else values.parse_duration("--wait", wait)
        if agent is None and seconds:
            raise UsageError("--wait is for one agent's reply, so it cannot be used with --all")
        with self.pool.borrow() as db:
            me = _sender(db, sender)
            agents = _everyone_but(db, me) if agent is None else [find_agent(db, agent)]
            envelope = Envelope(check_delay(db, self.config, MAIL, after), wake, me.name)
            payload = _payload(_as_json(text), me, **({"waits": True} if seconds else {}))

            def remember() -> None:  # A reply then finds its branch, though no hook has run there.
                if me.branch:
                    places.expect(db, me.name, me.repo, me.branch)

            sent = self._post(db, agents, payload, key, envelope, remember)
            if seconds:
                sent[0].reply = _wait_for_reply(db, sent[0], me.name, seconds, emit)
        return sent

    def post(self, agent: str | Subscriber, payload: str, key: str | None, wake: bool) -> Sent:
        """A message of tundish's own, with no sender. `payload` is a JSON object with a `text`."""
        with self.pool.borrow() as db:
            return self._post(db, [find_agent(db, agent)], payload, key, Envelope(wake=wake))[0]

    def reply(
        self, item_id: int, text: str | Iterable[bytes], *, sender: str | Subscriber = HERE
    ) -> Sent | None:
        """Ack the item with the text as its result, and send that to its sender, if it has one."""
        from tundish.inbox.leases import Leases, record_acks
        from tundish.store import leases, listing

        values.check_number("an id", item_id)
        with self.pool.borrow() as db:
            me, result = _sender(db, sender), _as_json(text)
            with db.read():
                if (item := items.get(db, item_id)) is None:
                    raise no_item(item_id)
                if item.to != me.name and not listing.was_given(db, me.name, item_id, item.queue):
                    raise UsageError(
                        f"{short_name(me)} was not given item {item_id}, so it cannot reply; "
                        "if you are another agent, say so with --as"
                    )
                asker = item.sender and find_exactly(db, item.sender)
                through = None if asker else _awaiting_ack(db, me.name, item)
            if asker:

                def ack() -> None:
                    retention.lock_readers(db, MAIL)
                    for claim in leases.lock_and_find(db, [item_id], me.name, None).get(
                        item_id, ()
                    ):
                        if claim.ack is None or claim.ack.owner == me.name:
                            record_acks(db, claim.subscription, [claim], me.name, result, db.now())

                payload = _payload(result, me, answers=item_id, re=_start(item))
                return self._post(db, [asker], payload, None, Envelope(sender=me.name), ack)[0]
        self.part(Leases).ack(item_id, me, through, result_json=result)
        return None

    def _post(
        self,
        db: Engine,
        agents: list[Subscriber],
        payload: str,
        key: str | None,
        envelope: Envelope,
        first: Callable[[], None] | None = None,
    ) -> list[Sent]:
        key = None if key is None else values.check_key(key)
        with db.write(create=True):
            db.lock_queue(MAIL)
            if first:
                first()
            _bind(db, agents)
            states = [sessions.states(db, who.name) for who in agents]
            entries = [(key, payload, who.name) for who in agents]
            ids, sweep = append(db, self.config, MAIL, entries, envelope)
        sweep()
        return [
            Sent(item_id, short_name(who), state().get(who.name, sessions.State()).state)
            for item_id, who, state in zip(ids, agents, states)
        ]


def _sender(db: Engine, sender: str | Subscriber) -> Subscriber:
    """Any name will do. An agent that gives the one it was greeted by must get its replies."""
    may_be_a_branch = isinstance(sender, str) and any(mark in sender for mark in "@:/")
    return find_subscriber(db, sender) if may_be_a_branch else identify(sender)


def _everyone_but(db: Engine, me: Subscriber) -> list[Subscriber]:
    here = checkout_of(".")
    with db.read():
        states = sessions.states(db)()
        known = {name: Subscriber(name, True, *place) for name, *place in places.all_places(db)}
    present = [known.get(n) or Subscriber(n) for n in sorted(states) if states[n].state != "gone"]
    agents = [
        who
        for who in present
        if who.name != me.name and (not here.main_folder or same_repository(who, here))
    ]
    if not agents:
        where = " in this repository" if here.main_folder else ""
        raise NotFoundError(f"there is no other agent{where} to send to; see tundish agents --all")
    return agents


def _as_json(text: str | Iterable[bytes]) -> str:
    if isinstance(text, (bytes, dict)) or not hasattr(text, "__iter__"):
        raise UsageError(f"the text must be a string, not {type(text).__name__}")
    try:
        chunks = [text.encode(errors="surrogateescape")] if isinstance(text, str) else text
    except UnicodeEncodeError:
        raise UsageError("the text must be valid UTF-8") from None
    for arrival in reader_for(False, True).read(chunks):
        for string in arrival:
            return string
    raise UsageError("the text is blank, so nothing was sent")


def _payload(text_json: str, sender: Subscriber, **first: Any) -> str:
    fields = jsontext.compact({**first, "sender": short_name(sender)})
    return f'{fields[:-1]},"text":{text_json}}}'


def _start(item: Item) -> str:
    from tundish.text.secrets import read_masked

    text = read_masked(lambda _: jsontext.parse(item.payload_json)["text"], 4 * _QUOTED)
    return shorten(" ".join(text.split()), _QUOTED)


def _awaiting_ack(db: Engine, subscriber: str, item: Item) -> str:
    from tundish.store import leases

    held = subscriptions.held_by(db, subscriber)
    names = [n for n in sorted(held) if held[n].queue == item.queue and held[n].consume == "on_ack"]
    if not names:
        raise UsageError(
            f"item {item.id} has no sender and waits for no ack, so a reply would reach nobody; "
            "answer where it came from"
        )
    return max(names, key=lambda name: leases.get(db, name, item.id, db.now()) is not None)


def _bind(db: Engine, agents: list[Subscriber]) -> None:
    """Have each read its messages. One that was seen of late costs a look, and no lock."""
    asked = {
        who.name: subscriptions.will_retire_at(db, MAIL_SUBSCRIPTION, who.name) for who in agents
    }
    soon = db.now() + (_RULES.expire or 0)
    agents = [who for who in agents if asked[who.name]() < soon]
    if not agents:
        return
    from tundish.inbox import positions

    readers = subscriptions.names_on(db, MAIL)
    db.lock_subscriptions([MAIL_SUBSCRIPTION, *readers])
    if (rules := subscriptions.get(db, MAIL_SUBSCRIPTION)) is None:
        subscriptions.save(db, MAIL_SUBSCRIPTION, rules := _RULES)
    for who in agents:
        if who.is_here:
            places.expect(db, who.name, who.repo, who.branch)
        until = retire_at(db.now(), rules.expire)
        if subscriptions.is_bound(db, MAIL_SUBSCRIPTION, who.name):
            subscriptions.refresh(db, MAIL_SUBSCRIPTION, who.name, until)
        else:
            subscriptions.bind(db, MAIL_SUBSCRIPTION, who.name, True, until)
            positions.start_after(db, MAIL_SUBSCRIPTION, who.name, items.newest_id(db, MAIL))
    db.announce(None)


def _wait_for_reply(
    db: Engine, sent: Sent, asker: str, seconds: int, emit: Callable[[str], object] | None
) -> str:
    from tundish.inbox.waiters import Miss, wait
    from tundish.store import acks, messages, outcomes

    def look() -> Item | Miss:
        with db.read():
            reply_id = messages.first_reply(db, sent.id, asker)
            return (reply_id and items.get(db, reply_id)) or Miss([MAIL])

    until = time.monotonic() + seconds
    reply = wait(db, look, lambda: until - time.monotonic(), Deadline())
    if reply is None:
        raise DeadlineError(
            f"{sent.agent} has not replied to item {sent.id} in {seconds} s; "
            "a later reply will come as a message"
        )
    text = str(jsontext.parse(reply.payload_json)["text"])
    if emit is not None:
        emit(text)
    with db.write():
        db.lock_subscriptions([MAIL_SUBSCRIPTION])
        if acks.get(db, MAIL_SUBSCRIPTION, reply.id) is None:
            acks.add(db, MAIL_SUBSCRIPTION, [reply.id], asker, db.now())
        outcomes.add_delivered(db, MAIL_SUBSCRIPTION, asker, [(reply.id, False)], None, False, None)
    return text
