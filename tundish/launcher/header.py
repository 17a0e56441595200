# The start of the .pyz, and its __main__.py. It runs an image: the program as bytecode for this
# Python. Every line here is compiled on every run, so it looks only in the cache.
import marshal
import mmap
import posix
import pwd
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # The build writes these values where they are used.
    BUILD, SEAL, UNCACHED = "", 0, "the text of uncached.py"
    image: bytes | mmap.mmap

archive = sys.argv.pop(1) if sys.argv[0] == "-c" else sys.argv[0]
name = BUILD + sys.implementation.cache_tag
image = b""
try:
    # This is `cache.open_file`, which cannot be imported yet.
    uid = posix.geteuid()
    folder = pwd.getpwuid(uid).pw_dir + "/.cache/tundish/"
    file = posix.open(folder + name, posix.O_NONBLOCK)
    a, b = posix.stat(file), posix.stat(folder)
    is_private = a.st_uid == b.st_uid == uid and not (a.st_mode | b.st_mode) & 0o022
    if is_private and a.st_mtime == SEAL + a.st_size:
        image = mmap.mmap(file, 0, prot=mmap.PROT_READ)  # A run reads a small part of it.
except Exception:
    pass
if not image:
    exec(UNCACHED)
exec(marshal.loads(image))
