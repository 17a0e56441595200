"""The code of an image. It imports tundish from memory and runs it.

That way, a new file copied over this one cannot change the modules of a running command. It
replaces `__import__`, because `importlib` takes longer to arrange for a small module than the
module takes to run. It needs no locks, since a command has one thread.
"""

from __future__ import annotations

import _imp
import builtins
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any

    # The header sets the first two. The image sets the others, and ends with the modules' code.
    archive = ""
    image = b""
    PACKAGES: set[str] = set()
    MODULES: dict[str, tuple[int, int]] = {}  # each parcel's distance from the end, and its size
else:
    ModuleSpec, ModuleType = type(sys.__spec__), type(sys)

# The standard modules on the hot paths that have no Python code.
_IN_C = {
    "_ctypes", "_json", "_sqlite3", "_struct", "_thread", "gc", "itertools", "posix", "resource",
    "select", "sys", "time", "zlib",
}  # fmt: skip
_loaded = sys.modules
_unpacked: dict[str, CodeType | str] = {}
_standard_import = builtins.__import__


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> ModuleType:
    if level or name not in MODULES:
        if name in _IN_C and not level and (module := _loaded.get(name) or _load_c(name)):
            return module
        return _standard_import(name, globals, locals, fromlist, level)
    module = _loaded.get(name) or _load(name)
    if not fromlist:
        return _loaded["tundish"]
    if name in PACKAGES:
        for member in fromlist:
            if (inner := f"{name}.{member}") in MODULES:
                setattr(module, member, _loaded.get(inner) or _load(inner))
            elif member not in module.__dict__:
                _standard_import(inner)  # The docs package is not in the image.
    return module


def _load(name: str) -> ModuleType:
    if name not in _unpacked:
        distance, size = MODULES[name]
        _unpacked.update(marshal.loads(image[-distance : size - distance or None]))
    module = _loaded[name] = ModuleType(name)
    if name in PACKAGES:
        module.__path__ = [f"{archive}/{name.replace('.', '/')}"]
    try:
        exec(_unpacked[name], module.__dict__)
    except BaseException:
        del _loaded[name]
        raise
    return module


def _load_c(name: str) -> ModuleType | None:
    """Load a C module with no search of folders. If it is not there, `importlib` will search."""
    if name in sys.builtin_module_names:
        module = _imp.create_builtin(ModuleSpec(name, None))
        _imp.exec_builtin(module)
    else:
        folder = f"{sys.base_exec_prefix}/{sys.platlibdir}/python3.{sys.version_info[1]}"
        path = f"{folder}/lib-dynload/{name}{_imp.extension_suffixes()[0]}"
        try:
            module = _imp.create_dynamic(ModuleSpec(name, None, origin=path))
        except ImportError:
            return None
        _imp.exec_dynamic(module)
    _loaded[name] = module
    return module


def run() -> None:
    builtins.__import__ = _import  # type: ignore[assignment]
    import gc

    # Imports make many objects and no garbage.
    gc.set_threshold(50_000)
    _load("tundish")
    from tundish.cli.router import main

    # Output is unbuffered and the database is closed, so Python's own shutdown has nothing to do.
    posix._exit(main())


run()
