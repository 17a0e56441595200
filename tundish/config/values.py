"""What a name, a number and a duration may be, and the limits on sizes."""

from __future__ import annotations

from tundish.errors import UsageError
from tundish.text import quoted

MIB = 1 << 20
MAX_PAYLOAD_BYTES = 16 * MIB
MAX_NESTING = 256
MAX_LABEL_BYTES = 1024
MAX_EXPRESSION_BYTES = 64 * 1024
DEFAULT_MAX_BYTES, LEAST_MAX_BYTES = 1024, 400
MAIL, GIT = OWN_QUEUES = "@mail", "@git"
MAIL_SUBSCRIPTION, GIT_SUBSCRIPTION = "tundish:mail", "tundish:git"
LONGEST_DELAY = 7 * 86400
MAX_INTEGER = 2**63 - 1
# Half the range, so that a time plus a duration can still be stored.
MAX_SECONDS = 2**62

_NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._:-"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def check_name(kind: str, name: object) -> str:
    """The name of a subscription or a subscriber."""
    if isinstance(name, str) and 1 <= len(name) <= 64 and not name.strip(_NAME_CHARACTERS):
        return name
    raise UsageError(f"a {kind} name is 1 to 64 of A-Z a-z 0-9 . _ : -, not {quoted(str(name))}")


def is_a_branch(subscriber: str) -> bool:
    """Whether it looks like a name that `@here` gives."""
    return subscriber[-13:-12] == ":" and not subscriber[-12:].strip("0123456789abcdef")


def check_queue(name: object) -> str:
    if name == "":
        raise UsageError("a queue name cannot be empty")
    return _check_text("a queue name", name, MAX_LABEL_BYTES, "1024 bytes")


def check_source_queue(what: str, name: object) -> str:
    try:
        return check_name("subscription", check_queue(name))
    except UsageError as error:
        raise UsageError(f"{what} also names the queue's subscription, and {error}") from None


def parse_logins(what: str, text: object) -> list[str]:
    logins = [login.strip() for login in str(text).split(",")]
    for login in logins:
        name = login.removesuffix("[bot]")
        if not name[:1].isalnum() or name.strip(_NAME_CHARACTERS.replace(":", "")):
            raise UsageError(f"{what} takes logins such as ann,lint[bot], not {quoted(login)}")
    return [login.lower() for login in logins]


def check_key(key: object) -> str:
    return _check_text("a key", key, MAX_LABEL_BYTES, "1024 bytes")


def check_agent(name: object) -> str:
    return _check_text("an agent's name", name, MAX_LABEL_BYTES, "1024 bytes")


def check_expression(flag: str, expression: object) -> str:
    return _check_text(flag, expression, MAX_EXPRESSION_BYTES, "64 KiB")


def _check_text(what: str, text: object, most_bytes: int, limit: str) -> str:
    if not isinstance(text, str):
        raise UsageError(f"{what} must be a string, not {type(text).__name__}")
    if "\0" in text:
        raise UsageError(f"{what} cannot contain NUL")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UsageError(f"{what} must be valid UTF-8") from None
    if size > most_bytes:
        raise UsageError(f"{what} is limited to {limit}, and this one has {size} bytes")
    return text


def check_number(what: str, number: object, least: int = -MAX_INTEGER) -> int:
    if not isinstance(number, int) or isinstance(number, bool):
        raise UsageError(f"{what} must be a whole number, not {quoted(str(number))}")
    if number > MAX_INTEGER:
        raise UsageError(f"{what} is too large: the most is {MAX_INTEGER}")
    if number < least:
        raise UsageError(f"{what} must be at least {least}")
    return number


def check_budget(max_bytes: int | None) -> int:
    if max_bytes is None:
        return DEFAULT_MAX_BYTES
    return check_number("--max-bytes", max_bytes, least=LEAST_MAX_BYTES)


def parse_number(what: str, text: str) -> int:
    magnitude = parse_digits(text.removeprefix("-"))
    if magnitude is None:
        raise UsageError(f"{what} must be a whole number, not {quoted(text)}")
    return check_number(what, -magnitude if text.startswith("-") else magnitude)


def parse_digits(text: str) -> int | None:
    """The value of ASCII digits, else None. One too large to store is only known to be so."""
    if not (text.isascii() and text.isdigit()):
        return None
    return int(text.lstrip("0")[:20] or "0")


def spell_duration(seconds: int, units: int = 1) -> str:
    """In so many of its largest units, such as 1h or 1h30m."""
    parts: list[str] = []
    for unit, size in reversed(_UNITS.items()):
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:units]) or "0s"


def parse_duration(what: str, duration: object) -> int:
    """Seconds, from a number of them or from text such as `10m`."""
    seconds = None
    if isinstance(duration, str):
        unit = _UNITS.get(duration[-1:])
        count = parse_digits(duration[:-1] if unit else duration)
        seconds = count and count * (unit or 1)
    elif isinstance(duration, int) and not isinstance(duration, bool):
        seconds = duration
    if seconds is None or seconds < 1:
        raise UsageError(
            f"{what} must be a positive duration such as 90, 30s, 10m, 2h or 1d, "
            f"not {quoted(str(duration))}"
        )
    if seconds > MAX_SECONDS:
        raise UsageError(f"{what} is too large: the most is {MAX_SECONDS} seconds")
    return seconds
