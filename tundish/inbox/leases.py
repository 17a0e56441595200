"""What a worker does with an item: ack it, hand it back, keep it longer, or try it again."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import ConflictError, InputError, NotFoundError, UsageError
from tundish.hints import Duration, Iterable
from tundish.inbox.lookup import bound_rules, no_item, rules_of
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Lease
from tundish.store import acks, items, leases, subscriptions
from tundish.store.engine import Engine
from tundish.store.leases import Claim
from tundish.text import jsontext, quoted, shorten

_LONGEST_RESULT = 1000  # in a message


class Leases(Part):
    def ack(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        result: object = None,
        result_json: str | None = None,
    ) -> None:
        """`result` is kept with the ack. `result_json` gives it as JSON, which may be `null`."""
        conflicts = self.ack_many(
            [item_id], subscriber, subscription, result=result, result_json=result_json
        )
        if conflicts:
            raise conflicts[item_id]

    def ack_many(
        self,
        item_ids: Iterable[int],
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        result: object = None,
        result_json: str | None = None,
    ) -> dict[int, ConflictError]:
        """Ack in one transaction. Returns the ids that were another's, each with its conflict."""
        ids, subscriber = list(item_ids), identify(subscriber).name
        stored = _stored_result(result, result_json)
        _check_arguments(ids, subscription)
        conflicts = {}
        own: dict[str, list[Claim]] = {}
        with self.pool.borrow() as db, db.write():
            for claim in _lock_claims(db, ids, subscriber, subscription):
                if conflict := _conflict(claim, subscriber) or _other_result(claim, stored):
                    conflicts[claim.item_id] = conflict
                else:
                    own.setdefault(claim.subscription, []).append(claim)
            for name, group in own.items():
                record_acks(db, name, group, subscriber, stored, db.now())
        return conflicts

    def release(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        *,
        reason: str | None = None,
    ) -> None:
        subscriber = identify(subscriber).name
        _check_arguments([item_id], subscription)
        if reason is not None:
            values.check_expression("--reason", reason)  # The same limits suit any short text.
        with self.pool.borrow() as db, db.write():
            lease, queue = _own_lease(db, item_id, subscriber, subscription)
            leases.set_expiry(db, lease.subscription, item_id, min(lease.until, db.now()), reason)
            leases.set_holder(db, lease.subscription, item_id, subscriber, None)
            db.announce(queue)

    def extend(
        self,
        item_id: int,
        subscriber: str | Subscriber,
        subscription: str | None = None,
        duration: Duration | None = None,
    ) -> int:
        """Returns the time until which the lease now lasts."""
        subscriber = identify(subscriber).name
        _check_arguments([item_id], subscription)
        seconds = None if duration is None else values.parse_duration("--for", duration)
        with self.pool.borrow() as db, db.write():
            lease, _ = _own_lease(db, item_id, subscriber, subscription)
            name, now = lease.subscription, db.now()
            if lease.state == "parked":
                raise NotFoundError(f"item {item_id} is parked: tundish retry {name} {item_id}")
            rules = rules_of(db, name)
            cap = rules.max_held if lease.state == "waiting" else None
            if cap is not None and leases.count_held(db, name, subscriber, now) >= cap:
                raise UsageError(
                    f"the lease on item {item_id} has run out, and {subscriber} is at "
                    f"--max-held {cap} in {name}: ack or release another item first"
                )
            until = now + (seconds or rules.lease)
            if until > lease.until:
                leases.set_expiry(db, name, item_id, until)
            return max(until, lease.until)

    def retry(self, name: str, item_ids: Iterable[int] | None = None) -> list[int]:
        """Offer these parked items again, or all of them, and return their ids."""
        values.check_name("subscription", name)
        wanted = None if item_ids is None else [values.check_number("an id", n) for n in item_ids]
        with self.pool.borrow() as db, db.write():
            db.lock_subscriptions([name])
            rules = rules_of(db, name)
            now = db.now()
            everything = leases.of_subscription(db, name, now)
            parked = {lease.id: lease for lease in everything if lease.state == "parked"}
            chosen = list(parked if wanted is None else dict.fromkeys(wanted))
            for item_id in chosen:
                if item_id not in parked:
                    raise NotFoundError(
                        f"item {item_id} is not parked in {name}: tundish leases {name}"
                    )
                # The old time stays, unless a clock that stepped back would make it a live lease.
                leases.reopen(db, name, item_id, min(parked[item_id].until, now))
            db.announce(rules.queue)
            return chosen

    def leases(self, name: str | None = None) -> list[Lease]:
        with self.pool.borrow() as db, db.read():
            if name is not None:
                rules_of(db, values.check_name("subscription", name))
            names, now = list(subscriptions.everything(db)) if name is None else [name], db.now()
            return [lease for each in names for lease in leases.of_subscription(db, each, now)]


