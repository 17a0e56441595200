"""What a session must remember while the inbox cannot be used, as a file in the cache.

It is there from the beginning of a start's or a prompt's hook until a hook succeeds. Meanwhile no
event shows that the model saw what was open. It holds the faults that the person has been told.
"""

from __future__ import annotations

from tundish import system
from tundish.system import cache


class Doubt:
    def __init__(self, session: str | None) -> None:
        folder = session and cache.folder()
        self._path = (
            folder and f"{folder}/doubt-{str(session).encode(errors='replace').hex()[:200]}"
        )
        self.was_there = bool(self._path and system.access(self._path, system.F_OK))
        self._is_there = self.was_there

    def begin(self) -> None:
        self._is_there = True
        self.is_news("")

    def is_news(self, fault: str) -> bool:
        """Only the first time for each cause. Without a cache, it is every time."""
        cause = "".join(each for each in fault if not each.isdigit()).encode(errors="replace")
        try:
            with open(self._path or "", "a+b", buffering=0) as file:
                file.seek(0)
                return not cause or (cause not in file.readall() and bool(file.write(cause)))
        except OSError:
            return True

    def end(self) -> None:
        try:
            if self._path and self._is_there:
                system.unlink(self._path)
        except OSError:
            pass
