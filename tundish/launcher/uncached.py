# The rest of the header. It takes the archive's own image if that suits, and else makes one.
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # The header sets the first two, and the build writes in the others.
    archive, name, BUILT_FOR, START, SIZE, HASH = "", "", "", 0, 0, b""

if sys.hexversion < 0x03090000:
    sys.exit("tundish: Python 3.9 or later is needed")
image = b""
if name == BUILT_FOR:
    try:
        import _imp

        stored = posix.pread(posix.open(archive, 0), SIZE, START)
        if _imp.source_hash(0, stored) == HASH:
            image = stored
    except Exception:  # `_imp` is private, and the source serves as well.
        pass
if not image:
    sys.path.insert(0, archive)
    from tundish.launcher.image import prepare

    image = prepare(archive)
