"""`recall`: printing again what a subscriber was given."""

from __future__ import annotations

import heapq
from itertools import repeat

from tundish.config import values
from tundish.delivery import forms, messages
from tundish.delivery.brief.form import brief_form
from tundish.errors import ExpressionError, NotFoundError
from tundish.evaluator.guard import Evaluator
from tundish.evaluator.rule_program import RuleProgram, Variables
from tundish.hints import Iterable
from tundish.inbox.items import with_ids
from tundish.inbox.lookup import bound_rules
from tundish.inbox.names import find_subscriber
from tundish.inbox.part import Part
from tundish.inbox.subscribers import Subscriber
from tundish.records import Item
from tundish.rules import Rules
from tundish.store import items, listing, places, subscriptions
from tundish.store.engine import Engine
from tundish.text.secrets import read_masked

_SHORTEST_FORM = len("[q#1] 1\n")


DEFAULT_RECALL_LIMIT = 10


class Recalls(Part):
    def recall(
        self,
        name: str | None,
        subscriber: str | Subscriber,
        *,
        limit: int = DEFAULT_RECALL_LIMIT,
        unacked: bool = False,
        max_bytes: int | None = None,
    ) -> str:
        """The newest items that one subscription gave, or with None any, printed again."""
        budget = values.check_budget(max_bytes)
        if name is not None:
            values.check_name("subscription", name)
        values.check_number("--limit", limit, least=-1)
        count = min(budget // _SHORTEST_FORM, values.MAX_INTEGER if limit < 0 else limit)
        with self.pool.borrow() as db:
            with db.read():
                who = find_subscriber(db, subscriber)
                held = _held(db, name, who)
                newest = listing.newest_given(db, held, who.name, count, unacked)[:count]
                variables = places.variables(db, who.name, who.repo, who.branch)()
                replaced = items.replaced_among(db, [n for n, by in newest if held[by].is_per_key])
                now = db.now()
            ids: dict[str, list[int]] = {}
            for item_id, giver in newest:
                ids.setdefault(giver, []).append(item_id)
            found = [zip(repeat(by), with_ids(db, held[by].queue, ids[by])) for by in ids]
            with Evaluator() as evaluator:
                printed = (
                    (
                        giver,
                        item.id,
                        _marked(
                            item,
                            _form(evaluator, held[giver], variables, item, budget, now),
                            item.id in replaced,
                        ),
                    )
                    for giver, item in heapq.merge(*found, key=lambda pair: -pair[1].id)
                )
                return _within(budget, printed, who.name).decode()


def _held(db: Engine, name: str | None, who: Subscriber) -> dict[str, Rules]:
    """The named subscription, or all that the subscriber holds."""
    if name is not None:
        return {name: bound_rules(db, name, who.name)}
    found = subscriptions.held_by(db, who.name)
    # A branch holds nothing until its first pull, which is no mistake of anybody's.
    if not found and not who.is_here:
        raise NotFoundError(
            f"{who.name} holds no subscription, so there is nothing to recall: "
            f"tundish subscribe <name> --as {who.name}"
        )
    return found


def _form(
    evaluator: Evaluator, rules: Rules, variables: Variables, item: Item, room: int, now: int
) -> bytes:
    def masked(text: str) -> str:
        return read_masked(lambda _: text, 2 * room)  # too long to fit, even if it is all CRLF

    if rules.brief:
        return brief_form(item)
    if rules.template is None and (text := messages.text_of(item, now)):
        return forms.template_form(item, masked(text), tagged=True)
    try:
        if rules.template is not None and (
            output := RuleProgram(evaluator, None, rules.template, variables).render(item)
        ):
            return forms.template_form(item, masked(output), tagged=True)
    except ExpressionError as error:
        return forms.masked_form(item, masked(item.payload_json), error.verbatim)
    return forms.masked_form(item, masked(item.payload_json))


def _marked(item: Item, form: bytes, is_replaced: bool) -> bytes:
    end_of_tag = b"#%d] " % item.id
    return form.replace(end_of_tag, end_of_tag + b"(replaced) ", 1) if is_replaced else form


def _within(room: int, newest_first: Iterable[tuple[str, int, bytes]], subscriber: str) -> bytes:
    """The newest that fit, under their subscriptions' headings. As in a pull, one always does."""

    def heading(name: str) -> bytes:
        return f"tundish: recall subscription={name} subscriber={subscriber}\n".encode()

    kept: dict[str, list[bytes]] = {}
    for name, item_id, text in newest_first:
        room -= 0 if name in kept else len(heading(name))
        if len(text) > room:
            if not kept:
                return heading(name) + forms.cut(text, item_id, room)
            break
        kept.setdefault(name, []).append(text)
        room -= len(text)
    return b"".join(heading(name) + b"".join(reversed(kept[name])) for name in sorted(kept))
