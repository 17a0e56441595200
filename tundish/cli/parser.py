"""Reading a command line by the command table. `argparse` takes too long to import."""

from __future__ import annotations

import sys

from tundish.cli.commands import (
    COMMANDS,
    GLOBAL_FLAGS,
    JSON,
    NUMBER,
    PATH,
    SWITCH,
    Command,
    Parameter,
)
from tundish.config import values
from tundish.errors import UsageError
from tundish.hints import Any, Iterator
from tundish.hosts import HOOK_HOSTS
from tundish.hosts.options import choose_subscriber
from tundish.text import quoted, suggestion


def parse(argv: list[str]) -> tuple[Command | None, dict[str, Any]]:
    """The command, if one is named, and the arguments that were given, by name."""
    command = None
    arguments: dict[str, Any] = {}
    positionals: list[str] = []
    flags_ended = False
    words = iter(argv)
    for word in words:
        if not flags_ended and word == "--":
            flags_ended = True
        elif not flags_ended and _is_flag(word):
            _read_flag(word, words, command, arguments)
        elif command is None:
            command = find_command(word)
        else:
            positionals.append(word)
    if command is not None and "help" not in arguments and "version" not in arguments:
        _assign(command, positionals, arguments)
    return command, arguments


def means_hook(argv: list[str]) -> bool:
    """Whether the command is `hook`, even in a line that `parse` refuses."""
    try:
        return parse(argv)[0] is COMMANDS["hook"]
    except UsageError:
        pass
    flags = [*GLOBAL_FLAGS, *(flag for command in COMMANDS.values() for flag in command.flags)]
    with_values = {flag.spelling for flag in flags if flag.kind != SWITCH}
    is_sure = True  # that no earlier word was meant as the command
    for before, word in zip(["", *argv], argv):
        may_be_a_value = _is_flag(before) and "=" not in before
        if word == "hook" and (may_be_a_value or not is_sure):
            # `--db $UNSET hook claude` is a hook. `--as hook pull` and `-v pubish hook 1` are not.
            return any(host in argv for host in HOOK_HOSTS)
        if word in COMMANDS or not (_is_flag(word) or may_be_a_value):
            return word == "hook"
        is_sure &= _is_flag(word) or before in with_values
    return False


def find_command(name: str) -> Command:
    if name not in COMMANDS:
        advice = suggestion(name, COMMANDS) or "; tundish help lists them"
        raise UsageError(f"unknown command {quoted(name)}{advice}")
    return COMMANDS[name]


def convert(parameter: Parameter, word: str) -> object:
    label = parameter.spelling if parameter.is_flag else f"the {parameter.name}"
    if parameter.kind == NUMBER:
        return values.parse_number(label, word)
    if parameter.choices and word not in parameter.choices:
        raise UsageError(
            f"{label} must be one of {', '.join(parameter.choices)}, not {quoted(word)}"
        )
    return word


def _read_word(parameter: Parameter, word: str) -> object:
    if parameter.kind != PATH:
        raw = word.encode(sys.getfilesystemencoding(), "surrogateescape")
        word = raw.decode(errors="surrogateescape")
    elif word.startswith("~"):  # A shell leaves it in --db=~/inbox.db, and a host has no shell.
        from os.path import expanduser

        word = expanduser(word)
    return convert(parameter, word)


def _is_flag(word: str) -> bool:
    # What is meant as a negative number is left for the JSON reader to judge.
    return word[:1] == "-" and word[1:2] not in "0123456789." and word != "-Infinity"


def _read_flag(
    word: str, words: Iterator[str], command: Command | None, arguments: dict[str, Any]
) -> None:
    spelling, has_value, value = word.partition("=")
    known = [*(command.flags if command else ()), *GLOBAL_FLAGS]
    for flag in known:
        if spelling in (flag.spelling, flag.short):
            break
    else:
        raise _unknown_flag(spelling, command, known)
    if flag.name in arguments:
        raise UsageError(f"{flag.spelling} is given twice")
    if flag.kind == SWITCH:
        if has_value:
            raise UsageError(f"{flag.spelling} takes no value")
        arguments[flag.name] = True
        return
    if not has_value:
        value = next(words, "-")
        if value.startswith("-"):
            raise UsageError(
                f"{spelling} needs a value; one that starts with - is written {spelling}=<value>"
            )
    arguments[flag.name] = _read_word(flag, value)


def _unknown_flag(spelling: str, command: Command | None, known: list[Parameter]) -> UsageError:
    if command is None and any(f.spelling == spelling for c in COMMANDS.values() for f in c.flags):
        return UsageError(f"{spelling} goes after the command's name")
    advice = suggestion(spelling, [flag.spelling for flag in known])
    takes_payload = command is not None and any(p.kind == JSON for p in command.positionals)
    if command and command.positionals and (" " in spelling or (takes_payload and not advice)):
        example = f"tundish {command.name} ... -- <argument>"
        advice = f"; an argument that starts with - goes last, after two dashes: {example}"
    topic = f" {command.name}" if command else ""
    return UsageError(f"unknown flag {quoted(spelling)}{advice or f'; see tundish help{topic}'}")


def _assign(command: Command, words: list[str], arguments: dict[str, Any]) -> None:
    for parameter in command.positionals:
        if words and parameter.many:
            arguments[parameter.name], words = [_read_word(parameter, word) for word in words], []
        elif words:
            arguments[parameter.name], words = _read_word(parameter, words[0]), words[1:]
    if words:
        raise UsageError(f"unexpected argument {quoted(words[0])}; see tundish help {command.name}")
    for parameter in command.parameters:
        order = parameter.order if parameter.unless not in arguments else ""
        if order and (subscriber := choose_subscriber(arguments.get("as"), order)):
            arguments["as"] = subscriber
        if parameter.required and parameter.name not in arguments:
            from tundish.cli.help import label

            raise UsageError(
                f"{command.name} needs {label(parameter)}; see tundish help {command.name}"
            )
