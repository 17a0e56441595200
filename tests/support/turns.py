"""Plans one subscription's turn from a sketch of its queue, with no database and no jq."""

from tundish.delivery import offer as offers
from tundish.delivery import selection
from tundish.delivery.cursors import Cursor
from tundish.delivery.offer import Budget, Candidate, Offer, OutOfTimeError, TooSlowError
from tundish.errors import ExpressionError
from tundish.rules import make_rules

SKETCH = {
    "o": "an open delivery to repeat, which lies behind the position",
    "r": "a retry, which lies behind the position",
    "p": "a postponed match, which lies behind the position",
    "m": "a match",
    ".": "no match",
    "e": "a filter error",
    "a": "a match that is already acked",
    "f": "a match whose template fails",
    "T": "time runs out in its filter",
    "t": "time runs out in its template",
    "S": "too slow in its filter",
    "s": "too slow in its template",
}
BEHIND = {"o": offers.REPEAT, "r": offers.RETRY, "p": offers.POSTPONED}
PAGE = 7


class Evaluation:
    def __init__(self, marks):
        self.marks, self.filtered = marks, []

    def judge(self, items):
        for item in items:
            self.filtered.append(item.id)
            mark = self.marks[item.id]
            if mark == "T":
                raise OutOfTimeError
            failures = {"e": ExpressionError(f"bad {item.id}"), "S": TooSlowError("slow")}
            yield failures.get(mark, mark != ".")

    def render(self, item):
        failures = {"f": ExpressionError("broken"), "t": OutOfTimeError, "s": TooSlowError("slow")}
        if failure := failures.get(self.marks[item.id]):
            raise failure
        return item.payload_json[1:-1]

    def load(self, item, characters=None):
        return item

    whole = load


def make_offer(sketch, texts=None, cursor=None, name="s", **rules):
    """Item n is the sketch's nth mark, and its template prints `texts[n]`, or else `item n`."""
    assert set(sketch) <= set(SKETCH)
    marks = dict(enumerate(sketch, 1))
    texts = {n: f"item {n}" for n in marks} | (texts or {})
    rules = make_rules("q", {"filter": "sketch", "template": "sketch", **rules})
    cursor = cursor or Cursor(sum(map(sketch.count, BEHIND)))

    def pages(ids, newest_first=False):
        items = [
            Candidate(
                BEHIND.get(marks[n], offers.UNREAD),
                len(texts[n]) + 2,
                offers.SKIPPED if marks[n] == "a" else None,
                *(n, "q", None, f'"{texts[n]}"', 0),
            )
            for n in (ids[::-1] if newest_first else ids)
        ]
        return iter([items[start : start + PAGE] for start in range(0, len(items), PAGE)])

    def marked(mark):
        return [n for n in marks if marks[n] == mark]

    offer = Offer(name, "w1", rules, cursor)
    unread, is_latest = list(marks)[cursor.position :], rules.select == "latest"
    offer.repeats, offer.retries = pages(marked("o")), pages(marked("r"))
    offer.postponed, offer.unread = pages(marked("p"), is_latest), pages(unread, is_latest)
    offer.has_unread = bool(unread)
    offer.unread_before = lambda end, count: [n for n in unread[::-1] if n < end][:count]
    offer.free_leases = rules.max_held or offer.free_leases
    return offer, Evaluation(marks)


def make_budget(room, is_first=True):
    """`room` bytes, which unless `is_first` are what an earlier subscription left. None is JSON."""
    if is_first:
        return Budget(room, is_json=room is None)
    budget = Budget(room + 1)
    budget.spend(b"\n")
    return budget


def plan(sketch, room=1024, is_first=True, thorough=False, **options):
    return selection.plan(*make_offer(sketch, **options), make_budget(room, is_first), thorough)


def status(delivered=0, more=0, unacked=0, parked=0, errors=0, dropped=0, lease=0, name="s"):
    return (
        f"tundish: subscription={name} subscriber=w1 delivered={delivered} more={more} "
        f"unacked={unacked} parked={parked} errors={errors} dropped={dropped} lease={lease}\n"
    ).encode()
