"""Loading an extension module without the slow imports that it asks for and barely uses."""

from __future__ import annotations

import _thread
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class StandIn:
    """Within the block, an import of `name` gets a module with only the `known` attributes.

    Asking it for any other imports the real one, so a wrong guess costs time and nothing else.
    """

    def __init__(self, name: str, /, **known: object) -> None:
        self._name = name
        self._module = type(sys)(name)
        self._module.__dict__.update(known, __getattr__=self._from_the_real_one)

    def __enter__(self) -> None:
        if not _thread._count():  # Another thread could be importing the real one.
            sys.modules.setdefault(self._name, self._module)

    def __exit__(self, *_: object) -> None:
        if sys.modules.get(self._name) is self._module:
            del sys.modules[self._name]

    def _from_the_real_one(self, attribute: str) -> object:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        self.__exit__()
        return getattr(__import__(self._name), attribute)


def import_sqlite() -> Any:
    """`sqlite3`, less its date adapters. From Python 3.11 it wants `functools` for one cache."""
    try:
        with StandIn("functools", lru_cache=_lru_cache):
            return __import__("_sqlite3")
    except ImportError:
        return __import__("sqlite3")


def import_ctypes() -> Any:
    """`ctypes`, which wants `os` only to learn what system this is, and `types` for one class."""
    os = StandIn("os", name="posix", fspath=posix.fspath)
    types = StandIn("types", GenericAlias=type(list[int]))
    try:
        with os, types:
            return __import__("ctypes")
    except ImportError:  # This version wants `os.path` too.
        return __import__("ctypes")


def _lru_cache(size: int) -> Callable[[Any], Any]:
    # The C class that `functools.lru_cache` itself returns.
    wrapper = __import__("_functools")._lru_cache_wrapper
    return lambda function: wrapper(function, size, False, tuple)
