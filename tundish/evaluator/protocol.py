"""Messages between the evaluator and its child: a kind, a number, a length and UTF-8 text."""

from __future__ import annotations

# Requests, whose number is the slot of a program.
COMPILE, RUN_ONE, RUN_BATCH = b"c", b"r", b"b"
# Replies, whose number is the CPU time that the child has used so far, in microseconds.
DONE, REFUSED = b"d", b"x"
VALUE, NOTHING, FAILURE = "+", "-", "!"  # how each output of a run starts
BETWEEN_OUTPUTS = b"\xff"  # never part of UTF-8

HEADER_BYTES = 13
MAX_REPLY_BYTES = 64 << 20
OUT_OF_MEMORY_EXIT = 12
# A batch that needs more holds a slow item, which must neither hide nor delay the others.
BATCH_CPU_SECONDS = 0.03


def cpu_seconds(request_bytes: int) -> int:
    """Merely parsing a MiB of the densest JSON takes jq over half a second."""
    return 1 + request_bytes // (512 << 10)


def memory_gib(request_bytes: int) -> int:
    """jq needs up to 140 bytes of memory for each byte of JSON, as in `[{},{},…]`."""
    return 1 + request_bytes // (6 << 20)


def pack(kind: bytes, number: int, body: bytes) -> bytes:
    return kind + number.to_bytes(8, "big") + len(body).to_bytes(4, "big") + body


def unpack_header(header: bytes) -> tuple[bytes, int, int]:
    """The kind, the number and the length of the text."""
    return header[:1], int.from_bytes(header[1:9], "big"), int.from_bytes(header[9:13], "big")
