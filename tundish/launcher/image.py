"""Making an image: all of tundish as one piece of bytecode, for the Python that is running."""

from __future__ import annotations

import marshal
import sys
import zipfile
from types import CodeType

from tundish.launcher.caching import can_keep
from tundish.system.signals import set_up_for_a_command

_IMPORTER = "tundish/launcher/importer.py"
# What runs before there is an image.
_LEFT_OUT = (
    _IMPORTER,
    "tundish/launcher/header.py",
    "tundish/launcher/image.py",
    "tundish/launcher/uncached.py",
)


def prepare(archive: str) -> bytes:
    """An image for a Python that has none yet."""
    set_up_for_a_command()
    with zipfile.ZipFile(archive) as bundle:
        paths = [path for path in bundle.namelist() if path.startswith("tundish/")]
        sources = {path: bundle.read(path).decode() for path in paths if path.endswith(".py")}
    image = link(sources, compiled=can_keep())  # Compiling everything is wasted on one run.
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
    call = f"run(archive, image, {'name' if compiled else None}, {places}, set({packages}))"
    importer = f"{sources[_IMPORTER]}\n{call}"
    return marshal.dumps(_compile(importer, _IMPORTER)) + tail


def _compile(source: str, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True, optimize=2)
