"""The part of YAML that a config needs: maps of maps, strings, whole numbers and null.

What it accepts, it reads as a full parser would, except that a key is always a string and a key
with no value is an empty map. It refuses the rest by name, and so never has to guess.
"""

from __future__ import annotations

from tundish.text import quoted

_MAX_DEPTH = 32
_MAX_KEY_LENGTH = 1024  # YAML's own limit for a key and its colon
_ESCAPES = dict(zip('0abtnvfre "/\\N_LP\t', '\0\a\b\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029\t'))
_HEX_ESCAPE_LENGTHS = {"x": 2, "u": 4, "U": 8}
_HEX_DIGITS = "0123456789abcdefABCDEF"
_BOOLEANS = ("true", "false", "yes", "no", "on", "off")
_NULLS = ("null", "Null", "NULL", "~")
_SPECIAL_WORDS = (*_BOOLEANS, "null", ".inf", "+.inf", "-.inf", ".nan", "=", "<<")
_UNSUPPORTED = {
    "[": "lists",
    "&": "anchors",
    "*": "aliases",
    "!": "tags",
    "|": "block scalars",
    ">": "block scalars",
}


class YamlError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Mapping(dict[str, "Mapping | str | int | None"]):
    """A map that remembers the line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


def parse(text: str) -> Mapping:
    lines = _content_lines(text)
    root = Mapping()
    if lines and lines[0].peek() == "{":
        lines[0].flow_map(root, depth=1)
        lines[0].expect_end()
        if len(lines) > 1:
            raise lines[1].error("nothing may follow a document that is one {…} map")
        return root

    open_maps = [(lines[0].indent if lines else 0, root)]
    childless: Mapping | None = None  # the previous key's value, if its line gave none
    for line in lines:
        if childless is not None and line.indent > open_maps[-1][0]:
            if line.peek() == "{":
                line.flow_map(childless, depth=1)
                line.expect_end()
                childless = None
                continue
            open_maps.append((line.indent, childless))
        while len(open_maps) > 1 and line.indent < open_maps[-1][0]:
            open_maps.pop()
        indent, parent = open_maps[-1]
        key = line.key(parent, in_flow=False)
        if line.indent != indent:
            raise line.error("the indent matches none of the keys above")
        if line.at_end():
            parent[key] = childless = Mapping()
        else:
            parent[key], childless = line.value(key, depth=0), None
            line.expect_end()
    return root


def _content_lines(text: str) -> list[_Line]:
    lines: list[_Line] = []
    started = False
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for number, content in enumerate(text.split("\n"), 1):
        line = _Line(number, content)
        if line.at_end():
            continue
        if content.lstrip().startswith("```"):
            raise line.error("this is a Markdown fence; keep only what is between the fences")
        if content.startswith("%"):
            raise line.error("directives are not supported")
        if content[:4] in ("---", "--- ", "...", "... "):
            if started or content[0] == ".":
                raise line.error("a config is one document, so this marker is not supported")
            line.position = 3
            line.expect_end()
        else:
            lines.append(line)
        started = True
    return lines


class _Line:
    """One line, and how far it has been read."""

    def __init__(self, number: int, text: str) -> None:
        self.number = number
        self.text = text
        self.indent = self.position = len(text) - len(text.lstrip(" "))
        first = self.peek()
        if first == "\t":
            raise self.error("a tab cannot indent; use spaces")
        if first.isspace():
            raise self.error(f"U+{ord(first):04X} cannot indent; use plain spaces")
        if not text.isprintable():
            for character in text.replace("\t", ""):
                if _is_forbidden(character):
                    raise self.error(f"the character U+{ord(character):04X} is not allowed")

    def error(self, cause: str) -> YamlError:
        return YamlError(self.number, cause)

    def peek(self, ahead: int = 0) -> str:
        return self.text[self.position + ahead : self.position + ahead + 1]

    def at_end(self) -> bool:
        """Skip spaces, and say whether only a comment is left."""
        while (character := self.peek()) == " ":
            self.position += 1
        if character == "\t":
            raise self.error("a tab is allowed only in quotes and comments; use spaces")
        if character == "#":
            return self.position == 0 or self.peek(-1) == " "
        return not character

    def expect_end(self) -> None:
        if self.at_end():
            return
        if self.peek() == ":":
            raise self.error("a value that holds a colon and a space needs quotes")
        raise self.error(f"unexpected {quoted(self.text[self.position :])}")

    def key(self, parent: Mapping, in_flow: bool) -> str:
        """Read a key of `parent`, and its colon."""
        start = self.position
        is_quoted = self.peek() in ("'", '"')
        key = self._quoted() if is_quoted else self._plain(in_flow)
        if self.at_end() or self.peek() != ":":
            odd = [
                f"; U+{ord(c):04X} is not a plain space" for c in key if c.isspace() and c != " "
            ]
            cause = f"expected a colon and a space after the key {quoted(key)}"
            raise self.error(cause + "".join(odd[:1]))
        if self.position - start > _MAX_KEY_LENGTH:
            raise self.error(f"a key is limited to {_MAX_KEY_LENGTH} characters")
        self.position += 1
        if not in_flow and self.peek() not in ("", " ", "\t"):
            raise self.error(f"expected a space after the colon of {quoted(key)}")
        if key == "<<" and not is_quoted:
            raise self.error("merge keys are not supported")
        if key in parent:
            raise self.error(f"the key {quoted(key)} is repeated from line {parent.lines[key]}")
        parent.lines[key] = self.number
        return key

    def value(self, key: str, depth: int) -> Mapping | str | int | None:
        if self.peek() == "{":
            return self.flow_map(Mapping(), depth + 1)
        if self.peek() in ("'", '"'):
            return self._quoted()
        text = self._plain(in_flow=depth > 0)
        if text in _NULLS:
            return None
        digits = text[1:] if text[0] in "+-" else text
        if digits.isascii() and digits.isdigit() and (digits == "0" or digits[0] != "0"):
            if len(digits) > 100:
                raise self.error(f"the number for {quoted(key)} is too large")
            return int(text)
        if _may_not_be_text(text):
            raise self.error(
                f"YAML reads {quoted(text)}, the value of {quoted(key)}, as neither text nor a "
                "plain whole number; write a number in digits with no leading zero, or quote text"
            )
        return text

    def flow_map(self, result: Mapping, depth: int) -> Mapping:
        if depth > _MAX_DEPTH:
            raise self.error(f"maps are nested more than {_MAX_DEPTH} deep")
        self.position += 1
        while self._next_in_flow() != "}":
            key = self.key(result, in_flow=True)
            result[key] = Mapping() if self._next_in_flow() in ",}" else self.value(key, depth)
            if self._next_in_flow() == ",":
                self.position += 1
            elif self.peek() != "}":
                raise self.error(f"expected a comma or }} after the value of {quoted(key)}")
        self.position += 1
        return result

    def _next_in_flow(self) -> str:
        if self.at_end():
            raise self.error("a {…} map must close on the line where it opens")
        return self.peek()

    def _plain(self, in_flow: bool) -> str:
        first = self.peek()
        stops = ",?[]{}\t" if in_flow else "\t"
        if first == "-" and self.peek(1) in ("", " "):
            raise self.error("lists are not supported")
        if first in _UNSUPPORTED:
            raise self.error(f"{_UNSUPPORTED[first]} are not supported")
        if first in ",]{}#@`%" or (first in "?:" and (in_flow or self.peek(1) in " \t")):
            raise self.error(f"text that starts with {first} needs quotes")
        text, start = self.text, self.position
        for end in range(start, len(text)):
            character = text[end]
            if (
                character in stops
                or (character == ":" and text[end + 1 : end + 2] in " " + stops.replace("?", ""))
                or (character == " " and text.startswith("#", end + 1))
            ):
                break
        else:
            end = len(text)
        self.position = end
        return text[start:end].rstrip(" ")

    def _quoted(self) -> str:
        mark = self.peek()
        characters: list[str] = []
        self.position += 1
        while character := self.peek():
            self.position += 1
            if character == mark == "'" and self.peek() == "'":
                self.position += 1
            elif character == mark:
                return "".join(characters)
            elif character == "\\" and mark == '"':
                character = self._escape()
            characters.append(character)
        raise self.error("a quote must close on the line where it opens")

    def _escape(self) -> str:
        letter = self.peek()
        self.position += 1
        if letter in _ESCAPES:
            return _ESCAPES[letter]
        length = _HEX_ESCAPE_LENGTHS.get(letter, 0)
        digits = self.text[self.position : self.position + length]
        self.position += length
        if length and len(digits) == length and not digits.strip(_HEX_DIGITS):
            code = int(digits, 16)
            if code <= 0x10FFFF and not 0xD800 <= code < 0xE000:
                return chr(code)
        raise self.error(f"\\{letter}{digits} is not an escape; single quotes keep a backslash")


def _is_forbidden(character: str) -> bool:
    """Control characters, and those that some versions of YAML take for a line break."""
    is_control = character < " " or "\x7f" <= character < "\xa0"
    return is_control or character in "\u2028\u2029\ufeff\ufffe\uffff"


def _may_not_be_text(text: str) -> bool:
    """Whether YAML 1.1 or 1.2 could read a plain scalar as a boolean, null, number or date."""
    lowered = text.lower()
    unsigned = lowered.lstrip("+-")
    if lowered in _SPECIAL_WORDS:
        return True
    if unsigned[:2] in ("0x", "0o", "0b"):
        return not unsigned[2:].strip(_HEX_DIGITS + "_")
    if text[:4].isdigit() and text[4:5] == "-":
        return not lowered.strip("0123456789.:+-tz ")
    is_numeric = unsigned.lstrip("._")[:1].isdigit() and not unsigned.strip("0123456789_.:+-e")
    return is_numeric and not unsigned.endswith("e")
