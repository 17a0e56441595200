# The start of the .pyz, and its __main__.py. Python compiles every line of this on every run, so
# all it does is find an image: the program as bytecode for this Python.
import _imp
import marshal
import posix
import pwd
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # The build writes these values where they are used.
    BUILD, BUILT_FOR, IMAGE_START, IMAGE_SIZE, IMAGE_HASH, SEAL = "", "", 0, 0, b"", 0

archive = sys.argv.pop(1) if sys.argv[0] == "-c" else sys.argv[0]
name = BUILD + sys.implementation.cache_tag + ".pyc"
try:
    if name == BUILT_FOR:
        image = posix.pread(posix.open(archive, 0), IMAGE_SIZE, IMAGE_START)
        sound = _imp.source_hash(0, image) == IMAGE_HASH
    else:
        # This is `cache.open_file`, which cannot be imported yet.
        uid = posix.geteuid()
        folder = pwd.getpwuid(uid).pw_dir + "/.cache/tundish/"
        file = posix.open(folder + name, posix.O_NONBLOCK)
        a, b = posix.stat(file), posix.stat(folder)
        sound = a.st_uid == b.st_uid == uid and not (a.st_mode | b.st_mode) & 0o022
        sound &= a.st_mtime == SEAL
        image = posix.read(file, sound * a.st_size)
except Exception:
    sound = False
if not sound:
    if sys.hexversion < 0x03090000:
        sys.exit("tundish: Python 3.9 or later is needed")
    sys.path.insert(0, archive)
    from tundish.launcher.image import prepare

    image = prepare(archive, name)
exec(marshal.loads(image))
