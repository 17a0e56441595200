"""A pull. Most end here, with one read that finds nothing to do."""

from __future__ import annotations

from tundish.config import values
from tundish.deadline import Deadline
from tundish.errors import NotFoundError
from tundish.records import Delivery
from tundish.store import pending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tundish.store.engines.base import Engine
    from tundish.store.pending import Prospect

DEFAULT_MAX_BYTES = 1024
LEAST_MAX_BYTES = 400


class Pull:
    def __init__(
        self,
        name: str | None,
        subscriber: str,
        max_bytes: int | None,
        is_json: bool,
        deadline: Deadline | None,
    ) -> None:
        self.name = None if name is None else values.check_name("subscription", name)
        self.subscriber = values.check_name("subscriber", subscriber)
        self.max_bytes = DEFAULT_MAX_BYTES if max_bytes is None else max_bytes
        values.check_number("--max-bytes", self.max_bytes, least=LEAST_MAX_BYTES)
        self.is_json = is_json
        self.deadline = deadline or Deadline()

    def attempt(
        self, db: Engine, emit: Callable[[Delivery], object] | None, peek: bool, only_items: bool
    ) -> Delivery:
        while prospects := self.look(db):
            from tundish.inbox.delivering import deliver

            delivery = deliver(db, self, prospects, emit, peek, only_items)
            if delivery is not None:
                return delivery
        return self.nothing()

    def nothing(self) -> Delivery:
        return Delivery(b"", [], self.is_json)

    def look(self, db: Engine) -> list[Prospect]:
        with db.read(self.deadline):
            return self.prospects(db, db.now())

    def prospects(self, db: Engine, now: int) -> list[Prospect]:
        """The subscriptions that may have something for this pull, in its order."""
        held = pending.survey(db, self.subscriber, now)
        if self.name is not None:
            held = [prospect for prospect in held if prospect.name == self.name]
            if not held:
                from tundish.inbox.lookup import bound_rules

                bound_rules(db, self.name, self.subscriber)
        elif not held:
            raise NotFoundError(
                f"{self.subscriber} holds no subscription, so nothing can be due: "
                f"tundish subscribe <name> --as {self.subscriber}"
            )
        return [p for p in held if p.has_work and (p.is_due or self.name is not None)]
