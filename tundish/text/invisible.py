"""Characters that a model reads and a person does not see."""

from __future__ import annotations

from tundish.text import escape_controls

# Each is a string of ascending ranges, written as their first and last characters.
_INVISIBLE = (  # Unicode's default ignorable code points, and the marks of annotations
    "\xad\xad\u034f\u034f\u061c\u061c\u115f\u1160\u17b4\u17b5\u180b\u180f\u200b\u200f\u202a\u202e"
    "\u2060\u206f\u3164\u3164\ufe00\ufe0f\ufeff\ufeff\uffa0\uffa0\ufff0\ufffb"
    "\U0001bca0\U0001bca3\U0001d173\U0001d17a\U000e0000\U000e0fff"
)
_JOINERS = "\u034f\u034f\u061c\u061c\u180b\u180f\u200b\u200f"  # and the marks of direction
_JOINING_SCRIPTS = (  # from Hebrew and Arabic to those of India and South-East Asia
    "\u0590\u109f\u1700\u1cff\ua800\uabff\ufb1d\ufdff\ufe70\ufefc"
    "\U00010a00\U00011fff\U0001e900\U0001e95f"
)
_SELECTORS = "\ufe00\ufe0f\U000e0100\U000e01ef"
_IDEOGRAPHS = "\u3400\u9fff\uf900\ufaff\U00020000\U0003ffff"
_EMOJI = (
    "\xa9\xa9\xae\xae\u203c\u2049\u2122\u27bf\u2934\u2b55\u3030\u303d\u3297\u3299"
    "\U0001f000\U0001faff"
)
_JOINER, _AS_TEXT, _AS_EMOJI, _KEYCAP = "\u200d", "\ufe0e", "\ufe0f", "\u20e3"
_BLANKS = "\u2800\U0001d159"  # symbols with no ink

TAG_CHARACTERS = "".join(map(chr, range(0xE0020, 0xE0080)))
# Any other run of tags shows as a plain black flag, whatever it spells.
_FLAGS = tuple(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)


def escape_invisible(text: str, keep: str = "") -> str:
    """As `escape_controls`, and also what is invisible, unless an emoji or a script needs it."""
    found = () if text.isascii() else {c for c in set(text) if _is_in(_INVISIBLE, c)}
    if found:
        text = "".join(
            _escape(character) if character in found and not _is_needed(text, at) else character
            for at, character in enumerate(text)
        )
    return escape_controls(text, keep)


def as_it_looks(text: str) -> str:
    """The same lines in plain letters, with no marks, odd spaces or anything else unseen."""
    hidden = [c for c in set(text) if not c.isprintable() and c not in "\n\t"]
    if not text.isascii():
        from unicodedata import category, normalize

        text = normalize("NFKD", text.translate(dict.fromkeys(map(ord, hidden))))
        hidden = [
            c for c in set(text) if category(c)[0] == "M" or c in _BLANKS or _is_in(_INVISIBLE, c)
        ]
    return text.translate(dict.fromkeys(map(ord, hidden))) if hidden else text


def _is_needed(text: str, at: int) -> bool:
    character, before, after = text[at], text[at - 1 : at], text[at + 1 : at + 2]
    if character in TAG_CHARACTERS:
        return any(flag in text[max(at - 6, 0) : at + 6] for flag in _FLAGS)
    if _is_in(_SELECTORS, character):
        is_on_emoji = _is_in(_EMOJI, before) or (after == _KEYCAP and before in "0123456789#*")
        return _is_in(_IDEOGRAPHS, before) or (is_on_emoji and character in (_AS_TEXT, _AS_EMOJI))
    if character == _JOINER and _is_in(_EMOJI, after):
        return _is_in(_EMOJI, text[at - 2 : at - 1] if before == _AS_EMOJI else before)
    return _is_in(_JOINERS, character) and any(
        _is_in(_JOINING_SCRIPTS, c) and not _is_in(_INVISIBLE, c) for c in (before, after)
    )


def _is_in(ranges: str, character: str) -> bool:
    for index in range(0, len(ranges), 2):
        if character <= ranges[index + 1]:
            return character >= ranges[index]
    return False


def _escape(character: str) -> str:
    """JSON's, so that a payload keeps its value."""
    code = ord(character)
    if code < 0x10000:
        return f"\\u{code:04x}"
    return f"\\u{0xD7C0 + (code >> 10):04x}\\u{0xDC00 + (code & 0x3FF):04x}"
