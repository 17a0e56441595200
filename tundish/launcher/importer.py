"""The code of an image. It imports tundish from memory and runs it.

That is faster than `zipimport`, and a new file copied over this one cannot change the modules of
a command that is still running.
"""

import gc
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    # The header sets the first two. The image sets the others, and ends with the modules' code.
    ARCHIVE = ""
    body = memoryview(b"")
    IS_COMPILED = True
    MODULES: dict[str, tuple[str, int, int]] = {}  # a path, a distance from the end, and a size
else:
    ModuleSpec = type(sys.__spec__)


class Importer:
    @classmethod
    def find_spec(cls, name: str, *_: object) -> "ModuleSpec | None":
        if name not in MODULES:
            return None
        path = f"{ARCHIVE}/{MODULES[name][0]}"
        spec = ModuleSpec(name, cls, origin=path)  # type: ignore[arg-type]
        if path.endswith("/__init__.py"):
            spec.submodule_search_locations = [path.removesuffix("/__init__.py")]
        return spec

    @staticmethod
    def create_module(_spec: object) -> None:
        return None

    @staticmethod
    def exec_module(module: "ModuleType") -> None:
        path, distance, size = MODULES[module.__name__]
        module.__file__ = f"{ARCHIVE}/{path}"
        code = body[-distance:][:size]
        exec(marshal.loads(code) if IS_COMPILED else compile(code, path, "exec"), vars(module))


def run() -> None:
    # Imports make many objects and no garbage.
    gc.set_threshold(50_000)
    # The header may have imported parts of the package through zipimport.
    for name in [name for name in sys.modules if name.partition(".")[0] == "tundish"]:
        del sys.modules[name]
    sys.meta_path.insert(0, Importer)
    from tundish.cli.router import main

    # Output is unbuffered and the database is closed, so Python's own shutdown has nothing to do.
    posix._exit(main())


run()
