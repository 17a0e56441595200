"""Messages between the evaluator and its child: a kind, a number, a length and UTF-8 text."""

from __future__ import annotations

# Requests, whose number is the slot of a program.
COMPILE, RUN = b"c", b"r"
# Replies, whose number is the CPU time that the child has used so far, in microseconds.
DONE, NO_OUTPUT, REFUSED = b"d", b"n", b"x"

HEADER_BYTES = 13
CPU_SECONDS = 1
MEMORY_BYTES = 1 << 30
MAX_REPLY_BYTES = 64 << 20
OUT_OF_MEMORY_EXIT = 12


def pack(kind: bytes, number: int, body: bytes) -> bytes:
    return kind + number.to_bytes(8, "big") + len(body).to_bytes(4, "big") + body


def unpack_header(header: bytes) -> tuple[bytes, int, int]:
    """The kind, the number and the length of the text."""
    return header[:1], int.from_bytes(header[1:9], "big"), int.from_bytes(header[9:13], "big")
