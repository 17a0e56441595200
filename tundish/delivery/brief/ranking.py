"""The fields of a JSON value, ranked by how much each is likely to tell."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import islice

from tundish.delivery.brief import names, prose
from tundish.hints import Any
from tundish.text import jsontext
from tundish.text.secrets import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.delivery.logs import Log

    Path = tuple[str | int, ...]

_MOST_VALUES = 3000
_MOST_MEMBERS = 400  # looked at in one object or array
_MOST_ELEMENTS = 30  # taken from one array
_LONGEST_NAME = 80
_REPEAT_COSTS = {names.WORDS: 10, names.PERSON: 10, names.PAGE: 30, names.TIME: 30}

_LINK = re.compile(r"[a-z][a-z+]*://\S*$|git@\S+$")
_API_LINK = re.compile(r"://api\.|/api/|/rest/|/v\d+/|\{")
_HEXADECIMAL = re.compile(r"(?=.*\d)[0-9a-fA-F-]{16,}$|\S*[0-9a-f]{8}(-[0-9a-f]{4}){3}-\S*$")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Z])(?:[\w+=]{20,}|\S*[^\W_]{32}\S*)$", re.ASCII)
_ENCODED = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[A-Za-z\d+/]{120}")
_MARKUP = re.compile(r"\s*<(!doctype|html|body|div|p)\b", re.IGNORECASE)
_TICKET = re.compile(r"[A-Z]{2,12}-[\dA-Z]{1,6}$")
_JSON_OBJECT = re.compile(r'\s*(\[\s*)?\{\s*"')
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*( \S+)?$|1\d{9}(\d{3}|\.\d+)?$")


class Field:
    """A value with nothing in it to choose among: a scalar, or an array of them."""

    def __init__(self, path: Path, value: Any, lateness: int) -> None:
        """`lateness` is how many elements of its arrays deserve to be looked at before it."""
        self.path = path
        self.value = value
        *self.parents, self.name = [
            names.snake_case(step[:_LONGEST_NAME]) for step in path if isinstance(step, str)
        ] or [""]
        self.successor: Field | None = None  # the new value, if this is a change's old one
        self.is_label = _is_label(self)
        self.role = _role(self)
        self.score = self.role and max(1, self.role - _remoteness(self) - min(4 * lateness, 32))

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str) and jsontext.number(self.value) is None

    @property
    def is_in_array(self) -> bool:
        return any(isinstance(step, int) for step in self.path)

    @property
    def is_log(self) -> bool:
        return self.is_text and self.name.rpartition("_")[2] in names.LOGS

    @property
    def text(self) -> str:
        """The start of the value, masked."""
        return self._reading[0]

    @property
    def is_whole(self) -> bool:
        return self._reading[1]

    @cached_property
    def log(self) -> Log:
        from tundish.delivery import logs

        return logs.read([self.value.encode(errors="replace")])

    @cached_property
    def _reading(self) -> tuple[str, bool]:
        value = self.value
        if not self.is_text:
            return mask(jsontext.compact(value[:400] if isinstance(value, list) else value)), True
        visible = value if self.is_log else prose.visible(value)
        # Some secrets are known only by their names, as a header's value is.
        label = f"{self.path[-1]}"[-_LONGEST_NAME:] + ": " if self.path else ""
        start = prose.start_of(visible)
        if (masked := mask(label + start)).startswith(label):
            start = masked.removeprefix(label)
        return start.strip(), len(visible) == len(value) <= prose.START


def rank(values: list[Any]) -> tuple[list[Field], bool]:
    """The fields, the most telling first, and whether they are all that the values have."""
    fields, has_all = _flatten(values)
    fields.sort(key=lambda field: -field.score)
    _demote_repeats(fields)
    _put_new_before_old(fields)
    fields.sort(key=lambda field: -field.score)
    return fields, has_all


def _flatten(values: list[Any]) -> tuple[list[Field], bool]:
    """Breadth first, so that what there is no time for lies deep."""
    fields, has_all = [], True
    steps: list[tuple[Any, int]]
    found: list[tuple[Path, Any, int]] = [((), value, 0) for value in values]
    for path, value, lateness in found:
        value = _unwrapped(value)
        most = min(_MOST_MEMBERS, _MOST_VALUES - len(found))
        if isinstance(value, dict) and value:
            steps = [(name, lateness) for name in islice(value, most)]
        elif isinstance(value, list) and not all(map(_is_short, value[:_MOST_MEMBERS])):
            # Of many steps, tests or alerts, the news is in those that went wrong.
            indexes = sorted(range(min(most, len(value))), key=lambda i: not _is_trouble(value[i]))
            steps = [(i, lateness + place) for place, i in enumerate(indexes[:_MOST_ELEMENTS])]
        else:
            fields.append(Field(path, value, lateness))
            continue
        has_all &= len(steps) == len(value)
        found += [((*path, step), value[step], late) for step, late in steps]
    return fields, has_all


def _is_trouble(element: Any) -> bool:
    values = element.values() if isinstance(element, dict) else ()
    return any(map(_says_trouble, islice(values, _MOST_ELEMENTS)))


def _says_trouble(value: Any) -> bool:
    return isinstance(value, str) and value[:12].lower() in names.TROUBLE


def _unwrapped(value: Any) -> Any:
    """Relays often carry the event as JSON in a string."""
    if isinstance(value, str) and _JSON_OBJECT.match(value):
        try:
            return jsontext.parse(value)
        except ValueError:
            pass
    return value


def _is_short(value: Any) -> bool:
    return not isinstance(value, (dict, list)) and (not isinstance(value, str) or len(value) < 60)


def _role(field: Field) -> int:
    value, role = field.value, _role_by_name(field)
    if value is None or value in ("", [], {}):
        return names.NOISE
    if isinstance(value, bool):
        says_how_it_went = role in (names.STATE, names.VERDICT)
        return role if says_how_it_went else min(role, names.CHANGE if value else names.TIME)
    if isinstance(value, list):
        return min(role, names.PLACE)
    return _role_by_shape(field, role, (jsontext.number(value) or value)[:200])


def _role_by_shape(field: Field, role: int, text: str) -> int:
    if _ENCODED.match(text):
        return names.NOISE
    if role in (names.WORDS, names.TITLE) and field.is_text:
        return role
    if _MARKUP.match(text) or field.name == "html":
        return min(role, names.PLAIN)  # It is usually there as plain text too.
    if _LINK.match(text):
        is_page = role == names.PAGE or field.name == "url"
        return names.PAGE if is_page and not _API_LINK.search(text) else names.NOISE
    if _TIME.match(text):
        return min(role, names.TIME)
    if field.is_text and role < names.STATE and _HEXADECIMAL.match(text):
        return names.NOISE
    # A test's or a branch's name can look like a token, but then its field says what it is.
    if field.name not in names.NAMES_OF_WORK and role < names.STATE and _TOKEN.match(text):
        return names.NOISE
    if field.name.endswith("id") and _TICKET.match(text):
        return names.PLACE
    if field.name == "version" and len(text) == 1:
        return names.TIME  # The format's, since a product's has dots.
    if role == names.PLAIN and text.count(" ") >= 3:
        return names.CHANGE  # A sentence, under a name that tells nothing.
    return role


def _is_label(field: Field) -> bool:
    """Whether it stands for its parent, as `name` does in `status.name`."""
    if field.name not in names.LABELS or not field.parents or field.parents[-1] in names.WRAPPERS:
        return False
    above = names.role_of(field.parents[-1])
    if above == names.PLACE:
        return names.role_of(field.name) < names.WORDS or field.parents[-1] in names.SURROUNDINGS
    return above in (names.PERSON, names.STATE, names.VERDICT)


def _role_by_name(field: Field) -> int:
    role = names.role_of(field.name)
    parent = field.parents[-1] if field.parents else ""
    above = names.role_of(parent)
    if parent in ("labels", "tags"):
        if len(field.path) > 1 and isinstance(field.path[-2], int):  # Each label is an object.
            return names.PLACE - 6 if field.name in names.LABELS else min(role, names.TIME)
        return names.CHANGE if role == names.PLAIN else role
    if field.is_label or (above == names.WORDS and field.name in names.AS_WRITTEN):
        return above
    if above in (names.PERSON, names.STATE) and role not in (names.WORDS, names.VERDICT):
        return min(role, names.TIME)
    if field.name in ("type", "kind") and parent not in ("error", "exception"):
        return names.EVENT - 2 if names.WRAPPERS.issuperset(field.parents) else names.PLAIN
    return role


def _remoteness(field: Field) -> int:
    """How far the field lies from what the event is about."""
    distance = names.LABELS[field.name] if field.is_label else 0
    *parents, name = field.parents if field.is_label else [*field.parents, field.name]
    if name == "description":
        distance += 7  # It was there before the event.
    for depth, parent in enumerate(parents):
        if parent in names.BOILERPLATE:
            distance += 45
        elif (
            parent.removesuffix("s") in names.SURROUNDINGS or names.role_of(parent) == names.PERSON
        ):
            distance += 8 if name in ("ref", "branch") else 42
        elif parent in names.WRAPPERS:
            distance += 1
        elif names.role_of(parent) != names.WORDS:
            distance += 7 if depth else 3
    return distance


def _demote_repeats(fields: list[Field]) -> None:
    """What has been said tells nothing more, and each field of a kind tells less than the last."""
    said: set[object] = set()
    counts: dict[object, int] = {}
    for field in fields:
        if not field.score:
            return
        # Which of many elements failed is news, even if the whole is known to have.
        if isinstance(field.value, str) and not (field.is_in_array and _says_trouble(field.value)):
            is_distinctive = field.is_text and (len(field.value) > 9 or field.role < names.STATE)
            saying = field.value if is_distinctive else (field.name, field.value)
            if saying in said:
                field.score = 1
                continue
            said.add(saying)
            if field.is_label:
                said.add(field.value.rpartition("/")[2])  # acme/widgets says widgets too
        kind = field.role if field.role in _REPEAT_COSTS else field.name
        earlier = counts.get(kind, 0)
        counts[kind] = earlier + 1
        field.score = max(1, field.score - earlier * _REPEAT_COSTS.get(field.role, 3))


def _put_new_before_old(fields: list[Field]) -> None:
    """A change's new value is the news, though it repeats the present state or is null."""
    olds: dict[Path, Field] = {}
    news: dict[Path, Field] = {}
    for field in fields:
        words = "_".join([*field.parents, field.name]).split("_")
        if not names.OLD_OR_NEW.isdisjoint(words):
            place = [step for step in field.path if isinstance(step, int)]
            change: Path = (*place, *(word for word in words if word not in names.OLD_OR_NEW))
            (news if names.OLD.isdisjoint(words) else olds)[change] = field
    for change in olds.keys() & news.keys():
        old, new = olds[change], news[change]
        if old.role or new.role:
            old.successor, new.score = new, max(new.score, old.score + 1, names.PAGE)
