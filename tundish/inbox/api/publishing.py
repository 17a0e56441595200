from __future__ import annotations

from tundish.config import values
from tundish.inbox.api.base import Base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tundish.inbox.api.base import Duration


class Publishing(Base):
    def publish(
        self, queue: str, payload: object, key: str | None = None, *, dedupe: Duration | None = None
    ) -> int:
        """Publish anything that `json.dumps` takes, and return its id."""
        from tundish.inbox.publishing import serialize

        ids: list[int] = []
        self.publish_input(queue, [serialize(payload)], ids.extend, key=key, dedupe=dedupe)
        return ids[0]

    def publish_input(
        self,
        queue: str,
        chunks: Iterable[bytes],
        committed: Callable[[list[int]], object],
        *,
        each: bool = False,
        text: bool = False,
        jq: str | None = None,
        key: str | None = None,
        key_from: str | None = None,
        dedupe: Duration | None = None,
    ) -> None:
        """Publish bytes as the command does. `committed` is given the ids of each commit."""
        from tundish.inbox.publishing import Publisher, reader_for

        retention = self.config.retention(values.check_queue(queue))
        with self.pool.borrow() as db:
            publisher = Publisher(db, queue, retention, dedupe, committed)
            publisher.publish(reader_for(each, text), chunks, jq, key, key_from)
