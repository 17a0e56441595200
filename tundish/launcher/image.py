"""Making an image: all of tundish as one .pyc, for the Python that is running."""

from __future__ import annotations
import __future__

import _imp
import marshal
import posix
import zipfile
from importlib.util import MAGIC_NUMBER

from tundish import cache
from tundish.signals import set_up_for_a_command

_IMPORTER = "tundish/launcher/importer.py"
# Scripts, and the docs package, which `importlib.resources` must find through zipimport.
_LEFT_OUT = (_IMPORTER, "tundish/launcher/header.py", "tundish/docs/__init__.py")
_UNCHECKED_HASH_FLAG = b"\1\0\0\0"


def build(sources: dict[str, str], build_id: str) -> bytes:
    """The header checks the hash, which ties the image to the build and shows any damage."""
    body = _link(sources, compiled=True)
    return (
        MAGIC_NUMBER + _UNCHECKED_HASH_FLAG + _imp.source_hash(int(build_id[:7], 16), body) + body
    )


def prepare(archive: str, build_id: str, cached_name: str) -> bytes:
    """The body of an image, for a Python that has none yet. It is cached for the next run."""
    set_up_for_a_command()
    with zipfile.ZipFile(archive) as bundle:
        paths = [path for path in bundle.namelist() if path.startswith("tundish/")]
        sources = {path: bundle.read(path).decode() for path in paths if path.endswith(".py")}
    folder = cache.folder()
    # Compiling everything would spend a handler's deadline, and is wasted if it cannot be kept.
    if b"GAFF_TIMEOUT_MS" in posix.environ or not (folder and posix.access(folder, posix.W_OK)):
        return _link(sources, compiled=False)
    image = build(sources, build_id)
    cache.store(cached_name, image)
    return image[16:]


def _link(sources: dict[str, str], compiled: bool) -> bytes:
    """The importer's bytecode, and after it each module's bytecode or source."""
    modules, codes, distance = {}, [], 0
    for path in sorted(sources.keys() - _LEFT_OUT):
        code = _compile(sources[path], path) if compiled else sources[path].encode()
        codes.append(code)
        distance += len(code)
        name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        modules[name] = (path, distance, len(code))
    importer = f"IS_COMPILED, MODULES = {compiled}, {modules!r}; {sources[_IMPORTER]}"
    return b"".join([_compile(importer, _IMPORTER), *reversed(codes)])


def _compile(source: str, path: str) -> bytes:
    # As a flag, this future import does not have to load its module at run time.
    source = source.replace("from __future__ import annotations\n", "\n", 1)
    flags = __future__.annotations.compiler_flag
    return marshal.dumps(compile(source, path, "exec", flags, dont_inherit=True, optimize=2))
