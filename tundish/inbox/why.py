"""What became of an item, as the record tells it."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.cursors import SHARED
from tundish.inbox.lookup import no_item, rules_of
from tundish.inbox.names import find_subscriber
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber
from tundish.records import Fate, Item
from tundish.store import acks, history, items, leases, status, subscriptions
from tundish.store.engine import Engine

Verdict = tuple[str, dict[str, object]]  # with its details
Span = tuple["str | None", "int | None"]


class Fates(Part):
    def why(self, item_id: int, subscriber: str | Subscriber | None = None) -> list[Fate]:
        """What became of an item, for each subscriber of its queue or for one."""
        values.check_number("an id", item_id)
        with self.pool.borrow() as db, db.read():
            subscriber = None if subscriber is None else find_subscriber(db, subscriber).name
            item = items.envelope_of(db, item_id)
            if item is None:
                raise no_item(item_id)
            names = subscriptions.names_on(db, item.queue)
            return [fate for name in names for fate in _Story(db, name, item).fates(subscriber)]


class _Story:
    """One item in one subscription."""

    def __init__(self, db: Engine, name: str, item: Item) -> None:
        item_id, rules = item.id, rules_of(db, name)
        self._db, self._name, self._item_id, self._rules = db, name, item_id, rules
        self._only = None if rules.hears_all else item.to
        is_early = item.due_at is not None and item.due_at > db.now()
        self._unread: Verdict = "unread", {"due_at": item.due_at} if is_early else {}
        self._shared_span = history.span_over(db, name, SHARED, item_id)
        self._is_shared = rules.share == "one"
        self._outcomes = history.outcomes_of(db, name, item_id)
        self._ack = acks.get(db, name, item_id)
        self._lease = leases.get(db, name, item_id, db.now())

    def fates(self, subscriber: str | None) -> list[Fate]:
        db, name = self._db, self._name
        bound = status.standings(db, subscriber, name)
        positions = {row.subscriber: row.cursor.position for row in bound}
        takers = [who for who, outcome in self._outcomes.items() if outcome.times]
        if subscriber is not None:
            wanted = [subscriber] if subscriber in (*positions, *takers) else []
        else:
            # With nobody left to name them, those who took the item and went speak for themselves.
            wanted = [row.subscriber for row in bound if not row.is_retired] or takers
        wanted = [who for who in wanted if self._only in (None, who) or who in takers]
        spans = {who: history.span_over(db, name, who, self._item_id) for who in wanted}
        fates = []
        for who, span in spans.items():
            verdict, details = self._verdict(who, positions.get(who, 0), span())
            fates.append(Fate(name, who, verdict, {**details, **self._claims()}))
        return fates

    def _verdict(self, subscriber: str, position: int, span: Span) -> Verdict:
        if subscriber in self._outcomes:
            return self._from_outcome(self._outcomes[subscriber])
        is_passed = self._item_id <= position
        was_shared = span[0] == "shared" or (span[0] is None and self._is_shared)
        if was_shared:
            # After `seek` back, an acked or leased item lies ahead, but is not offered again.
            if (is_passed or self._ack or self._lease) and (taker := self._taker()):
                return "taken", {"by": taker}
            if SHARED in self._outcomes:
                return self._from_outcome(self._outcomes[SHARED])
            span = self._shared_span()
        if not is_passed:
            return self._unread
        verdict = self._from_span(*span)
        if verdict[0] != "filtered" or self._rules.filter is not None or not was_shared:
            return verdict
        # With no filter, it was taken or passed under earlier rules.
        taker = self._taker() or (self._ack.owner if self._ack else None)
        return ("taken", {"by": taker}) if taker else verdict

    def _taker(self) -> str | None:
        times = {who: each.delivered_at or 0 for who, each in self._outcomes.items() if each.times}
        claim = self._lease or self._ack
        holder = claim.owner if claim else None
        return max(times, key=lambda who: (times[who], who == holder), default=None)

    def _from_outcome(self, outcome: history.Outcome) -> Verdict:
        details: dict[str, object] = {}
        if outcome.verdict == "delayed":
            return self._unread
        is_a_printed_reply = self._name == values.MAIL_SUBSCRIPTION and outcome.times
        if outcome.verdict == "skipped" and is_a_printed_reply:
            outcome.verdict = "delivered"
        if outcome.verdict == "delivered":
            details = {"at": outcome.delivered_at, "times": outcome.times}
            if outcome.is_unconfirmed:
                details["confirmed"] = False
        elif outcome.verdict == "replaced":
            details = {"by": history.next_with_its_key(self._db, self._item_id)}
        elif outcome.verdict in ("error", "postponed"):
            details = {"message": outcome.message or ""}
        return outcome.verdict, details

    def _from_span(self, verdict: str | None, newest_id: int | None) -> Verdict:
        if verdict != "replaced":
            return verdict or "filtered", {}
        next_id = history.next_with_its_key(self._db, self._item_id)
        if next_id is None or next_id > (newest_id or 0):
            return "filtered", {}
        return "replaced", {"by": next_id}

    def _claims(self) -> dict[str, object]:
        details: dict[str, object] = {}
        if self._ack:
            details["acked"] = self._ack.owner
        if self._lease:
            details.update(lease=self._lease.state, attempts=self._lease.attempts)
            if self._lease.reason is not None:
                details["reason"] = self._lease.reason
        return details
