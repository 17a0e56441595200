"""Creating, changing, checking and removing subscriptions and their bindings."""

from __future__ import annotations

from tundish.config import values
from tundish.delivery.cursors import SHARED, Cursor, merge
from tundish.delivery.expiry import retire_at
from tundish.delivery.rules import make_rules
from tundish.errors import EvaluatorError, ExpressionError, UsageError
from tundish.evaluator import programs
from tundish.evaluator.guard import Evaluator
from tundish.inbox.lookup import bound_rules, rules_of
from tundish.records import Subscribed
from tundish.store import acks, cursors, items, leases, outcomes, subscriptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.delivery.rules import Rules, Spell
    from tundish.store.engines.base import Engine


def subscribe(
    db: Engine,
    name: str,
    subscriber: str,
    queue: str | None,
    given: dict[str, object],
    spell: Spell,
) -> Subscribed:
    values.check_name("subscription", name)
    values.check_name("subscriber", subscriber)
    if queue is None:
        for rule, value in given.items():
            if value is not None:
                raise UsageError(
                    f"{spell(rule)} is a rule, and rules are set together with {spell('queue')}"
                )
        return _join(db, name, subscriber)
    rules = make_rules(queue, given, spell)
    with Evaluator() as evaluator:
        _compile(evaluator, rules)
    with db.write(create=True):
        db.lock_queue(queue)
        db.lock_subscriptions([name])
        change, moved_from = _set_rules(db, name, rules)
        return Subscribed(change, moved_from, bind(db, name, subscriber, rules), rules)


def unsubscribe(db: Engine, name: str, subscriber: str) -> None:
    values.check_name("subscription", name)
    values.check_name("subscriber", subscriber)
    with db.write():
        db.lock_subscriptions([name])
        bound_rules(db, name, subscriber)
        unbind(db, name, subscriber)


def delete(db: Engine, name: str, force: bool) -> None:
    values.check_name("subscription", name)
    with db.write():
        db.lock_subscriptions([name])
        rules_of(db, name)
        subscribers = subscriptions.subscribers(db, name)
        if subscribers and not force:
            raise UsageError(
                f"{name} still has subscribers ({', '.join(subscribers)}): "
                f"unsubscribe them, or tundish delete {name} --force"
            )
        _forget_history(db, name)
        subscriptions.remove(db, name)


def check(db: Engine) -> list[str]:
    with db.read():
        everything = subscriptions.everything(db)
    faults = []
    with Evaluator() as evaluator:
        for name, rules in everything.items():
            given = dict(vars(rules))
            try:
                _compile(evaluator, make_rules(given.pop("queue"), given))
            except (UsageError, ExpressionError, EvaluatorError) as fault:
                faults.append(f"subscription {name}: {fault}")
    return faults


def _compile(evaluator: Evaluator, rules: Rules) -> None:
    if rules.filter is not None:
        evaluator.check("--filter", rules.filter, programs.FILTER)
    if rules.template is not None:
        evaluator.check("--template", rules.template, programs.TEMPLATE)
    given = [f"--{rule}" for rule in ("filter", "template") if getattr(rules, rule) is not None]
    if given:
        evaluator.check_program(
            " with ".join(given), programs.for_rules(rules.filter, rules.template)
        )


def _join(db: Engine, name: str, subscriber: str) -> Subscribed:
    # This is also how the rules are read, and reading waits for no writer.
    with db.read():
        rules = rules_of(db, name)
        if subscriptions.is_bound(db, name, subscriber):
            return Subscribed(None, None, False, rules)
    with db.write():
        db.lock_subscriptions([name])
        rules = rules_of(db, name)
        return Subscribed(None, None, bind(db, name, subscriber, rules), rules)


def bind(db: Engine, name: str, subscriber: str, rules: Rules, by_itself: bool = False) -> bool:
    """Bind under the subscription's lock. Returns whether the binding is new."""
    is_new = not subscriptions.is_bound(db, name, subscriber)
    if is_new or not by_itself:
        subscriptions.bind(db, name, subscriber, by_itself, retire_at(db.now(), rules.expire))
    if is_new and rules.share == "all":
        cursor = _starting_cursor(db, rules)
        cursors.save(db, name, subscriber, cursor)
        outcomes.add_span(db, name, subscriber, 0, cursor.position, "skipped")
    db.announce(None)
    return is_new


def unbind(db: Engine, name: str, subscriber: str) -> None:
    acks.forget_subscriber(db, name, subscriber)
    cursors.remove(db, name, subscriber)
    subscriptions.unbind(db, name, subscriber)


def _set_rules(db: Engine, name: str, rules: Rules) -> tuple[str, str | None]:
    """Returns the kind of change, and the queue that the subscription left, if it left one."""
    old = subscriptions.get(db, name)
    subscribers = subscriptions.subscribers(db, name)
    if old is not None and old.queue == rules.queue:
        leases.record_parked(db, name, db.now())
        if old.share != rules.share:
            _change_share(db, name, rules, subscribers)
        subscriptions.save(db, name, rules)
        return "replaced", None
    _forget_history(db, name)
    _place_readers(db, name, rules, subscribers, _starting_cursor(db, rules))
    subscriptions.save(db, name, rules)
    return ("created", None) if old is None else ("moved", old.queue)


def _change_share(db: Engine, name: str, rules: Rules, subscribers: list[str]) -> None:
    if rules.share == "all":
        cursor = cursors.get(db, name, SHARED)
        cursor.parked += leases.count_unreported(db, name, db.now(), values.MAX_INTEGER)
        leases.remove_through(db, name, values.MAX_INTEGER)
    elif subscribers:
        cursor = merge([cursors.get(db, name, subscriber) for subscriber in subscribers])
    else:
        cursor = _starting_cursor(db, rules)
    cursors.remove_all(db, name)
    _place_readers(db, name, rules, subscribers, cursor)


def _place_readers(
    db: Engine, name: str, rules: Rules, subscribers: list[str], cursor: Cursor
) -> None:
    for reader in [SHARED] if rules.share == "one" else subscribers:
        cursors.save(db, name, reader, cursor)


def _starting_cursor(db: Engine, rules: Rules) -> Cursor:
    return Cursor(items.newest_id(db, rules.queue) if rules.start == "new" else 0)


def _forget_history(db: Engine, name: str) -> None:
    cursors.remove_all(db, name)
    acks.remove_all(db, name)
    leases.remove_through(db, name, values.MAX_INTEGER)
