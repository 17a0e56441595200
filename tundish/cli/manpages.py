"""`gen-man`: a page for the program, and one for each command."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from tundish import __version__
from tundish.cli.call import Call
from tundish.cli.commands import GLOBAL_FLAGS, Parameter
from tundish.cli.help import TAGLINE, label, listed_groups, usage


def write_pages(call: Call) -> None:
    folder = Path(call["dir"])
    folder.mkdir(parents=True, exist_ok=True)
    commands, listing = [], [".SH COMMANDS"]
    for heading, group in listed_groups().items():
        commands += group
        listing += [f".SS {heading}", *_terms((f"tundish-{c.name}(1)", c.summary) for c in group)]
    pages = {"tundish": (TAGLINE, "tundish <command> [flags]", listing + _options(GLOBAL_FLAGS))}
    for command in commands:
        options = _options([*command.positionals, *command.flags, *GLOBAL_FLAGS])
        pages[f"tundish-{command.name}"] = (command.summary, usage(command), options)
    for name, (summary, synopsis, body) in pages.items():
        lines = [
            f'.TH {name.upper()} 1 "" "tundish {__version__}"',
            ".SH NAME",
            f"{_escape(name)} \\- {_escape(summary)}",
            ".SH SYNOPSIS",
            _escape(synopsis),
            *body,
            ".SH SEE ALSO",
            "The manual: \\fBtundish docs\\fR",
        ]
        (folder / f"{name}.1").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _options(parameters: Iterable[Parameter]) -> list[str]:
    return [".SH OPTIONS", *_terms((label(parameter), parameter.help) for parameter in parameters)]


def _terms(terms: Iterable[tuple[str, str]]) -> list[str]:
    return [f".TP\n\\fB{_escape(term)}\\fR\n{_escape(text)}" for term, text in terms]


def _escape(text: str) -> str:
    return text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")
