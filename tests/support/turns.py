"""Plans one subscription's turn from a sketch of its queue, with no database and no jq."""

from tundish.delivery import turn
from tundish.delivery.cursors import Cursor
from tundish.delivery.rules import make_rules
from tundish.delivery.scan import OutOfTimeError
from tundish.errors import ExpressionError
from tundish.records import Item

SKETCH = {
    "r": "a retry, which lies behind the position",
    "m": "a match",
    ".": "no match",
    "e": "a filter error",
    "a": "a match that is already acked",
    "f": "a match whose template fails",
    "T": "time runs out in its filter",
    "t": "time runs out in its template",
}


class Expressions:
    def __init__(self, marks):
        self.marks, self.filtered = marks, []

    def matches(self, item):
        self.filtered.append(item.id)
        if self.marks[item.id] == "e":
            raise ExpressionError(f"bad {item.id}")
        if self.marks[item.id] == "T":
            raise OutOfTimeError
        return self.marks[item.id] != "."

    def render(self, item):
        if self.marks[item.id] == "f":
            raise ExpressionError("broken")
        if self.marks[item.id] == "t":
            raise OutOfTimeError
        return item.payload_json[1:-1]


def make_offer(sketch, texts=None, cursor=None, name="s", **rules):
    """Item n is the sketch's nth mark, and its template prints `texts[n]`, or else `item n`."""
    assert set(sketch) <= set(SKETCH)
    marks = dict(enumerate(sketch, 1))
    texts = {n: f"item {n}" for n in marks} | (texts or {})
    items = [Item(n, "q", None, f'"{texts[n]}"', 0) for n in marks]
    rules = make_rules("q", {"filter": "sketch", "template": "sketch", **rules})
    cursor = cursor or Cursor(sketch.count("r"))
    offer = turn.Offer(name, "w1", rules, cursor)
    unread = [(item, marks[item.id] == "a") for item in items[cursor.position :]]
    offer.retries = iter([item for item in items if marks[item.id] == "r"])
    offer.unread = iter(unread[::-1] if rules.select == "latest" else unread)
    offer.count_unread = lambda: len(unread)
    return offer, Expressions(marks)


def make_budget(room, is_first=True):
    """`room` bytes, which unless `is_first` are what an earlier subscription left."""
    if is_first:
        return turn.Budget(room)
    budget = turn.Budget(room + 1)
    budget.spend(b"\n")
    return budget


def plan(sketch, room=1024, is_first=True, **options):
    return turn.plan(*make_offer(sketch, **options), make_budget(room, is_first))


def status(delivered=0, more=0, unacked=0, parked=0, errors=0, dropped=0, lease=0, name="s"):
    return (
        f"tundish: subscription={name} subscriber=w1 delivered={delivered} more={more} "
        f"unacked={unacked} parked={parked} errors={errors} dropped={dropped} lease={lease}\n"
    ).encode()
