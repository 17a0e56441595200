"""A subscription as the shell commands that make it again."""

from __future__ import annotations

import shlex

from tundish.records import Subscription
from tundish.rules import (
    AUTO_EXPIRE_SECONDS,
    CHOICE,
    DURATION,
    RULES,
    SWITCH,
    Rules,
    as_flag,
)

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def as_commands(subscription: Subscription) -> list[str]:
    name, rules = subscription.name, subscription.rules
    bindings = [_flag("--as", subscriber) for subscriber in subscription.subscribers]
    if not bindings and not rules.auto:
        command = _subscribe(name, "--as <subscriber>", *_rule_flags(rules))
        return [f"# {line}" for line in command.split("\n")]
    first = _subscribe(name, *bindings[:1], *_rule_flags(rules))
    return [first, *(_subscribe(name, binding) for binding in bindings[1:])]


def _subscribe(name: str, *flags: str) -> str:
    words = [*flags, "--", name] if name.startswith("-") else [name, *flags]
    return " ".join(["tundish subscribe", *words])


def _rule_flags(rules: Rules) -> list[str]:
    flags = []
    for rule in RULES:
        flag, value = as_flag(rule.name), getattr(rules, rule.name)
        default = AUTO_EXPIRE_SECONDS if rule.name == "expire" and rules.auto else rule.default
        if value == default:
            continue
        if rule.kind == CHOICE:
            value = value.replace("_", "-")
        elif rule.kind == DURATION:
            value = next(f"{value // n}{unit}" for unit, n in _UNITS.items() if value % n == 0)
        flags.append(flag if rule.kind == SWITCH else _flag(flag, str(value)))
    return flags


def _flag(flag: str, value: str) -> str:
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
