"""Creating, changing, checking, listing and deleting subscriptions."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.expiry import retire_at
from tundish.errors import EvaluatorError, ExpressionError, UsageError
from tundish.evaluator.guard import Evaluator
from tundish.evaluator.rule_program import check_rules
from tundish.hints import Iterable
from tundish.inbox import positions
from tundish.inbox.bindings import enrol
from tundish.inbox.lookup import rules_of
from tundish.inbox.subscribers import Subscriber
from tundish.records import Subscribed, Subscription
from tundish.rules import RULES, Rules, Spell, make_rules
from tundish.store import departures, leases, subscriptions
from tundish.store.engine import Engine
from tundish.text import quoted


def define(db: Engine, name: str, who: Subscriber | None, rules: Rules) -> Subscribed:
    with Evaluator() as evaluator:
        _compile(evaluator, rules)
    with db.write(create=True):
        db.lock_queue(rules.queue)
        db.lock_subscriptions([name])
        old = subscriptions.get(db, name)
        _set_rules(db, name, old, rules)
        newly_bound = who is not None and enrol(db, name, who, rules)
    if old is None:
        return Subscribed("created", None, newly_bound, rules)
    if old.queue == rules.queue:
        return Subscribed("replaced", None, newly_bound, rules)
    return Subscribed("moved", old.queue, newly_bound, rules)


def change(
    db: Engine, name: str, given: dict[str, object], unset: Iterable[str], spell: Spell
) -> Rules:
    values.check_name("subscription", name)
    changes = _changes(given, unset, spell)
    while True:
        with db.read():
            old = rules_of(db, name)
        rules = _with_changes(old, changes, spell)
        if changes.keys() & {"filter", "template", "share"}:
            with Evaluator() as evaluator:
                _compile(evaluator, rules)
        with db.write():
            db.lock_queue(rules.queue)
            db.lock_subscriptions([name])
            # jq runs with no lock held, so another change may have come first.
            if rules_of(db, name) == old:
                _set_rules(db, name, old, rules)
                return rules


def delete(db: Engine, name: str, force: bool) -> None:
    values.check_name("subscription", name)
    with db.write():
        db.lock_subscriptions([name])
        rules_of(db, name)
        subscribers = subscriptions.active_subscribers(db, name)
        if subscribers and not force:
            raise UsageError(
                f"{name} still has subscribers ({', '.join(subscribers)}): "
                f"unsubscribe them, or tundish delete {name} --force"
            )
        positions.forget_all(db, name)
        departures.remove_all(db, name)
        subscriptions.remove(db, name)
        db.announce(None)


def list_subscriptions(db: Engine) -> list[Subscription]:
    with db.read():
        everything, enrolled = subscriptions.everything(db), subscriptions.enrolled(db)
    return [Subscription(name, rules, enrolled.get(name, [])) for name, rules in everything.items()]


def check(db: Engine) -> list[str]:
    with db.read():
        everything = subscriptions.everything(db)
    faults = []
    with Evaluator() as evaluator:
        for name, rules in everything.items():
            try:
                _compile(evaluator, _with_changes(rules, {}, str))
            except (UsageError, ExpressionError, EvaluatorError) as fault:
                faults.append(f"subscription {name}: {fault}")
    return faults


def _changes(given: dict[str, object], unset: Iterable[str], spell: Spell) -> dict[str, object]:
    """The new value of each rule that is to change. None is its default."""
    changes = {rule: value for rule, value in given.items() if value is not None}
    if "queue" in changes:
        raise UsageError("a change keeps the queue; to move a subscription, subscribe again")
    if isinstance(unset, str):
        raise UsageError(f"unset must be a list of rules, such as [{quoted(unset)}]")
    known = [rule.name for rule in RULES if rule.name != "queue"]
    for word in unset:
        rule = word.replace("-", "_")
        if rule not in known:
            choices = ", ".join(spell(each).removeprefix("--") for each in known)
            raise UsageError(f"{spell('unset')} takes any of {choices}, not {quoted(word)}")
        if changes.get(rule) is not None:
            raise UsageError(f"{spell(rule)} cannot be both set and unset")
        changes[rule] = None
    return changes


def _with_changes(rules: Rules, changes: dict[str, object], spell: Spell) -> Rules:
    kept = {rule.name: getattr(rules, rule.name) for rule in RULES if rule.name != "queue"}
    return make_rules(rules.queue, {**kept, **changes}, spell)


def _compile(evaluator: Evaluator, rules: Rules) -> None:
    is_personal = check_rules(evaluator, rules.filter, rules.template)
    if is_personal and rules.share == "one":
        raise UsageError(
            "under share one all subscribers have one position, so the filter cannot use "
            "$subscriber, $repo or $branch"
        )


def _set_rules(db: Engine, name: str, old: Rules | None, rules: Rules) -> None:
    subscribers = subscriptions.subscribers(db, name)
    now = db.now()
    if old is None or old.queue != rules.queue:
        positions.forget_all(db, name)
        positions.start(db, name, rules, subscribers)
    else:
        leases.record_parked(db, name, now)
        if (old.share, rules.share) == ("one", "all"):
            positions.separate(db, name, subscribers)
        elif (old.share, rules.share) == ("all", "one"):
            positions.unite(db, name, rules, subscribers)
    if old is not None and old.expire != rules.expire:
        longer_by = (rules.expire or 0) - (old.expire or 0)
        subscriptions.move_expiry(db, name, longer_by, retire_at(now, rules.expire))
    subscriptions.save(db, name, rules)
    db.announce(None)
