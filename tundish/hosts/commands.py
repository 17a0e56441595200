"""The commands that `install` writes, and reading them back."""

from __future__ import annotations

import os
import shlex
import sys

from tundish.cli.call import Call
from tundish.errors import UsageError
from tundish.hosts.table import HOSTS, WAKE_EXIT, Host
from tundish.store.engines import engine_for, is_server
from tundish.store.engines.postgres_url import holds_secret
from tundish.system import program
from tundish.text import hide_passwords

_MARK = "#tundish"
_BOOT_INSTALLED = f"import sys;sys.path.append(sys.argv.pop(1));import tundish.__main__{_MARK}"


def launch_words(call: Call, *arguments: str) -> list[str]:
    """Run this tundish, on the same inbox, with no search of $PATH and no shim."""
    boot = program.BOOT if program.archive_path() else _BOOT_INSTALLED
    words = [sys.executable, "-ISc", boot, os.path.abspath(program.package_root()), *arguments]
    if call["as"] is not None:
        words += [f"--as={call['as']}"] if call["as"].startswith("-") else ["--as", call["as"]]
    if call["config"] is not None:
        words += ["--config", os.path.abspath(call["config"])]
    if (database := call["db"]) is not None:
        engine_for(database)  # Refuses a mistyped URL.
        if is_server(database) and holds_secret(database):
            raise UsageError(
                "a hook's command must not hold a password; "
                "put it in ~/.pgpass, or put the URL in the config file"
            )
        words += ["--db", database if is_server(database) else os.path.abspath(database)]
    return words


def inbox_flags(call: Call) -> str:
    """What another command must add to reach this one's inbox, as text to show."""
    flags = [f" --{name} {shlex.quote(call[name])}" for name in ("db", "config") if call[name]]
    return hide_passwords("".join(flags))


def hook_command(call: Call) -> str:
    return shlex.join(launch_words(call, "hook", call["host"])) + " || true"


def waker_command(call: Call, host: Host) -> str:
    command = shlex.join(launch_words(call, "hook", call["host"], "--wake"))
    if host.wake_command:
        return f"{command} || true"
    return f"{command}; [ $? -eq {WAKE_EXIT} ] && exit 2 || true"


def was_installed(command: object) -> bool:
    return isinstance(command, str) and f"{_MARK}' " in command


def words_of(command: object) -> list[str]:
    """The words of a command that runs tundish's hook, whoever wrote it; otherwise none."""
    if not isinstance(command, str) or "tundish" not in command:
        return []
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    return words if "hook" in words and not HOSTS.keys().isdisjoint(words) else []


def flag_value(words: list[str], flag: str) -> str | None:
    for word, following in zip(words, [*words[1:], None]):
        if word == flag:
            return following
        if word.startswith(f"{flag}="):
            return word.partition("=")[2]
    return None
