"""The C halves of the standard library, without the slow imports that their public faces bring.

They are not promised to stay as they are, so each gives way to the public one on any fault.
"""

from __future__ import annotations

import _imp
import posix
import sys
from _thread import allocate_lock, start_new_thread

from tundish.hints import Any, Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from weakref import ref as weak_reference

else:
    try:
        from _weakref import ref as weak_reference
    except Exception:
        from weakref import ref as weak_reference

__all__ = [
    "StandIn",
    "allocate_lock",
    "extension_suffix",
    "has_other_threads",
    "import_ctypes",
    "import_sqlite",
    "load_extension",
    "start_new_thread",
    "weak_reference",
]


class StandIn:
    """Within the block, an import of `name` gets a module with only the `known` attributes.

    Asking it for any other imports the real one, so a wrong guess costs time and nothing else.
    """

    def __init__(self, name: str, /, **known: object) -> None:
        self._name = name
        self._module = type(sys)(name)
        self._module.__dict__.update(known, __getattr__=self._from_the_real_one)

    def __enter__(self) -> None:
        if not has_other_threads():  # One could be importing the real module.
            sys.modules.setdefault(self._name, self._module)

    def __exit__(self, *_: object) -> None:
        if sys.modules.get(self._name) is self._module:
            del sys.modules[self._name]

    def _from_the_real_one(self, attribute: str) -> object:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        self.__exit__()
        return getattr(__import__(self._name), attribute)


def has_other_threads() -> bool:
    try:
        return bool(sys.modules["_thread"]._count())
    except Exception:
        import threading

        return threading.active_count() > 1


def import_sqlite() -> Any:
    """`sqlite3`, less its date adapters. From Python 3.11 it wants `functools` for one cache."""
    try:
        # The C class that `functools.lru_cache` itself returns.
        from _functools import _lru_cache_wrapper  # type: ignore[import-not-found]

        def lru_cache(size: int) -> Callable[[Any], Any]:
            return lambda function: _lru_cache_wrapper(function, size, False, tuple)

        lru_cache(1)(len)("")  # Otherwise a changed signature would show only at a connection.
        with StandIn("functools", lru_cache=lru_cache):
            import _sqlite3
    except Exception:
        import sqlite3

        return sqlite3
    return _sqlite3


def import_ctypes() -> Any:
    """`ctypes`, which wants `os` only to learn what system this is, and `types` for one class."""
    os = StandIn("os", name="posix", fspath=posix.fspath)
    types = StandIn("types", GenericAlias=type(list[int]))
    try:
        with os, types:
            import ctypes
    except Exception:  # Some versions want `os.path` too.
        import ctypes
    return ctypes


def extension_suffix() -> str:
    """How the file name of an extension module for this Python ends."""
    try:
        return _imp.extension_suffixes()[0]
    except Exception:
        from importlib.machinery import EXTENSION_SUFFIXES

        return EXTENSION_SUFFIXES[0]


def load_extension(name: str, path: str) -> ModuleType:
    """The extension module in this file. Raises ImportError."""
    try:
        module = _imp.create_dynamic(type(sys.__spec__)(name, None, origin=path))
        _imp.exec_dynamic(module)
    except Exception:
        from importlib.machinery import ExtensionFileLoader, ModuleSpec

        loader = ExtensionFileLoader(name, path)
        module = loader.create_module(ModuleSpec(name, loader, origin=path))
        loader.exec_module(module)
    return module
