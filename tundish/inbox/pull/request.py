"""A pull. Most end here, with one read that finds nothing to do."""

from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import ExpressionError, NotFoundError
from tundish.hints import Callable, Row
from tundish.inbox.subscribers import Subscriber
from tundish.records import Delivery
from tundish.store import pending as queries
from tundish.store.engine import LOCK_WAIT_SECONDS, Engine
from tundish.store.pending import Pending

Emit = Callable[[Delivery], object]

DEFAULT_MAX_BYTES = 1024
LEAST_MAX_BYTES = 400


def check_budget(max_bytes: int | None) -> int:
    if max_bytes is None:
        return DEFAULT_MAX_BYTES
    return values.check_number("--max-bytes", max_bytes, least=LEAST_MAX_BYTES)


class Pull:
    """`Inbox.pull` explains the options."""

    def __init__(
        self,
        name: str | None,
        who: Subscriber,
        max_bytes: int | None = None,
        deadline: Deadline | None = None,
        *,
        is_json: bool = False,
        peek: bool = False,
        only_items: bool = False,
        thorough: bool = False,
        event: tuple[str, str] | None = None,
    ) -> None:
        self.name = None if name is None else values.check_name("subscription", name)
        self.who = who
        self.subscriber = who.name
        self.max_bytes = max_bytes
        self.deadline = deadline or Deadline()
        self.is_json = is_json
        self.peek = peek
        self.only_items = only_items
        self.thorough = thorough
        self.session, self.moment = event or ("", "")
        # Only these events show that the model has not run since an earlier delivery.
        self.again = self.moment if self.moment in ("start", "prompt") else ""
        self.lock_wait: float = LOCK_WAIT_SECONDS
        self.held: list[Pending] = []  # as of the latest look
        self.has_advanced = False  # whether the latest attempt got somewhere, but not to the end
        # Each subscription's filter and its verdicts, so that no item is evaluated twice.
        self.verdicts: dict[str, tuple[str, dict[int, bool | ExpressionError]]] = {}

    def attempt(self, db: Engine, emit: Emit | None) -> Delivery:
        conflicts, self.has_advanced = 0, False
        while seen := self.look(db):
            from tundish.inbox.pull.commit import deliver

            delivery = deliver(db, self, seen, emit, conflicts)
            if delivery is not None:
                return delivery
            conflicts += 1
        return self.nothing()

    def persist(self, db: Engine, emit: Emit | None) -> Delivery:
        """A turn writes only so many outcomes, so getting past more takes several attempts."""
        while True:
            delivery = self.attempt(db, emit)
            if delivery or not self.has_advanced or self.deadline.left_to_evaluate() <= 0:
                return delivery

    def nothing(self) -> Delivery:
        return Delivery(b"", [], self.is_json)

    def look(self, db: Engine) -> list[Pending]:
        """The subscriptions that may have something for this pull, in its order."""
        chores = self._glance(db)
        if chores and not self.peek:
            from tundish.inbox.pull.chores import do_chores

            if do_chores(db, self, chores):
                self._glance(db)
        return self._with_work(db)

    def is_idle(self, db: Engine) -> bool:
        chores = self._glance(db)
        # One that holds nothing, and has nothing to join, gets its error whatever else is due.
        return not any(kind == queries.JOIN for kind, _ in chores) and not (
            self._with_work(db) or chores
        )

    def _glance(self, db: Engine) -> list[Row]:
        """Learn what the subscriber holds, and return its chores."""
        confirming = self.session if self.session and not self.again else None
        with db.read(self.deadline):
            held = self.survey(db)
            chores = queries.chores(db, self.subscriber, self.who.is_here, confirming)
        self.held = held()
        return chores()

    def _with_work(self, db: Engine) -> list[Pending]:
        if not self.held:
            raise self._holds_nothing(db)
        return [each for each in self.held if self.has_work(each)]

    def survey(self, db: Engine) -> Callable[[], list[Pending]]:
        asked = [queries.survey(db, self.subscriber, self.name, self.session, self.again)]
        if self.peek:  # It joins nothing, but prints what a pull that did would.
            who = self.who
            asked.append(queries.survey_as_if_joined(db, who.name, self.name, who.is_here))
        is_named = self.name is not None
        return lambda: sorted(
            [Pending(row, is_named) for rows in asked for row in rows()], key=lambda p: p.order
        )

    def has_work(self, pending: Pending) -> bool:
        reports = pending.has_counts and not self.only_items
        return pending.has_items or pending.passed_over or reports

    def _holds_nothing(self, db: Engine) -> NotFoundError:
        if self.name is None:
            return NotFoundError(
                f"{self.subscriber} holds no subscription, so nothing can be due: "
                f"tundish subscribe <name> --as {self.subscriber}"
            )
        from tundish.inbox.lookup import bound_rules

        with db.read(self.deadline):
            bound_rules(db, self.name, self.subscriber)
        return NotFoundError(f"{self.subscriber} was not bound to {self.name}; try again")
