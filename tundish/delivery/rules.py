"""A subscription's rules."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import UsageError
from tundish.records import Record
from tundish.text import quoted


class Rules(Record):
    """The attributes are named and ordered as `subscribe` prints them. Durations are seconds."""

    def __init__(
        self,
        queue: str,
        filter: str | None = None,
        select: str = "since_last_read",
        limit: int | None = None,
        consume: str = "on_read",
        share: str = "all",
        every: int | None = None,
        template: str | None = None,
        lease: int = 600,
        max_attempts: int = 3,
        start: str = "all",
        max_held: int | None = None,
    ) -> None:
        self.queue = queue
        self.filter = filter
        self.select = select
        self.limit = limit
        self.consume = consume
        self.share = share
        self.every = every
        self.template = template
        self.lease = lease
        self.max_attempts = max_attempts
        self.start = start
        self.max_held = max_held

    @property
    def takes_leases(self) -> bool:
        return self.share == "one" and self.consume == "on_ack"

    def to_json(self) -> str:
        from tundish.text import jsontext

        return jsontext.compact({k: value for k, value in vars(self).items() if value is not None})


_CHOICES = {
    "select": ("since-last-read", "latest"),
    "consume": ("on-read", "on-ack"),
    "share": ("all", "one"),
    "start": ("all", "new"),
}


def make_rules(queue: str, given: dict[str, object]) -> Rules:
    """Check what a user gave for each rule. One that is None takes its default."""
    rules = Rules(values.check_queue(queue))
    for name, value in given.items():
        if value is not None:
            setattr(rules, name, _check_rule(name, value))
    if rules.select == "latest" and rules.limit is None:
        raise UsageError("--select latest needs --limit, the number of newest items to deliver")
    if rules.select == "latest" and rules.share == "one":
        raise UsageError("--select latest skips items, so it cannot be used with --share one")
    if rules.max_held is not None and not rules.takes_leases:
        raise UsageError("--max-held counts leases, so it needs --share one --consume on-ack")
    return rules


def _check_rule(name: str, value: object) -> object:
    flag = "--" + name.replace("_", "-")
    if name in ("filter", "template"):
        return values.check_expression(flag, value)
    if name in ("every", "lease"):
        return values.parse_duration(flag, value)
    if name not in _CHOICES:
        return values.check_number(flag, value, least=1)
    if not isinstance(value, str) or value.replace("_", "-") not in _CHOICES[name]:
        raise UsageError(f"{flag} must be {' or '.join(_CHOICES[name])}, not {quoted(str(value))}")
    return value.replace("-", "_")
