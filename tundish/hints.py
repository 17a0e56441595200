"""Names for annotations, and the base of the records. `typing` is slow to import, and so is
`collections`, so at run time the names are placeholders: annotations are never evaluated."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from os import PathLike
    from typing import Any, Protocol, TypeVar

    T = TypeVar("T")
    Duration = int | str  # seconds, or text such as "10m"
    Location = str | PathLike[str]  # a path, or a database's URL
    Row = tuple[Any, ...]
    Stopwatch = Callable[[], float]
else:
    Any = Callable = Collection = Iterable = Iterator = Mapping = Sequence = list  # It takes [].
    T = Duration = Location = Protocol = Row = Stopwatch = object


class Record:
    """Compares and prints by its attributes, whose order is that of the output formats."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
