"""Looking into a zip file, as every filtered pull does. `zipfile` would double that pull's cost."""

from __future__ import annotations

from tundish import system

ENTRY_HEADER_BYTES = 30
_DIRECTORY_ENTRY = b"PK\1\2"
_TAIL_BYTES = 1 << 14  # enough for the directory of a wheel, or for the wheels that end the .pyz


class Zip:
    """A zip file on disk, or one that lies uncompressed within another file."""

    def __init__(self, name: str, path: str, start: int = 0, end: int | None = None) -> None:
        self.name = name
        self._path = path
        self._start = start
        self._end = end

    def read(self, last: int | None = None) -> bytes:
        with open(self._path, "rb", buffering=0) as file:
            end = file.seek(0, 2) if self._end is None else self._end
            start = self._start if last is None else max(end - last, self._start)
            return system.pread(file.fileno(), end - start, start)

    def directory(self) -> dict[str, tuple[int, int, int]]:
        """The CRC-32, the size and the offset of the last hundred or so members."""
        members = {}
        for entry in self.read(_TAIL_BYTES).split(_DIRECTORY_ENTRY)[1:]:
            checksum, size, offset = (_number(entry[at : at + 4]) for at in (12, 20, 38))
            name = entry[42 : 42 + _number(entry[24:26])].decode(errors="replace")
            members[name] = (checksum, size, offset)
        return members


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")
