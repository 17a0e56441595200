# The start of the .pyz, and its __main__.py. Python compiles this on every run, so all it does is
# find an image: the program as bytecode for this Python. The build fills in the values below.
import _imp
import marshal
import posix
import sys

if sys.hexversion < 0x03090000:
    sys.exit("tundish: Python 3.9 or later is needed")

BUILD, BUILT_FOR, IMAGE_START, IMAGE_SIZE = "", "", 0, 0
ARCHIVE = sys.argv.pop(1) if sys.argv[0] == "-c" else sys.argv[0]
TAG = sys.implementation.cache_tag
NAME = f"{BUILD}.{TAG}.pyc"

try:
    if TAG == BUILT_FOR:
        image = posix.pread(posix.open(ARCHIVE, 0), IMAGE_SIZE, IMAGE_START)
    else:
        import pwd

        uid = posix.geteuid()
        folder = pwd.getpwuid(uid).pw_dir + "/.cache/tundish/"
        file = posix.open(folder + NAME, posix.O_NONBLOCK)
        a, b = posix.stat(file), posix.stat(folder)
        private = a.st_uid == b.st_uid == uid and not (a.st_mode | b.st_mode) & 0o022
        image = posix.read(file, a.st_size) if private else b""
except (OSError, KeyError):
    image = b""

body = memoryview(image)[16:]
if image[8:16] != _imp.source_hash(int(BUILD[:7], 16), body):
    sys.path.insert(0, ARCHIVE)
    from tundish.launcher.image import prepare

    body = memoryview(prepare(ARCHIVE, BUILD, NAME))
exec(marshal.loads(body))
