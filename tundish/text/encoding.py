"""Bytes to text: UTF-8, unless a byte order mark says UTF-16 or UTF-32."""

from __future__ import annotations

MARK_BYTES = 4


def decode(data: bytes | bytearray, errors: str = "strict") -> str:
    """The text, without its mark. Raises UnicodeDecodeError."""
    return data.decode(encoding_of(data), errors)


def encoding_of(head: bytes | bytearray) -> str:
    """The codec for input that starts so. The codec takes the mark off."""
    if not may_be_marked(head):
        return "utf-8"
    from json import detect_encoding

    encoding = detect_encoding(head)
    # A name with a byte order is only a guess from NULs, which UTF-8 text may hold too.
    return "utf-8" if encoding.endswith(("-le", "-be")) else encoding


def may_be_marked(head: bytes | bytearray) -> bool:
    """Whether it takes MARK_BYTES to tell the encoding. If not, a stream need not wait for them."""
    return head[:1] in b"\x00\xef\xfe\xff"
