"""Making other people's text safe to print."""

from __future__ import annotations

from tundish.hints import Iterable

_SHORT_ESCAPES = {"\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"}
_LONGEST_QUOTE = 80


def escape_controls(text: str, keep: str = "") -> str:
    """Write control characters and Unicode's line separators as JSON escapes."""
    if text.isprintable():
        return text
    for code in (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029):
        character = chr(code)
        if character in text and character not in keep:
            text = text.replace(character, _SHORT_ESCAPES.get(character, f"\\u{code:04x}"))
    return text


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(text: str) -> str:
    """A user's value as an error message shows it."""
    # Passwords go first: a shortened URL may no longer look like one.
    text = shorten(hide_passwords(text), _LONGEST_QUOTE)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def hide_passwords(text: str) -> str:
    """Mask the password of any URL in the text, even of one that is badly escaped."""
    if "://" not in text and "password=" not in text:
        return text
    import re

    text = re.sub(r"(password=)(?:(?!\"(?:;|$))[^&\s])*", r"\1***", text)
    return re.sub(r"(://[^:/\s]*:)(?:(?!://).)*@", r"\1***@", text)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word: the nearest spelling, if one is near."""
    from difflib import get_close_matches

    # The dashes that all flags share would make any two of them look alike.
    word = shorten(word, _LONGEST_QUOTE).lower().lstrip("-")
    spellings = {name.lstrip("-"): name for name in known}
    longer = [name for name in spellings if word and name.startswith(word)]
    jumbled = [name for name in spellings if sorted(name) == sorted(word)]
    nearest = jumbled or longer or get_close_matches(word, spellings, n=1, cutoff=0.65)
    return f"; did you mean {spellings[nearest[0]]}?" if nearest else ""
