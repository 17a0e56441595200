"""How a batch is printed: as text for an agent, or as JSON for a script."""

from __future__ import annotations

from tundish.config.values import MIB
from tundish.records import Batch, Item
from tundish.text import escape_controls

JSON_BATCH_BYTES = 16 * MIB


def status_line(batch: Batch) -> bytes:
    return (
        f"tundish: subscription={batch.subscription} subscriber={batch.subscriber} "
        f"delivered={batch.delivered} more={batch.more:d} unacked={batch.unacked} "
        f"parked={batch.parked} errors={batch.errors} dropped={batch.dropped} lease={batch.lease}\n"
    ).encode()


def json_line(batch: Batch, items: list[bytes]) -> bytes:
    from tundish.text import jsontext

    fields = jsontext.compact({name: value for name, value in vars(batch).items() if name != "ids"})
    return b'%b,"items":[%b]}\n' % (fields[:-1].encode(), b",".join(items))


def default_form(item: Item, template_error: str | None = None) -> bytes:
    key = "" if item.key is None else f"{item.key} "
    note = "" if template_error is None else f" (template error: {template_error})"
    return escape_controls(f"{_tag(item)}{key}{item.payload_json}{note}").encode() + b"\n"


def template_form(item: Item, output: str, tagged: bool) -> bytes:
    """A template's output, with no line that could pass for a status line or another item."""
    if not output:
        return default_form(item)
    text = escape_controls(output.replace("\r\n", "\n"), keep="\n\t")
    if tagged:
        text = escape_controls(_tag(item)) + text
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if line.startswith("tundish:") or (tagged and number and _starts_like_a_tag(line)):
            lines[number] = "  " + line
    return "\n".join(lines).encode() + b"\n"


def cut(text: bytes, item_id: int, room: int) -> bytes:
    """An item's text in at most `room` bytes, ending with the way to read the rest."""
    ending = f" … tundish show {item_id}\n".encode()
    return text[: room - len(ending)].decode(errors="ignore").encode() + ending


def _tag(item: Item) -> str:
    return f"[{item.queue}#{item.id}] "


def _starts_like_a_tag(line: str) -> bool:
    # A queue's name may hold brackets and hashes, so any #123] could be the end of the tag.
    return line.startswith("[") and any(
        "]" in part and part.partition("]")[0].isdigit() for part in line.split("#")[1:]
    )
