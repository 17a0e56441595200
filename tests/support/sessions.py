"""A hook's events, played in the tests' own process."""

import contextlib

from tundish import NotFoundError
from tundish.store.pending import Visit


def visit(inbox, who, moment, session="one", host="claude", **options):
    """The text that the hook would give. An agent may have nothing to join."""
    event = Visit(session, moment, host, "machine", "/work")
    with contextlib.suppress(NotFoundError):
        stops = moment == "stop"
        return inbox.pull(None, who, event=event, thorough=True, only_items=stops, **options).text
    return ""


def lines(inbox, *arguments, **options):
    """The same, without its status lines."""
    text = visit(inbox, *arguments, **options)
    return [line for line in text.splitlines() if not line.startswith("tundish: subscription=")]
