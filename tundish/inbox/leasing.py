"""What a worker does with an item: ack it, hand it back, keep it longer, or try it again."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import ConflictError, NotFoundError, UsageError
from tundish.inbox.lookup import bound_rules, no_item, rules_of
from tundish.store import acks, items, leases, subscriptions
from tundish.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tundish.records import Ack, Lease
    from tundish.store.engines.base import Engine


def ack(db: Engine, item_id: int, subscriber: str, subscription: str | None) -> None:
    _check_arguments(item_id, subscriber, subscription)
    with db.write():
        name = _lock_subscription(db, item_id, subscriber, subscription)
        now = db.now()
        earlier = acks.get(db, name, item_id)
        if earlier is not None:
            if earlier.owner != subscriber:
                raise _already_acked(earlier)
            return
        if _unless_anothers(leases.get(db, name, item_id, now), subscriber):
            leases.remove(db, name, item_id)
            db.announce(None)  # It may have been what kept a waiter at --max-held.
        acks.add(db, name, [item_id], subscriber, now)


def release(db: Engine, item_id: int, subscriber: str, subscription: str | None) -> None:
    _check_arguments(item_id, subscriber, subscription)
    with db.write():
        lease, now = _own_lease(db, item_id, subscriber, subscription)
        leases.set_expiry(db, lease.subscription, item_id, min(lease.until, now))
        db.announce(None)


def extend(
    db: Engine, item_id: int, subscriber: str, subscription: str | None, duration: int | str | None
) -> int:
    _check_arguments(item_id, subscriber, subscription)
    seconds = None if duration is None else values.parse_duration("--for", duration)
    with db.write():
        lease, now = _own_lease(db, item_id, subscriber, subscription)
        name = lease.subscription
        if lease.state == "parked":
            raise NotFoundError(f"item {item_id} is parked: tundish retry {name} {item_id}")
        until = max(lease.until, now + (seconds or rules_of(db, name).lease))
        leases.set_expiry(db, name, item_id, until)
        return until


def retry(db: Engine, name: str, item_ids: Iterable[int] | None) -> list[int]:
    values.check_name("subscription", name)
    wanted = None if item_ids is None else [values.check_number("an id", n) for n in item_ids]
    with db.write():
        db.lock_subscriptions([name])
        rules_of(db, name)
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
        db.announce(None)
        return chosen


def _check_arguments(item_id: int, subscriber: str, subscription: str | None) -> None:
    values.check_number("an id", item_id)
    values.check_name("subscriber", subscriber)
    if subscription is not None:
        values.check_name("subscription", subscription)


def _own_lease(
    db: Engine, item_id: int, subscriber: str, subscription: str | None
) -> tuple[Lease, int]:
    name = _lock_subscription(db, item_id, subscriber, subscription)
    now = db.now()
    if earlier := acks.get(db, name, item_id):
        raise _already_acked(earlier)
    lease = _unless_anothers(leases.get(db, name, item_id, now), subscriber)
    if lease is None or lease.owner != subscriber:
        raise NotFoundError(f"{subscriber} has no lease on item {item_id}: tundish leases {name}")
    return lease, now


def _already_acked(earlier: Ack) -> ConflictError:
    return ConflictError(f"already acked by {earlier.owner} at {earlier.at}")


def _unless_anothers(lease: Lease | None, subscriber: str) -> Lease | None:
    if lease is not None and lease.state == "held" and lease.owner != subscriber:
        raise ConflictError(f"leased by {lease.owner} until {lease.until}")
    return lease


def _lock_subscription(db: Engine, item_id: int, subscriber: str, subscription: str | None) -> str:
    name = _find_subscription(db, item_id, subscriber, subscription)
    if db.needs_locks:
        db.lock_subscriptions([name])
        _find_subscription(db, item_id, subscriber, name)  # Either may have gone during the wait.
    return name


def _find_subscription(db: Engine, item_id: int, subscriber: str, subscription: str | None) -> str:
    queue = items.queue_of(db, item_id)
    if queue is None:
        raise no_item(item_id)
    if subscription is not None:
        if bound_rules(db, subscription, subscriber).queue != queue:
            raise UsageError(
                f"{subscription} does not read {quoted(queue)}, where item {item_id} is"
            )
        return subscription
    names = subscriptions.held_on(db, subscriber, queue)
    if not names:
        raise NotFoundError(
            f"{subscriber} holds no subscription on {quoted(queue)}, where item {item_id} is: "
            f"tundish subscribe <name> --as {subscriber}"
        )
    if len(names) > 1:
        raise UsageError(
            f"{subscriber} reads item {item_id} through {', '.join(names)}; "
            "name one with --subscription"
        )
    return names[0]


def list_leases(db: Engine, name: str | None) -> list[Lease]:
    with db.read():
        if name is not None:
            rules_of(db, values.check_name("subscription", name))
        names, now = list(subscriptions.everything(db)) if name is None else [name], db.now()
        return [lease for each in names for lease in leases.of_subscription(db, each, now)]
