"""The bundled manual. A build copies the pages in the project's `docs/` into this package."""

from __future__ import annotations

from functools import cache
from importlib import resources
from pathlib import Path

from tundish.errors import TundishError
from tundish.system.program import package_root
from tundish.text import quoted, suggestion

_READ_FIRST = ("getting-started", "messages", "what-is", "hosts", "how-to-", "cli-reference")


def topics() -> list[str]:
    def rank(topic: str) -> int:
        return next((n for n, start in enumerate(_READ_FIRST) if topic.startswith(start)), 9)

    return sorted(_pages(), key=lambda topic: (rank(topic), topic))


def read(topic: str) -> str:
    page = _pages().get(_topic(topic))
    if page is None:
        advice = suggestion(topic, _pages()) or "; tundish docs lists the pages"
        raise TundishError(f"no page named {quoted(topic)}{advice}")
    return page


def listing() -> str:
    width = max(map(len, topics()))
    lines = [f"{topic:{width}}  {_title(topic)}" for topic in topics()]
    return "\n".join([*lines, "", "Read one with: tundish docs <topic>"])


def search(query: str) -> str:
    """The lines that hold every word of the query, in any case."""
    words = query.lower().split()
    if not words:
        raise TundishError("search needs a query: tundish docs search <query>")
    found = [
        f"{topic}:{number}: {line.strip()}"
        for topic in topics()
        for number, line in enumerate(read(topic).split("\n"), 1)
        if all(word in line.lower() for word in words)
    ]
    if not found:
        raise TundishError(f"no page mentions {quoted(query)}")
    return "\n".join(found)


def _topic(name: str) -> str:
    """Pages link to each other by their files' names, which serve as topics too."""
    return name.lower().removesuffix(".md")


def _title(topic: str) -> str:
    return next(line[2:] for line in read(topic).split("\n") if line.startswith("# "))


@cache
def _pages() -> dict[str, str]:
    bundled = [file for file in resources.files(__name__).iterdir() if file.name.endswith(".md")]
    in_checkout = Path(package_root(), "docs").glob("*.md")
    return {
        _topic(file.name): file.read_bytes().decode().rstrip("\n")
        for file in bundled or in_checkout
    }
