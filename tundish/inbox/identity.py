"""Who is meant by a subscriber's name."""

from __future__ import annotations

from tundish.config import values
from tundish.records import Record

HERE = "@here"


class Subscriber(Record):
    """A name and, for one that `@here` gave, what git says of its folder."""

    def __init__(
        self,
        name: str,
        is_here: bool = False,
        host: str | None = None,
        repo: str | None = None,
        branch: str | None = None,
    ) -> None:
        self.name = name
        self.is_here = is_here
        self.host = host
        self.repo = repo
        self.branch = branch


def identify(subscriber: str | Subscriber, folder: str = ".") -> Subscriber:
    if isinstance(subscriber, Subscriber):
        return subscriber
    return Subscriber(values.check_name("subscriber", subscriber))
