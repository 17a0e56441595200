"""A subscription's rules. Each is declared once, here, for the flags, the checks and the store."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import UsageError
from tundish.hints import Any, Callable, Record, Sequence
from tundish.text import quoted

Spell = Callable[[str], str]  # a rule's name as its user wrote it: a flag, or a keyword

QUEUE, JQ, CHOICE, COUNT, INTEGER = "queue", "jq", "choice", "count", "integer"
DURATION, SWITCH = "duration", "switch"
AUTO_EXPIRE_SECONDS = 14 * 86400


class Rule:
    def __init__(
        self,
        name: str,
        kind: str,
        column: str,
        help: str,
        default: object = None,
        choices: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.kind = kind
        self.column = column
        self.help = help
        self.default = choices[0].replace("-", "_") if choices else default
        self.choices = choices

    def check(self, value: object, label: str) -> object:
        """The value as it is stored."""
        if self.kind == QUEUE:
            return values.check_queue(value)
        if self.kind == JQ:
            return values.check_expression(label, value)
        if self.kind == DURATION:
            return values.parse_duration(label, value)
        if self.kind == COUNT:
            return values.check_number(label, value, least=1)
        if self.kind == INTEGER:
            return values.check_number(label, value)
        if self.kind == SWITCH and isinstance(value, bool):
            return value
        if isinstance(value, str) and value.replace("_", "-") in self.choices:
            return value.replace("-", "_")
        *others, last = self.choices or ("true", "false")
        raise UsageError(f"{label} must be {', '.join(others)} or {last}, not {quoted(str(value))}")


# In the order in which `subscribe` prints them.
# fmt: off
RULES = (
    Rule("queue", QUEUE, "queue", "The queue to read. Rules that are left out take their defaults"),
    Rule("filter", JQ, "filter_jq", "Deliver only the items for which this is true"),
    Rule("select", CHOICE, "selection",
         "Oldest first (the default); only the newest --limit; or oldest first, less those "
         "that a later item with their key replaces",
         choices=("since-last-read", "latest", "latest-per-key")),
    Rule("limit", COUNT, "item_limit", "The most items in one pull"),
    Rule("consume", CHOICE, "consume",
         "Whether an item is done when read or when acked (default on-read)",
         choices=("on-read", "on-ack")),
    Rule("share", CHOICE, "share",
         "Whether each item goes to all subscribers or to one (default all)",
         choices=("all", "one")),
    Rule("every", DURATION, "every_seconds", "The least time between due pulls that deliver"),
    Rule("template", JQ, "template_jq", "How an item is printed (default: [queue#id] key payload)"),
    Rule("lease", DURATION, "lease_seconds", "How long a worker holds an item (default 10m)", 600),
    Rule("max_attempts", COUNT, "max_attempts",
         "The leases an item gets before it is parked (default 3)", 3),
    Rule("start", CHOICE, "start", "Begin with all retained items, or only new ones (default all)",
         choices=("all", "new")),
    Rule("max_held", COUNT, "max_held", "The most live leases that one subscriber may hold"),
    Rule("priority", INTEGER, "priority", "A due pull visits higher ones first (default 0)", 0),
    Rule("brief", SWITCH, "brief", "Print at most 700 bytes that tell what happened", False),
    Rule("auto", SWITCH, "auto", "Every @here subscriber joins by itself", False),
    Rule("expire", DURATION, "expire_seconds",
         "Retire a subscriber that has not pulled for this long (default with --auto: 14d)"),
    Rule("overhear", SWITCH, "overhear", "Also read the items that are addressed to others", False),
)
# fmt: on
_BY_NAME = {rule.name: rule for rule in RULES}
_SWITCHES = [rule.name for rule in RULES if rule.kind == SWITCH]
_DEFAULTS = {rule.name: rule.default for rule in RULES}


class Rules(Record):
    """A value for each of RULES. Durations are seconds."""

    queue: str
    filter: str | None
    select: str
    limit: int | None
    consume: str
    share: str
    every: int | None
    template: str | None
    lease: int
    max_attempts: int
    start: str
    max_held: int | None
    priority: int
    brief: bool
    auto: bool
    expire: int | None
    overhear: bool

    def __init__(self, queue: str, **others: object) -> None:
        vars(self).update(_DEFAULTS, queue=queue, **others)

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Rules:
        rules = cls.__new__(cls)  # A row needs no defaults, and every pull reads two.
        rules.__dict__ = cells = dict(zip(_BY_NAME, row))
        for name in _SWITCHES:
            cells[name] = bool(cells[name])
        return rules

    def to_row(self) -> list[object]:
        cells = [getattr(self, rule.name) for rule in RULES]
        return [int(cell) if isinstance(cell, bool) else cell for cell in cells]

    @property
    def takes_leases(self) -> bool:
        return self.share == "one" and self.consume == "on_ack"

    @property
    def is_per_key(self) -> bool:
        return self.select == "latest_per_key"

    @property
    def hears_all(self) -> bool:
        """Whether it reads addressed items whoever they are for. `share one` has no one reader."""
        return self.overhear or self.share == "one"

    def to_json(self) -> str:
        from tundish.text import jsontext

        is_set = {name: value for name, value in vars(self).items() if value or value == ""}
        return jsontext.compact(is_set)


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def make_rules(queue: str, given: dict[str, object], spell: Spell = str) -> Rules:
    """Check what a user gave for each rule. One that is None takes its default."""
    rules = Rules(values.check_queue(queue))
    for name, value in given.items():
        if name not in _BY_NAME:
            raise TypeError(f"{name} is not a rule")
        if value is not None:
            setattr(rules, name, _BY_NAME[name].check(value, spell(name)))
    if rules.auto and rules.expire is None:
        rules.expire = AUTO_EXPIRE_SECONDS
    if clash := _clash(rules):
        raise UsageError(clash.format_map({name: spell(name) for name in _BY_NAME}))
    return rules


def _clash(rules: Rules) -> str | None:
    if rules.select == "latest" and rules.limit is None:
        return "{select} latest needs {limit}, the number of newest items to deliver"
    if rules.select == "latest" and rules.share == "one":
        return "{select} latest skips items, so it cannot be used with {share} one"
    if rules.max_held is not None and not rules.takes_leases:
        return "{max_held} counts leases, so it needs {share} one {consume} on-ack"
    if rules.brief and rules.template is not None:
        return "{brief} and {template} both say how an item is printed, so give only one"
    if rules.auto and rules.share == "one":
        return "{auto} is for what concerns each branch, so it cannot be used with {share} one"
    return None
