"""What the inbox hands back."""

from __future__ import annotations

from tundish.hints import Any, Record, Sequence
from tundish.rules import Rules


class Ack(Record):
    subscription: str
    owner: str
    at: int
    result_json: str | None = None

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
    """`to` is the subscriber that it is for, and `sender` a message's `from`."""

    def __init__(
        self,
        id: int,
        queue: str,
        key: str | None,
        payload_json: str,
        created_at: int,
        to: str | None = None,
        due_at: int | None = None,
        wake: bool = True,
        sender: str | None = None,
    ) -> None:
        self.id = id
        self.queue = queue
        self.key = key
        self.payload_json = payload_json
        self.created_at = created_at
        self.to = to or None
        self.due_at = due_at
        self.wake = bool(wake)
        self.sender = sender
        self.acks: list[Ack] = []

    def with_payload(self, payload_json: str) -> Item:
        envelope = self.to, self.due_at, self.wake, self.sender
        return Item(self.id, self.queue, self.key, payload_json, self.created_at, *envelope)

    @property
    def payload(self) -> Any:
        import json

        return json.loads(self.payload_json)

    def to_json(self) -> str:
        import tundish.text.jsontext  # This runs for every item, and `from` is much slower.

        quote = tundish.text.jsontext.quote
        key = "null" if self.key is None else quote(self.key)
        rest = f',"to":"{self.to}"' if self.to else ""
        rest += "" if self.due_at is None else f',"due_at":{self.due_at}'
        rest += "" if self.wake else ',"wake":false'
        rest += f',"from":"{self.sender}"' if self.sender else ""
        rest += f',"acks":[{",".join(map(Ack.to_json, self.acks))}]' if self.acks else ""
        return (
            f'{{"id":{self.id},"queue":{quote(self.queue)},"key":{key},'
            f'"payload":{self.payload_json},"created_at":{self.created_at}{rest}}}'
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

    subscription: str
    subscriber: str
    queue: str
    cursor: int
    unread: int
    next_at: int
    dropped: int
    errors: int
    parked: int
    last_error: str | None


class Lease(Record):
    """A claim on an item. Its state is `held`, `waiting` for another attempt, or `parked`."""

    subscription: str
    id: int
    state: str
    owner: str
    attempts: int
    until: int
    reason: str | None = None


class Subscribed(Record):
    """What `subscribe` did. The change is `created`, `replaced`, `moved` or None."""

    change: str | None
    moved_from: str | None
    newly_bound: bool
    rules: Rules


class Subscription(Record):
    """A subscription, with the subscribers that were bound to it by name and have not retired."""

    name: str
    rules: Rules
    subscribers: list[str]

    def to_json(self) -> str:
        from tundish.text import jsontext

        return (
            f'{{"name":{jsontext.quote(self.name)},"rules":{self.rules.to_json()},'
            f'"subscribers":{jsontext.compact(self.subscribers)}}}'
        )


class Fate(Record):
    """What became of an item for one subscriber: a line of `why`."""

    subscription: str
    subscriber: str
    verdict: str
    details: dict[str, object]

    def fields(self) -> dict[str, object]:
        who = {"subscription": self.subscription, "subscriber": self.subscriber}
        return {**who, "verdict": self.verdict, **self.details}


class Sent(Record):
    """A message, with its addressee's short name and state. `reply` is what a wait brought."""

    id: int
    agent: str
    state: str
    reply: str | None = None


class Agent(Record):
    """An object of `agents --json`."""

    name: str
    subscriber: str
    repo: str | None
    branch: str | None
    folder: str | None
    hosts: list[str]
    state: str
    since: int | None
    wakeable: bool
    waiting: int
    standing: list[str]
    problems: list[str]
