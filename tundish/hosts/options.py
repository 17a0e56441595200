"""What a hook is told by its flags, and so what `install` writes."""

from __future__ import annotations

from tundish.config.settings import SOURCES
from tundish.config.values import check_number
from tundish.errors import UsageError
from tundish.hints import Any
from tundish.system import getenv
from tundish.text import hide_passwords, quoted

MAX_BUDGET = 8000
DEFAULT_MAX_WAKES = 10
# Which names the subscriber, if both --as and $TUNDISH_AS do. For hooks it is the variable, so that
# several agents can share one settings file.
FLAG_WINS, VARIABLE_WINS = "flag", "variable"


def choose_subscriber(flag: str | None, order: str) -> str | None:
    variable = getenv("TUNDISH_AS")
    return variable if variable and (flag is None or order == VARIABLE_WINS) else flag


class Flag:
    """`value` is how help shows it: none for a switch, and N for a number. A flag that other
    commands take too has its help in the command table."""

    def __init__(self, spelling: str, value: str = "", help: str = "") -> None:
        self.spelling, self.value, self.help = spelling, value, help


_flag: Any = Flag


class Options:
    """A hook's flags. These lines declare them for parsing and help, and for `install` to write."""

    subscriber: str | None = _flag("--as", "<subscriber>")
    config: str | None = _flag("--config", "<file>")
    database: str | None = _flag("--db", "<database>")
    max_bytes: int | None = _flag("--max-bytes", "N")
    receipts: bool = _flag(
        "--receipts", "", "Give an item again unless the model is seen to run after it (default)"
    )
    no_receipts: bool = _flag("--no-receipts", "", "For a hook that runs only at prompts")
    watch: str | None = _flag(
        "--watch", "<source>,...", "Start the polls of github or git when due"
    )
    notify: bool = _flag("--notify", "", "Tell the person what was delivered, and of faults")
    wake: bool = _flag("--wake", "", "Wait for an item, then wake the idle agent")
    max_wakes: int | None = _flag(
        "--max-wakes", "N", "With --wake, the most wakes between a person's prompts (default 10)"
    )

    def __init__(self, arguments: dict[str, Any]) -> None:
        """`arguments` are by the parser's names, such as `as` and `max_bytes`."""
        for name, flag in FLAGS.items():
            given = arguments.get(flag.spelling[2:].replace("-", "_"))
            setattr(self, name, given if flag.value else bool(given))
        self.max_bytes = self.max_bytes and min(self.max_bytes, MAX_BUDGET)
        if self.max_wakes is not None:
            check_number("--max-wakes", self.max_wakes, least=1)
        if self.receipts and self.no_receipts:
            raise UsageError("--receipts and --no-receipts cannot be used together")
        for name in self.sources():
            if name not in SOURCES:
                raise UsageError(f"--watch takes {', '.join(SOURCES)} or none, not {quoted(name)}")

    def sources(self) -> list[str]:
        names = () if self.watch in (None, "none") else str(self.watch).split(",")
        return list(dict.fromkeys(name.strip() for name in names))

    def words(self, *without: str) -> list[str]:
        """The flags that are set, but for those named, as a command line."""
        words = []
        for name, flag in FLAGS.items():
            value = None if name in without else getattr(self, name)
            if value is True:
                words.append(flag.spelling)
            elif value is not None and flag.value:
                pair = [flag.spelling, str(value)]
                words += ["=".join(pair)] if pair[1].startswith("-") else pair
        return words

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


FLAGS = {name: flag for name, flag in vars(Options).items() if isinstance(flag, Flag)}
