"""Creating, joining, changing, leaving, listing and deleting subscriptions."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.expiry import retire_at
from tundish.errors import EvaluatorError, ExpressionError, UsageError
from tundish.evaluator.guard import Evaluator
from tundish.evaluator.rule_program import check_rules
from tundish.hints import Iterable
from tundish.inbox import bindings, positions
from tundish.inbox.lookup import bound_rules, rules_of
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Subscribed, Subscription
from tundish.rules import RULES, Rules, Spell, make_rules
from tundish.store import history, leases, places, subscriptions
from tundish.store.engine import Engine
from tundish.text import quoted


class Subscriptions(Part):
    def subscribe(
        self,
        name: str,
        subscriber: str | Subscriber | None = None,
        queue: str | None = None,
        *,
        spares_others: bool = False,
        **rules: object,
    ) -> Subscribed:
        """Bind a subscriber. With a queue, first create the subscription or replace its rules.

        Only a subscription with `auto=True` can do without a subscriber.
        `spares_others` refuses to change the rules of one that others hold.
        """

        spell = self.spell_rule
        values.check_name("subscription", name)
        who = None if subscriber is None else identify(subscriber)
        given = [rule for rule, value in rules.items() if value is not None]
        if queue is None and given:
            raise UsageError(
                f"{spell(given[0])} is a rule, and rules are set together with {spell('queue')}"
            )
        with self.pool.borrow() as db:
            if queue is not None and (who is not None or rules.get("auto")):
                return _define(db, name, who, make_rules(queue, rules, spell), spares_others)
            if who is None:
                raise UsageError(f"subscribe needs a subscriber, or {spell('auto')}")
            return _join(db, name, who)

    def change(self, name: str, *, unset: Iterable[str] = (), **rules: object) -> Rules:
        """Set some rules, put those named in `unset` back to their defaults, and keep the rest."""
        values.check_name("subscription", name)
        changes = _changes(rules, unset, self.spell_rule)
        with self.pool.borrow() as db:
            while True:
                with db.read():
                    old = rules_of(db, name)
                new = _with_changes(old, changes, self.spell_rule)
                if changes.keys() & {"filter", "template", "share"}:
                    with Evaluator() as evaluator:
                        _compile(evaluator, new)
                with db.write():
                    db.lock_queue(new.queue)
                    db.lock_subscriptions([name])
                    # jq runs with no lock held, so another change may have come first.
                    if rules_of(db, name) == old:
                        _set_rules(db, name, old, new)
                        return new

    def unsubscribe(self, name: str, subscriber: str | Subscriber) -> None:
        who = identify(subscriber)
        values.check_name("subscription", name)
        with self.pool.borrow() as db, db.write():
            db.lock_subscriptions([name])
            if name not in bindings.yet_to_leave(db, who):
                bound_rules(db, name, who.name)
            bindings.leave(db, name, who)

    def unsubscribe_all(self, subscriber: str | Subscriber) -> list[str]:
        """Leave every subscription, and return their names."""
        who = identify(subscriber)
        with self.pool.borrow() as db, db.write():
            names = bindings.yet_to_leave(db, who)
            db.lock_subscriptions(sorted(names))
            left = sorted(names & bindings.yet_to_leave(db, who))
            for name in left:
                bindings.leave(db, name, who)
            return left

    def delete(self, name: str, *, force: bool = False) -> None:
        values.check_name("subscription", name)
        with self.pool.borrow() as db, db.write():
            db.lock_subscriptions([name])
            rules_of(db, name)
            subscribers = subscriptions.active_subscribers(db, name)
            if subscribers and not force:
                raise UsageError(
                    f"{name} still has subscribers ({', '.join(subscribers)}): "
                    f"unsubscribe them, or tundish delete {name} --force"
                )
            positions.forget_all(db, name)
            places.remove_departures(db, name)
            subscriptions.remove(db, name)
            db.announce(None)

    def subscriptions(self) -> list[Subscription]:
        with self.pool.borrow() as db, db.read():
            everything, enrolled = subscriptions.everything(db), subscriptions.enrolled(db)
        return [
            Subscription(name, rules, enrolled.get(name, [])) for name, rules in everything.items()
        ]

    def check(self) -> list[str]:
        """What is wrong with the subscriptions' rules and expressions."""
        with self.pool.borrow() as db, db.read():
            everything = subscriptions.everything(db)
        faults = []
        with Evaluator() as evaluator:
            for name, rules in everything.items():
                try:
                    _compile(evaluator, _with_changes(rules, {}, str))
                except (UsageError, ExpressionError, EvaluatorError) as fault:
                    faults.append(f"subscription {name}: {fault}")
        return faults


def _join(db: Engine, name: str, who: Subscriber) -> Subscribed:
    # This is also how the rules are read, and reading waits for no writer.
    with db.read():
        rules = rules_of(db, name)
        if subscriptions.is_enrolled(db, name, who.name, with_place=who.is_here):
            return Subscribed(None, None, False, rules)
    with db.write():
        db.lock_subscriptions([name])
        rules = rules_of(db, name)
        return Subscribed(None, None, bindings.enrol(db, name, who, rules), rules)


def _define(
    db: Engine, name: str, who: Subscriber | None, rules: Rules, spares_others: bool
) -> Subscribed:
    with Evaluator() as evaluator:
        _compile(evaluator, rules)
    with db.write(create=True):
        db.lock_queue(rules.queue)
        db.lock_subscriptions([name])
        old = subscriptions.get(db, name)
        holders = set(subscriptions.subscribers(db, name))
        others = sorted(holders - {who and who.name})
        if spares_others and old is not None and old != rules and (others or old.auto):
            raise UsageError(
                f"{name} is also held by {', '.join(others) or 'every branch'}, so its rules stay; "
                "join it as it is by giving no queue, or choose another name"
            )
        _set_rules(db, name, old, rules)
        if who is not None:
            bindings.enrol(db, name, who, rules)
        newly_bound = who is not None and who.name not in holders
    if old is None:
        return Subscribed("created", None, newly_bound, rules)
    if old.queue == rules.queue:
        return Subscribed("replaced", None, newly_bound, rules)
    return Subscribed("moved", old.queue, newly_bound, rules)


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
    if old is not None and (old.share, old.expire) != (rules.share, rules.expire):
        subscriptions.catch_up(db, name, None)
    if old is None or old.queue != rules.queue:
        positions.forget_all(db, name)
        positions.start(db, name, rules, subscribers)
    else:
        leases.record_parked(db, name, now)
        if (old.share, rules.share) == ("one", "all"):
            positions.separate(db, name, subscribers)
        elif (old.share, rules.share) == ("all", "one"):
            positions.unite(db, name, rules, subscribers)
        if old.hears_all and not rules.hears_all:
            history.forget_overheard(db, name)
    if old is not None and old.expire != rules.expire:
        longer_by = (rules.expire or 0) - (old.expire or 0)
        subscriptions.move_expiry(db, name, longer_by, retire_at(now, rules.expire))
    subscriptions.save(db, name, rules)
    if rules.auto:
        bindings.join_the_known(db, name, rules)
    db.announce(None)
