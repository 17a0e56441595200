"""The entry point: parse, run one handler, and turn whatever happens into an exit code."""

from __future__ import annotations

import sys

from tundish import __version__, evaluator
from tundish.cli.call import Call
from tundish.cli.commands import COMMANDS
from tundish.cli.parser import means_hook, parse
from tundish.errors import (
    ClosedError,
    ConflictError,
    DatabaseError,
    OutputError,
    TundishError,
    UnreachableError,
    UsageError,
)
from tundish.hints import Iterable
from tundish.system import is_sandboxed, stdio
from tundish.system.signals import set_up_for_a_command


def main() -> int:
    set_up_for_a_command()
    stdio.reserve_closed_descriptors()
    evaluator.hook_pythons = _hook_pythons
    argv = sys.argv[1:]
    try:
        return _route(argv)
    except ClosedError:
        return 0
    except ConflictError as conflict:
        try:
            stdio.write(f"{conflict}\n".encode())
        except OutputError:
            stdio.complain(conflict)
        return conflict.exit_code
    except Exception as failure:
        error = explain(failure)
    stdio.complain(error)
    # To a host, a hook's failure means "block the user's prompt".
    return 0 if means_hook(argv) else error.exit_code


def explain(failure: Exception) -> TundishError:
    """Any exception as one line."""
    if isinstance(failure, TundishError):
        return failure
    if isinstance(failure, MemoryError):
        return TundishError("out of memory")
    if isinstance(failure, OSError):
        return TundishError(f"{failure.filename or 'a system call failed'}: {failure.strerror}")
    place = ""
    frame = failure.__traceback__
    while frame is not None:
        place = f" at {frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}"
        frame = frame.tb_next
    return TundishError(f"internal error{place}: {type(failure).__name__}: {failure}")


def _hook_pythons() -> Iterable[str]:
    from tundish.setup.wiring import hook_pythons

    return hook_pythons()


def _route(argv: list[str]) -> int:
    command, arguments = parse(argv)
    if "help" in arguments:
        return Call(COMMANDS["help"], {"command": command and command.name}).run()
    if "version" in arguments:
        stdio.write(f"tundish {__version__}\n".encode())
        return 0
    if command is None:
        from tundish.cli.help import overview

        stdio.write_error(overview() + "\n")
        return UsageError.exit_code
    try:
        return Call(command, arguments).run()
    except DatabaseError as error:
        from tundish.store.sqlite.faults import DeniedError

        is_cut_off = isinstance(error, UnreachableError) and is_sandboxed()
        if command.tool and (is_cut_off or isinstance(error, DeniedError)):
            advice = f"in an agent's sandbox, use tundish's MCP tool {command.name}"
            raise DatabaseError(f"{error.verbatim}; {advice}") from None
        raise
