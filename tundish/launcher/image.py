"""Making an image: all of tundish as one piece of bytecode, for the Python that is running."""

from __future__ import annotations

import marshal
import posix
import sys
import zipfile
from types import CodeType

from tundish.system import cache
from tundish.system.signals import set_up_for_a_command

_IMPORTER = "tundish/launcher/importer.py"
# What runs before there is an image.
_LEFT_OUT = (
    _IMPORTER,
    "tundish/launcher/header.py",
    "tundish/launcher/image.py",
    "tundish/launcher/uncached.py",
)


def prepare(archive: str, cached_name: str) -> bytes:
    """An image for a Python that has none yet. It is cached for the next run."""
    set_up_for_a_command()
    with zipfile.ZipFile(archive) as bundle:
        paths = [path for path in bundle.namelist() if path.startswith("tundish/")]
        sources = {path: bundle.read(path).decode() for path in paths if path.endswith(".py")}
    folder = cache.folder()
    # Compiling everything would spend a handler's deadline, and is wasted if it cannot be kept.
    if b"GAFF_TIMEOUT_MS" in posix.environ or not (folder and posix.access(folder, posix.W_OK)):
        image = link(sources, compiled=False)
    else:
        image = link(sources, compiled=True)
        cache.store(cached_name, image)
    # These came through zipimport, and the image has its own.
    for name in [name for name in sys.modules if name.partition(".")[0] == "tundish"]:
        del sys.modules[name]
    return image


def link(sources: dict[str, str], compiled: bool) -> bytes:
    """The importer's bytecode, and after it each module's bytecode or source."""
    places, packages, tail = {}, [], b""
    for path in sorted(sources.keys() - _LEFT_OUT):
        name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        packed = marshal.dumps(_compile(sources[path], path) if compiled else sources[path])
        tail = packed + tail
        places[name] = (len(tail), len(packed))
        if path.endswith("/__init__.py"):
            packages.append(name)
    importer = f"{sources[_IMPORTER]}\nrun(archive, image, {places}, set({packages}))"
    return marshal.dumps(_compile(importer, _IMPORTER)) + tail


def _compile(source: str, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True, optimize=2)
