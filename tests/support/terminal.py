"""Enough of a terminal for a full-screen program to start on."""

import fcntl
import os
import select
import struct
import termios
import threading

_REPLIES = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}  # the cursor, and the model


class Terminal:
    def __init__(self):
        self._controller, self.device = os.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.shown = b""
        self._is_open = True
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def close(self):
        self._is_open = False
        self._reader.join()
        os.close(self._controller)
        os.close(self.device)

    def _read(self):
        while self._is_open:
            if select.select([self._controller], [], [], 0.05)[0]:
                piece = os.read(self._controller, 65536)
                self.shown += piece
                for query, reply in _REPLIES.items():
                    os.write(self._controller, reply * piece.count(query))
