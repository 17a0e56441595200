"""Work that outlives the process that starts it, and holds nothing of that one's."""

from __future__ import annotations

from tundish import system
from tundish.hints import Callable, Sequence, T


def detach(work: Callable[[T], object], arguments: Sequence[T]) -> None:
    """Do it for each in a process of its own, in `/`, with no terminal, parent or open file.

    No database may be in use. A fork spares the start of another Python, and runs the code that is
    loaded, whatever is copied over the file meanwhile.
    """
    if child := system.fork():
        system.waitpid(child, 0)  # By then a host that kills the hook's group misses the work.
        return
    try:
        system.setsid()
        nothing = system.open("/dev/null", system.O_RDWR)
        for descriptor in (0, 1, 2):
            system.dup2(nothing, descriptor)
        for descriptor in map(int, system.listdir("/dev/fd")):
            if descriptor > 2:
                system.closerange(descriptor, descriptor + 1)
        system.chdir("/")
        if system.fork() == 0:
            work(next((each for each in arguments[1:] if system.fork() == 0), arguments[0]))
    finally:
        system.exit_now(0)
