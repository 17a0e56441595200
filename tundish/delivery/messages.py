"""How a message, or another item of tundish's own queues, reads."""

from __future__ import annotations

from tundish.config.values import OWN_QUEUES, is_a_branch, spell_duration
from tundish.records import Item
from tundish.text import jsontext

_SHORT = 300  # characters, which no budget cuts off what follows


def text_of(item: Item, now: int) -> str | None:
    """What follows its tag, or None if it is no such item."""
    payload = jsontext.parse(item.payload_json) if item.queue in OWN_QUEUES else None
    if not isinstance(payload, dict) or not jsontext.is_string(text := payload.get("text")):
        return None
    if item.sender is None:
        return str(text)
    head = f"from {payload.get('sender') or item.sender}"
    if "re" in payload:
        head += f' (re "{payload["re"]}")'
    if now - item.created_at > 60:
        head += f", {spell_duration(now - item.created_at)} ago"
    if not payload.get("waits"):
        return f"{head}: {text}"
    flag = "" if is_a_branch(item.to or "") else f" --as {item.to}"
    how = f"The sender wants an answer: tundish reply {item.id} 'your answer'{flag}"
    return f"{head}: {text}\n{how}" if len(str(text)) < _SHORT else f"{head} ({how}): {text}"
