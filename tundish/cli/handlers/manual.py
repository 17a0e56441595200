"""The commands that need neither the config nor the database."""

from __future__ import annotations

from tundish.cli import help as help_text
from tundish.cli.call import Call
from tundish.cli.parser import find_command
from tundish.errors import UsageError
from tundish.hosts.greeting import PRIMER


def prime(call: Call) -> None:
    call.print(PRIMER)


def help_(call: Call) -> None:
    name = call["command"]
    call.print(help_text.overview() if name is None else help_text.of_command(find_command(name)))


def docs(call: Call) -> None:
    from tundish import docs as manual

    topic, query = call["topic"], call["query"]
    if call.is_on("all"):
        if topic is not None:
            raise UsageError("--all prints every page, so it takes no topic or query")
        call.print("\n\n".join(map(manual.read, manual.topics())))
    elif topic == "search":
        call.print(manual.search(" ".join(query or ())))
    elif query:
        raise UsageError("docs takes one topic; to search, tundish docs search <query>")
    else:
        call.print(manual.listing() if topic in (None, "list") else manual.read(topic))


def gen_man(call: Call) -> None:
    from tundish.cli.manpages import write_pages

    write_pages(call)


def gen_completions(call: Call) -> None:
    from tundish.cli.completions import print_script

    print_script(call)
