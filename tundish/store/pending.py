"""The one query of an idle pull: which of a subscriber's subscriptions may have something."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine

_OUTLOOK = """
    SELECT s.name, s.share, s.max_held, s.filter_jq, b.next_at, b.passed_over,
        c.position, c.parked + c.errors + c.dropped,
        (SELECT MAX(id) FROM items WHERE queue = s.queue)
    FROM bindings b
    JOIN subscriptions s ON s.name = b.subscription
    JOIN cursors c ON c.subscription = b.subscription
        AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE b.subscriber END
    WHERE b.subscriber = :subscriber
    ORDER BY b.passed_over DESC, b.next_at, b.subscription"""


class Prospect:
    """A subscription at a glance. It may err, but only by promising something that is not there."""

    def __init__(
        self, name: str, is_due: bool, has_work: bool, has_retries: bool, evidence: object
    ) -> None:
        self.name = name
        self.is_due = is_due
        self.has_work = has_work
        self.has_retries = has_retries
        self.evidence = evidence  # while this stays equal, a pull would find the same items


def survey(db: Engine, subscriber: str, now: int) -> list[Prospect]:
    """The subscriber's subscriptions, in the order of a due pull."""
    prospects = []
    for row in db.query(_OUTLOOK, subscriber=subscriber):
        name, share, max_held, _, next_at, passed_over, position, owed, newest = row
        on_offer = (newest or 0) > position
        expired_at = None
        if share == "one":
            from tundish.store import leases

            expired_at, has_parked, held = leases.glance(db, name, subscriber, now, max_held)
            on_offer = (on_offer or expired_at is not None) and not (max_held and held >= max_held)
            owed = owed or has_parked
        is_due = bool(passed_over or next_at <= now)
        has_work = bool(on_offer or owed or passed_over)
        evidence = (row, expired_at, on_offer)
        prospects.append(Prospect(name, is_due, has_work, expired_at is not None, evidence))
    return prospects
