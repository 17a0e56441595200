from __future__ import annotations

import shlex

from tundish.cli.call import Call
from tundish.errors import UsageError
from tundish.hints import Any
from tundish.inbox.subscribers import identify
from tundish.inbox.subscriptions import Subscriptions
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
from tundish.text import escape_controls

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def subscribe(call: Call) -> None:
    name, subscriber = call["name"], call["as"]
    if subscriber is None and not call.is_on("auto"):
        raise UsageError("subscribe needs --as <subscriber>; see tundish help subscribe")
    who = None if subscriber is None else identify(subscriber)
    done = call.open(Subscriptions).subscribe(
        name, who, spares_others=call.is_tool, **_given_rules(call)
    )
    lines = []
    if done.change == "created":
        lines.append(f"created {name}")
    elif done.change == "replaced":
        lines.append(f"replaced the rules of {name}")
    elif done.moved_from is not None:
        old_queue = escape_controls(done.moved_from)
        lines.append(f"moved {name} from {old_queue}; its positions, acks, and leases were reset")
    if who is not None and done.newly_bound:
        lines.append(f"bound {who.name} to {name}")
    if done.change is not None:
        _warn_of_flood(call, done.rules)
    call.print("\n".join([*lines, f"rules: {done.rules.to_json()}"]))


def change(call: Call) -> None:
    unset = [] if call["unset"] is None else [word.strip() for word in call["unset"].split(",")]
    rules = call.open(Subscriptions).change(call["name"], unset=unset, **_given_rules(call))
    _warn_of_flood(call, rules)
    call.print(f"changed {call['name']}\nrules: {rules.to_json()}")


def unsubscribe(call: Call) -> None:
    if (call["name"] is not None) == call.is_on("all"):
        raise UsageError("unsubscribe needs either <name> or --all; see tundish help unsubscribe")
    who = identify(call["as"])
    if call.is_on("all"):
        names = call.open(Subscriptions).unsubscribe_all(who)
    else:
        call.open(Subscriptions).unsubscribe(call["name"], who)
        names = [call["name"]]
    for name in names:
        call.print(f"unbound {who.name} from {name}; its read position was removed")
    if not names:
        call.warn(f"{who.name} holds no subscription")


def delete(call: Call) -> None:
    call.open(Subscriptions).delete(call["name"], force=call.is_on("force"))
    call.print(f"deleted {call['name']}")


def subscriptions(call: Call) -> None:
    for each in call.open(Subscriptions).subscriptions():
        call.print(each.to_json() if call.is_on("json") else "\n".join(_as_commands(each)))


def check(call: Call) -> int:
    faults = call.open(Subscriptions).check()
    for fault in faults:
        call.warn(fault)
    if faults:
        return UsageError.exit_code
    call.print("ok")
    return 0


def _given_rules(call: Call) -> dict[str, Any]:
    return {rule.name: call[rule.name] for rule in RULES}


def _warn_of_flood(call: Call, rules: Rules) -> None:
    if rules.auto and rules.filter is None and rules.start != "new":
        call.warn(
            "with neither --filter nor --start new, every new branch will get the whole queue, "
            "less what is addressed to others"
        )


def _as_commands(subscription: Subscription) -> list[str]:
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
