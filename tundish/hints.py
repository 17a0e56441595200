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

    _defaults: dict[str, object]  # with `...` for a field that has none

    def __init_subclass__(cls) -> None:
        cls._defaults = {name: getattr(cls, name, ...) for name in cls.__annotations__}

    def __init__(self, *values: object, **named: object) -> None:
        if len(values) == len(self._defaults) and not named:  # as most are, from a row
            self.__dict__ = dict(zip(self._defaults, values))
            return
        self.__dict__ = fields = self._defaults.copy()
        fields.update(zip(self._defaults, values), **named)
        if len(fields) > len(self._defaults) or ... in fields.values():
            raise TypeError(f"{type(self).__name__} has the fields {', '.join(self._defaults)}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
