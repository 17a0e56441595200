"""What passes between tundish and any host: its events, and the signs of a greeting or a wake."""

from __future__ import annotations

START, PROMPT, TOOL, STOP = "start", "prompt", "tool", "stop"
GREETING_MARK = "You are the subscriber"
WAKE_LINE = "tundish: an item is waiting in your inbox."
# Python itself exits 2 when its file is missing, so 2 cannot be what asks for a paid turn.
WAKE_EXIT = 75
WAKER_SECONDS = 7 * 86400  # how long a host is told to let the waker run


class Event:
    def __init__(self, name: str, moment: str, session: str | None, folder: str | None) -> None:
        self.name = name  # the host's own word for it
        self.moment = moment
        self.session = session
        self.folder = folder
        self.takes_items = True
        self.needs_greeting = moment == START
        self.takes_greeting = True  # If a start does not, the session's next prompt is greeted.
        self.is_from_person = False
        # The person has left a session for this one, and a wake would run the old one unseen.
        self.follows_abandoned_session = False

    def place(self, last: str | None) -> str | None:
        """Where `@here` is. A tool may work in another agent's folder, so it moves no session."""
        return (last or self.folder) if self.moment == TOOL else (self.folder or last or ".")
