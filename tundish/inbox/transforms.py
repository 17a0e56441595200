"""`publish --jq`, `--key-from` and `--to-from`."""

from __future__ import annotations

from itertools import chain, repeat

from tundish.config import values
from tundish.errors import ExpressionError, InputError, TundishError, UsageError
from tundish.evaluator import programs
from tundish.evaluator.batches import Batches
from tundish.evaluator.guard import Evaluator, Result
from tundish.hints import Any, Callable, Iterable, Iterator, Record
from tundish.inbox.streams import Batcher
from tundish.intake import reader_for
from tundish.intake.json_reader import canonical, is_plainly_within_limits
from tundish.store.items import Entry


class _Failure(Record):
    flag: str
    error: TundishError


class Shaper:
    """An input gives all of its items or none, so that it can be sent again."""

    def __init__(
        self, jq: str | None, batcher: Batcher, keep_going: Callable[[TundishError], object] | None
    ) -> None:
        self._batcher = batcher
        self._keep_going = keep_going
        self._evaluator = Evaluator(when_slow=batcher.flush)
        self._checks: list[tuple[str, str, str]] = []
        self._to_payloads = self._program("--jq", jq, programs.PAYLOADS)
        self._labels: list[Callable[[list[str]], Iterator[Any]]] = []
        # Inputs are read ahead of the expressions, so faults wait here to be told in order.
        self._faults: list[tuple[int, TundishError]] = []

    def label(
        self, flag: str, expression: str | None, fixed: str | None, check: Callable[[Any], Any]
    ) -> None:
        """Say where the key comes from, and then the addressee."""
        program = self._program(flag, expression, programs.KEY)

        def checked(result: Result) -> Any:
            try:
                return _Failure(flag, result) if isinstance(result, TundishError) else check(result)
            except UsageError as error:
                return _Failure(flag, error)

        def labels(payloads: list[str]) -> Iterator[Any]:
            if program is None:
                return repeat(fixed)
            return map(checked, chain.from_iterable(program.run_in_groups(payloads)))

        self._labels.append(labels)

    def _program(self, flag: str, expression: str | None, use: str) -> Batches | None:
        if expression is None:
            return None
        self._checks.append((flag, values.check_expression(flag, expression), use))
        return Batches(self._evaluator, programs.wrap(expression, use))

    def publish(
        self,
        chunks: Iterable[bytes],
        each: bool,
        text: bool,
        has_key: bool,
        garbled: Callable[[int], object] | None,
    ) -> None:
        def note(fault: TundishError) -> None:
            self._faults.append((reader.line(), fault))

        reader = reader_for(each, text, note if self._keep_going else None, has_key, garbled)
        with self._evaluator:
            for check in self._checks:
                self._evaluator.check(*check)
            for arrival in reader.read(chunks):
                inputs, lines = [], []
                try:
                    for value in arrival:
                        inputs.append(value)
                        lines.append(reader.line())
                finally:
                    self._batcher.take(self._shape(inputs, iter(lines)), has_read=bool(inputs))
                    self._tell_faults()

    def _shape(self, inputs: list[str], lines: Iterator[int]) -> Iterator[Entry]:
        if self._to_payloads is None:
            for entry, line in zip(self._entries(inputs), lines):
                if isinstance(entry, _Failure):
                    self._fail(line, entry)
                else:
                    yield entry
            return
        # Group by group, so that a slow --jq does not hold back the items before it.
        for results in self._to_payloads.run_in_groups(inputs):
            group = list(map(_checked_payloads, results))
            labelled = self._entries([p for each in group if isinstance(each, list) for p in each])
            for payloads, line in zip(group, lines):
                if not isinstance(payloads, list):
                    self._fail(line, _Failure("--jq", payloads))
                    continue
                entries, has_failed = [], False
                for _, entry in zip(payloads, labelled):
                    if not isinstance(entry, _Failure):
                        entries.append(entry)
                    elif not has_failed:
                        has_failed = True
                        self._fail(line, entry)
                if not has_failed:
                    yield from entries

    def _entries(self, payloads: list[str]) -> Iterator[Entry | _Failure]:
        for payload, key, to in zip(payloads, *(labels(payloads) for labels in self._labels)):
            yield (
                key if type(key) is _Failure else to if type(to) is _Failure else (key, payload, to)
            )

    def _fail(self, line: int, failure: _Failure) -> None:
        cause = str(failure.error).replace("the value at line 1", "an output")
        is_unknown_agent = failure.flag == "--to-from" and isinstance(failure.error, UsageError)
        kind = UsageError if is_unknown_agent else ExpressionError
        fault = kind(f"{failure.flag} failed on the input at line {line}: {cause}")
        if self._keep_going is None:
            raise fault from None
        self._faults.append((line, fault))

    def _tell_faults(self) -> None:
        if self._keep_going is not None:
            for _, fault in sorted(self._faults, key=lambda pair: pair[0]):
                self._keep_going(fault)
            self._faults.clear()


def _checked_payloads(result: Result) -> list[str] | TundishError:
    if isinstance(result, ExpressionError):
        return result
    outputs = result.split("\n") if result else []
    # But for some of its escapes, jq writes JSON as it is stored.
    if not result or ("\\u" not in result and is_plainly_within_limits(result)):
        return outputs
    try:
        return list(map(canonical, outputs))
    except InputError as error:
        return error
