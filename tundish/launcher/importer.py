"""The code of an image, which ends by calling `run`. It serves tundish's modules from memory.

That way, a new file copied over this one cannot change the modules of a running command. An image
in the cache is only mapped, which is as safe: it is replaced or deleted, but never written to.
"""

from __future__ import annotations

import gc
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from mmap import mmap
    from types import ModuleType

    Image = bytes | mmap
    Places = dict[str, tuple[int, int]]  # each module's distance from the image's end, and its size
else:
    ModuleSpec = type(sys.__spec__)


class ImageImporter:
    def __init__(self, archive: str, image: Image, places: Places, packages: set[str]) -> None:
        self.archive = archive  # Python 3.9's `importlib.resources` looks for this name.
        self._image = image
        self._places = places
        self._packages = packages

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._places:
            return None
        spec = ModuleSpec(name, self)  # type: ignore[arg-type]
        if name in self._packages:
            folder = f"{self.archive}/{name.replace('.', '/')}"
            spec.origin = f"{folder}/__init__.py"
            spec.submodule_search_locations = [folder]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        distance, size = self._places[module.__name__]
        exec(marshal.loads(self._image[-distance : size - distance or None]), module.__dict__)

    def get_resource_reader(self, package: str) -> object:
        """A package's other files stay in the archive, where `importlib.resources` reads them."""
        from zipimport import zipimporter

        parent = "/".join([self.archive, *package.split(".")[:-1]])
        return zipimporter(parent).get_resource_reader(package)


def run(archive: str, image: Image, name: str | None, places: Places, packages: set[str]) -> None:
    """`name` is the image's in the cache, unless it is not worth keeping."""
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    sys.meta_path.insert(0, ImageImporter(archive, image, places, packages))
    from tundish.cli.router import main

    if name and isinstance(image, bytes):
        from tundish.launcher.caching import keep

        keep(name, image)
    # Output is unbuffered and the database is closed, so Python's own shutdown has nothing to do.
    posix._exit(main())
