"""Writing a file so that no reader, and no crash, ever sees half of it."""

from __future__ import annotations

import os


def replace_file(path: str, content: bytes, mode: int, time: int | None = None) -> None:
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            if time is not None:
                os.utime(descriptor, (time, time))
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
