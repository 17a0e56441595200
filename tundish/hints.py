"""Names for annotations, and the base of the records. `typing` is slow to import, and so is
`collections`, so at run time the names are placeholders: annotations are never evaluated."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from os import PathLike
    from typing import Any, Protocol, TypeVar, Union

    from typing_extensions import dataclass_transform

    T = TypeVar("T")
    Duration = int | str  # seconds, or text such as "10m"
    Location = str | PathLike[str]  # a path, or a database's URL
    Row = tuple[Any, ...]
    Stopwatch = Callable[[], float]
else:  # `list` takes any subscript.
    Any = Callable = Collection = Iterable = Iterator = Mapping = Sequence = Union = list
    T = Duration = Location = Protocol = Row = Stopwatch = object

    def dataclass_transform():
        return lambda cls: cls


@dataclass_transform()
class Record:
    """Like a dataclass, which is slow to import. Its fields are in the output formats' order."""

    def __init__(self, *values: object, **named: object) -> None:
        kind = type(self)
        if len(values) == len(kind.__annotations__) and not named:  # as most are, from a row
            vars(self).update(zip(kind.__annotations__, values))
            return
        given = dict(zip(kind.__annotations__, values), **named)
        for name in kind.__annotations__:
            setattr(self, name, given.pop(name) if name in given else getattr(kind, name))
        if given:
            raise TypeError(f"{kind.__name__} has no field {', '.join(given)}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
