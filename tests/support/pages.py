"""The manual's pages, and running the examples on them."""

import re

from support.program import ROOT


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def section(text, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)[1]


def as_pattern(output):
    """`...` stands for anything within a line, and alone on a line for any number of lines."""
    return "".join(
        "(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in output.splitlines()
    )


def run_console(user, text, stdin="/dev/null"):
    """Each command of the text's console blocks must print what follows it."""
    for step in re.split(r"^\$ ", "".join(blocks(text, "console")), flags=re.M)[1:]:
        command, output = re.fullmatch(r"(.*\n(?:> .*\n)*)((?:.*\n)*)", step).groups()
        result = user.shell(f"exec 2>&1 <{stdin}\n" + command.replace("\n> ", "\n"))
        assert re.fullmatch(as_pattern(output), result.out), (command, result)
        assert result.code == 0 or "tundish: " in result.out, (command, result)
