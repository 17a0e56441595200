"""How a batch is printed: as text for an agent, or as JSON for a script."""

from __future__ import annotations

from tundish.config.values import MIB
from tundish.hints import Callable
from tundish.records import Batch, Item
from tundish.text import secrets
from tundish.text.invisible import TAG_CHARACTERS, as_it_looks, escape_invisible

Escape = Callable[[str, str], str]  # given the text, and the control characters to keep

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


def default_form(
    item: Item, template_error: str | None = None, escape: Escape = escape_invisible
) -> bytes:
    key = "" if item.key is None else f"{item.key} "
    note = "" if template_error is None else f" (template error: {template_error})"
    return escape(f"{_tag(item)}{key}{item.payload_json}{note}", "").encode() + b"\n"


def masked_form(item: Item, masked_payload: str, template_error: str | None = None) -> bytes:
    """The default form with no secret. The caller masks the payload, as it may be only a start."""
    key = item.key and secrets.mask(item.key)
    if template_error is not None:
        template_error = secrets.mask(template_error)
        if secrets.MASK in f"{key}{masked_payload}":
            template_error = secrets.without_cut_words(template_error)
    shown = Item(item.id, item.queue, key, masked_payload, item.created_at)
    return default_form(shown, template_error)


def template_form(
    item: Item, output: str, tagged: bool, escape: Escape = escape_invisible
) -> bytes:
    """A template's output, with no line that could pass for a status line, an item or a message."""
    if not output:
        return default_form(item, None, escape)
    tag, text = _tag(item), output.replace("\r\n", "\n")
    has_tag = tagged or text.startswith(tag)  # A template may print the tag itself.
    may_repeat_tag = not tagged and not item.queue.startswith("@")
    text = text.removeprefix(tag)
    lines = escape(text, "\n\t").split("\n")
    for number, look in enumerate(as_it_looks(text).split("\n")):
        if has_tag and number == 0:
            lines[0] = escape(tag, "") + lines[0]
        elif may_repeat_tag and look.startswith(tag):
            pass
        elif look.startswith("tundish:") or _starts_like_a_tag(look, "[" if has_tag else "[@"):
            lines[number] = "  " + lines[number]
    return "\n".join(lines).encode() + b"\n"


def cut(text: bytes, item_id: int, room: int) -> bytes:
    """An item's text in at most `room` bytes, ending with the way to read the rest."""
    ending = f" … tundish show {item_id}\n".encode()
    kept = text[: room - len(ending)].decode(errors="ignore")
    return kept.rstrip(TAG_CHARACTERS).encode() + ending  # Part of a flag is no flag.


def _tag(item: Item) -> str:
    return f"[{item.queue}#{item.id}] "


def _starts_like_a_tag(line: str, opening: str) -> bool:
    # A queue's name may hold brackets and hashes, so any #123] could be the end of the tag.
    return line.startswith(opening) and any(
        "]" in part and part.partition("]")[0].isdigit() for part in line.split("#")[1:]
    )
