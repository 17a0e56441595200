"""What a hook is told by its flags, and so what `install` writes."""

from __future__ import annotations

from tundish.config.values import check_number
from tundish.system import getenv
from tundish.text import hide_passwords

MAX_BUDGET = 8000
# Which names the subscriber, if both --as and $TUNDISH_AS do. For hooks it is the variable, so that
# several agents can share one settings file.
FLAG_WINS, VARIABLE_WINS = "flag", "variable"


def choose_subscriber(flag: str | None, order: str) -> str | None:
    variable = getenv("TUNDISH_AS")
    return variable if variable and (flag is None or order == VARIABLE_WINS) else flag


class Options:
    """A hook's flags."""

    def __init__(
        self,
        subscriber: str | None,
        *,
        database: str | None = None,
        config: str | None = None,
        max_bytes: int | None = None,
        receipts: bool = False,
        notify: bool = False,
        wake: bool = False,
        max_wakes: int | None = None,
    ) -> None:
        self.subscriber = subscriber
        self.database = database
        self.config = config
        self.max_bytes = max_bytes and min(max_bytes, MAX_BUDGET)
        self.receipts = receipts
        self.notify = notify
        self.wake = wake
        self.max_wakes = max_wakes
        if max_wakes is not None:
            check_number("--max-wakes", max_wakes, least=1)

    def cap_notice(self, wakes: int) -> str | None:
        """What to tell the person, if a session with this many wakes may have no more."""
        if self.max_wakes is None or wakes < self.max_wakes:
            return None
        return (
            f"waking is paused after {wakes} wake{'s' * (wakes > 1)} with no "
            "prompt from you; items wait, and your next prompt turns it on again"
        )

    def inbox_flags(self) -> str:
        """What another command must add to reach this one's inbox, as text to show."""
        if not (self.database or self.config):
            return ""
        from shlex import quote

        given = {"--db": self.database, "--config": self.config}
        flags = [f" {flag} {quote(value)}" for flag, value in given.items() if value]
        return hide_passwords("".join(flags))