def _stored_result(result: object, result_json: str | None) -> str | None:
    """A result, given as a value or as JSON, in the form that a payload would be stored in."""
    if result is None and result_json is None:
        return None
    if result is not None and result_json is not None:
        raise UsageError("give a result either as a value or as JSON, not both")
    from tundish.intake.json_reader import JsonReader
    from tundish.intake.objects import serialize

    try:
        if result_json is None:
            return serialize([result])[0]
        data = result_json.encode(errors="surrogateescape")
        (stored,) = [text for texts in JsonReader(each=False).read([data]) for text in texts]
    except InputError as error:
        cause = error.verbatim.partition("; ")[0]  # What follows is advice for a publisher.
        raise InputError(f"the result cannot be kept: {cause}") from None
    return stored


def record_acks(
    db: Engine, name: str, group: list[Claim], subscriber: str, result: str | None, now: int
) -> None:
    if new := [claim.item_id for claim in group if claim.ack is None]:
        is_awaited = any(claim.is_awaited for claim in group)
        acks.add(db, name, new, subscriber, now, result, is_awaited)
    if result is not None and (repeated := [claim.item_id for claim in group if claim.ack]):
        acks.add_result(db, name, repeated, result)
    if leased := [claim.item_id for claim in group if claim.is_leased]:
        leases.remove(db, name, *leased)
    if unsettled := [claim.item_id for claim in group if claim.is_unsettled]:
        from tundish.store import history

        history.settle_acked(db, name, unsettled)
    db.announce(group[0].queue)  # for `show --wait`, and a waiter that was at `--max-held`


def _check_arguments(item_ids: list[int], subscription: str | None) -> None:
    for item_id in item_ids:
        values.check_number("an id", item_id)
    if subscription is not None:
        values.check_name("subscription", subscription)


def _own_lease(
    db: Engine, item_id: int, subscriber: str, subscription: str | None
) -> tuple[Lease, str]:
    """The subscriber's lease on an item, and the item's queue."""
    (claim,) = _lock_claims(db, [item_id], subscriber, subscription)
    if conflict := _conflict(claim, None if claim.ack else subscriber):
        raise conflict
    if not claim.is_leased or claim.lease.owner != subscriber:
        raise NotFoundError(
            f"{subscriber} has no lease on item {item_id}: tundish leases {claim.subscription}"
        )
    return claim.lease, claim.queue


def _conflict(claim: Claim, unless_by: str | None) -> ConflictError | None:
    if (ack := claim.ack) is not None and ack.owner != unless_by:
        return ConflictError(f"already acked by {ack.owner} at {ack.at}")
    if claim.held_by not in (None, unless_by):
        return ConflictError(f"leased by {claim.held_by} until {claim.lease.until}")
    return None


def _other_result(claim: Claim, result: str | None) -> ConflictError | None:
    """The first result stays, since whoever waited for it may have acted on it."""
    ack = claim.ack
    if ack is None or result is None or ack.result_json is None:
        return None
    if jsontext.parse(ack.result_json) == jsontext.parse(result):  # in any order of keys
        return None
    stands = shorten(ack.result_json, _LONGEST_RESULT)
    return ConflictError(f"already acked by {ack.owner} at {ack.at} with the result {stands}")


def _lock_claims(
    db: Engine, item_ids: list[int], subscriber: str, subscription: str | None
) -> list[Claim]:
    """Each item's claim in the one subscription through which the subscriber reads it."""
    distinct = list(dict.fromkeys(item_ids))
    found = leases.lock_and_find(db, distinct, subscriber, subscription) if distinct else {}
    for item_id in distinct:
        if item_id not in found:
            raise _out_of_reach(db, item_id, subscriber, subscription)
        if len(found[item_id]) > 1:
            names = ", ".join(sorted(claim.subscription for claim in found[item_id]))
            raise UsageError(
                f"{subscriber} reads item {item_id} through {names}; name one with --subscription"
            )
    return [found[item_id][0] for item_id in distinct]


def _out_of_reach(
    db: Engine, item_id: int, subscriber: str, subscription: str | None
) -> UsageError:
    queue = items.queue_of(db, item_id)
    if queue is None:
        return no_item(item_id)
    if subscription is None:
        return NotFoundError(
            f"{subscriber} holds no subscription on {quoted(queue)}, where item {item_id} is: "
            f"tundish subscribe <name> --as {subscriber}"
        )
    bound_rules(db, subscription, subscriber)
    return UsageError(f"{subscription} does not read {quoted(queue)}, where item {item_id} is")
