"""What the inbox hands back. These are plain classes because `dataclasses` is slow to import."""

from __future__ import annotations

from tundish.hints import Any, Record, Sequence
from tundish.rules import Rules


class Ack(Record):
    def __init__(
        self, subscription: str, owner: str, at: int, result_json: str | None = None
    ) -> None:
        self.subscription = subscription
        self.owner = owner
        self.at = at
        self.result_json = result_json

    @property
    def result(self) -> Any:
        import json

        return json.loads(self.result_json or "null")

    def to_json(self) -> str:
        result = "" if self.result_json is None else f',"result":{self.result_json}'
        # A name holds nothing that JSON would escape.
        return (
            f'{{"subscription":"{self.subscription}","owner":"{self.owner}",'
            f'"at":{self.at}{result}}}'
        )


class Item(Record):
    def __init__(
        self, id: int, queue: str, key: str | None, payload_json: str, created_at: int
    ) -> None:
        self.id = id
        self.queue = queue
        self.key = key
        self.payload_json = payload_json
        self.created_at = created_at
        self.acks: list[Ack] = []

    @property
    def payload(self) -> Any:
        import json

        return json.loads(self.payload_json)

    def to_json(self) -> str:
        import tundish.text.jsontext  # This runs for every item, and `from` is much slower.

        quote = tundish.text.jsontext.quote
        key = "null" if self.key is None else quote(self.key)
        acks = f',"acks":[{",".join(map(Ack.to_json, self.acks))}]' if self.acks else ""
        return (
            f'{{"id":{self.id},"queue":{quote(self.queue)},"key":{key},'
            f'"payload":{self.payload_json},"created_at":{self.created_at}{acks}}}'
        )


class Batch(Record):
    """One subscription's part of a pull: its status line, and the ids of its items."""

    def __init__(self, subscription: str, subscriber: str) -> None:
        self.subscription = subscription
        self.subscriber = subscriber
        self.delivered = 0
        self.more = False
        self.unacked = 0
        self.parked = 0
        self.errors = 0
        self.dropped = 0
        self.lease = 0
        self.ids: list[int] = []


class Delivery(Record):
    """What a pull printed. It is false when that was nothing."""

    def __init__(
        self, output: bytes, batches: list[Batch], is_json: bool, items: Sequence[Item] = ()
    ) -> None:
        self.output = output
        self.batches = batches
        self.is_json = is_json
        if is_json:  # Only such a pull holds whole items.
            self.items = list(items)

    def __bool__(self) -> bool:
        return bool(self.output)

    @property
    def text(self) -> str:
        return self.output.decode()


class Status(Record):
    """Where one subscriber stands in one subscription."""

    def __init__(
        self,
        subscription: str,
        subscriber: str,
        queue: str,
        cursor: int,
        unread: int,
        next_at: int,
        dropped: int,
        errors: int,
        parked: int,
        last_error: str | None,
    ) -> None:
        self.subscription = subscription
        self.subscriber = subscriber
        self.queue = queue
        self.cursor = cursor
        self.unread = unread
        self.next_at = next_at
        self.dropped = dropped
        self.errors = errors
        self.parked = parked
        self.last_error = last_error


class Lease(Record):
    """A claim on an item. Its state is `held`, `waiting` for another attempt, or `parked`."""

    def __init__(
        self,
        subscription: str,
        id: int,
        state: str,
        owner: str,
        attempts: int,
        until: int,
        reason: str | None = None,
    ) -> None:
        self.subscription = subscription
        self.id = id
        self.state = state
        self.owner = owner
        self.attempts = attempts
        self.until = until
        self.reason = reason


class Subscribed(Record):
    """What `subscribe` did. The change is `created`, `replaced`, `moved` or None."""

    def __init__(
        self, change: str | None, moved_from: str | None, newly_bound: bool, rules: Rules
    ) -> None:
        self.change = change
        self.moved_from = moved_from
        self.newly_bound = newly_bound
        self.rules = rules


class Subscription(Record):
    """A subscription, with the subscribers that were bound to it by name and have not retired."""

    def __init__(self, name: str, rules: Rules, subscribers: list[str]) -> None:
        self.name = name
        self.rules = rules
        self.subscribers = subscribers

    def to_json(self) -> str:
        from tundish.text import jsontext

        return (
            f'{{"name":{jsontext.quote(self.name)},"rules":{self.rules.to_json()},'
            f'"subscribers":{jsontext.compact(self.subscribers)}}}'
        )


class Fate(Record):
    """What became of an item for one subscriber: a line of `why`."""

    def __init__(
        self, subscription: str, subscriber: str, verdict: str, details: dict[str, object]
    ) -> None:
        self.subscription = subscription
        self.subscriber = subscriber
        self.verdict = verdict
        self.details = details

    def fields(self) -> dict[str, object]:
        who = {"subscription": self.subscription, "subscriber": self.subscriber}
        return {**who, "verdict": self.verdict, **self.details}
