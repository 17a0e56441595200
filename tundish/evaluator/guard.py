"""Evaluating expressions so that no expression and no input can do more than fail."""

from __future__ import annotations

import time

from tundish.deadline import NEVER
from tundish.errors import EvaluatorError, ExpressionError, LimitError
from tundish.evaluator import programs, protocol
from tundish.evaluator.process import DiedError, Process
from tundish.hints import Callable, Stopwatch, Union
from tundish.system.signals import signal
from tundish.text import shorten

Result = Union[str, ExpressionError, None]

# The CPU limit ends a busy child. This ends one that is stopped or never scheduled.
_SILENCE_SECONDS = 30
# What a deadline cuts short after this much would be cut short every time, and block its queue.
FAIR_CPU_SECONDS = 0.05
_SLOW_SECONDS = 0.02
_LONGEST_ERROR = 200


class CutShortError(Exception):
    """The caller's time ran out."""


class _NoJqError(EvaluatorError):
    """The child's Python has no jq."""


class Evaluator:
    """Starts a child when first needed, and another whenever one is lost."""

    def __init__(
        self, stopwatch: Stopwatch = time.monotonic, when_slow: Callable[[], None] | None = None
    ) -> None:
        """`when_slow` is called while an answer is awaited."""
        self.cpu_seconds = 0.0  # what the latest request used, however it ended
        self.until = NEVER  # on the stopwatch
        self.other_python: str | None = None  # the child's, if this one has no wheel
        self._stopwatch = stopwatch
        self._when_slow = when_slow
        self._process: Process | None = None
        self._slots: dict[str, int] = {}
        self._source = ""
        self._failure: EvaluatorError | None = None

    def __enter__(self) -> Evaluator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop()

    def start(self) -> str:
        """Start jq now rather than when it is needed, and say where it comes from."""
        self._ready_process()
        return self._source + (f", under {self.other_python}" if self.other_python else "")

    def check(self, what: str, expression: str, use: str) -> None:
        """Raise ExpressionError unless the expression compiles and keeps to its input."""
        self.check_program(what, programs.bare(expression))
        self.check_program(what, programs.wrap(expression, use))

    def check_program(self, what: str, program: str) -> None:
        try:
            self._compile(program)
        except ExpressionError as error:
            raise ExpressionError(f"{what} does not compile: {error}") from None

    def run(self, program: str, document: str, context: str = "null") -> str | None:
        """The program's text for a JSON document, if it gives any.

        ExpressionError is the document's fault, and EvaluatorError is not.
        """
        (result,) = self.run_together(program, [document], context)
        if isinstance(result, ExpressionError):
            raise result
        return result

    def run_together(self, program: str, documents: list[str], context: str) -> list[Result]:
        """A result for each, from one request. LimitError does not tell which was at fault."""
        slot = self._prepare(program)
        kind = protocol.RUN_ONE if len(documents) == 1 else protocol.RUN_BATCH
        kind, outputs = self._ask(kind, slot, f"[{context},{','.join(documents)}]")
        if kind == protocol.REFUSED:
            raise LimitError(shorten(outputs[0], _LONGEST_ERROR))
        if len(outputs) != len(documents):
            raise LimitError("jq stopped without a result")
        return list(map(_result, outputs))

    def _prepare(self, program: str) -> int:
        self.cpu_seconds = 0.0
        if self._stopwatch() >= self.until:
            raise CutShortError
        self._ready_process()
        try:
            return self._compile(program)
        except ExpressionError as error:
            cause = str(error).partition(" at line ")[0]  # The place is in the wrapped program.
            raise EvaluatorError(
                f"an expression no longer compiles ({cause}); replace it with tundish change"
            ) from None
        except CutShortError:
            if self.cpu_seconds < FAIR_CPU_SECONDS:
                raise
            raise EvaluatorError(
                "an expression is too slow to compile within the deadline"
            ) from None
        finally:
            self.cpu_seconds = 0.0  # Compiling is not the document's doing.

    def _compile(self, program: str) -> int:
        slot = self._slots.get(program)
        if slot is None:
            slot = len(self._slots)
            kind, (message,) = self._ask(protocol.COMPILE, slot, program)
            if kind == protocol.REFUSED:
                raise ExpressionError(shorten(programs.explain(message), _LONGEST_ERROR))
            self._slots[program] = slot
        return slot

    def _ask(self, kind: bytes, slot: int, text: str) -> tuple[bytes, list[str]]:
        process, request = self._ready_process(), text.encode()
        silence = _SILENCE_SECONDS * protocol.cpu_seconds(len(request))
        try:
            process.send(kind, slot, request, self._wait_until(silence))
            if self._when_slow and not process.has_reply(self._stopwatch() + _SLOW_SECONDS):
                self._when_slow()
            reply = process.receive(self._wait_until(silence))
        except DiedError:
            raise LimitError(_cause_of_death(self._stop(), len(request))) from None
        except TimeoutError:
            raise self._timed_out(silence) from None
        if protocol.memory_gib(len(request)) > protocol.memory_gib(0):
            self._stop()  # It may now be larger than the next item's limit.
        self.cpu_seconds = process.cpu_for_last_reply
        return reply

    def _ready_process(self) -> Process:
        if self._failure is not None:
            raise self._failure
        try:
            return self._process or self._start()
        except EvaluatorError as error:
            self._failure = error
            raise

    def _start(self) -> Process:
        try:
            return self._start_under(self.other_python)
        except _NoJqError as refusal:
            from tundish.evaluator import pythons

            for python in pythons.others():
                try:
                    return self._start_under(python)
                except EvaluatorError:
                    continue
            raise EvaluatorError(refusal.args[0]) from None

    def _start_under(self, python: str | None) -> Process:
        try:
            self._process = process = Process(self._stopwatch, python)
        except OSError as error:
            raise EvaluatorError(f"cannot start a process for jq: {error.strerror}") from None
        try:
            kind, (self._source, *executable) = process.receive(self._wait_until())
        except DiedError:
            self._stop()
            raise EvaluatorError("jq crashed as it started; replace its wheel or package") from None
        except TimeoutError:
            failure = self._timed_out()
            self.cpu_seconds = 0.0  # Starting is no expression's doing.
            raise failure from None
        if kind == protocol.REFUSED:
            self._stop()
            raise _NoJqError(self._source)
        self.other_python = python and executable[0]  # `python` may be a version manager's shim.
        return process

    def _wait_until(self, silence: int = _SILENCE_SECONDS) -> float:
        return min(self.until, self._stopwatch() + silence)

    def _timed_out(self, silence: int = _SILENCE_SECONDS) -> Exception:
        is_out_of_time = self._stopwatch() >= self.until
        self._stop()
        if is_out_of_time:
            return CutShortError()
        return EvaluatorError(f"jq did not answer for {silence} s")

    def _stop(self) -> int:
        """End the child, if there is one, and return its exit code."""
        process, self._process, self._slots = self._process, None, {}
        if process is None:
            return 0
        exit_code, self.cpu_seconds = process.stop()
        return exit_code


def _result(output: str) -> Result:
    if output[0] == protocol.VALUE:
        return output[1:]
    if output[0] == protocol.FAILURE:
        return ExpressionError(shorten(output[1:], _LONGEST_ERROR))
    return None


def _cause_of_death(exit_code: int, request_bytes: int) -> str:
    cpu = f"{protocol.cpu_seconds(request_bytes)} s of CPU"
    memory = f"{protocol.memory_gib(request_bytes)} GiB of memory"
    if exit_code == -signal.SIGPROF:
        return f"jq passed its limit of {cpu}"
    if exit_code in (-signal.SIGABRT, protocol.OUT_OF_MEMORY_EXIT):
        return f"jq passed its limit of {memory}"
    how = f"signal {-exit_code}" if exit_code < 0 else f"exit {exit_code}"
    return f"jq crashed ({how}) within its limits of {cpu} and {memory}"
