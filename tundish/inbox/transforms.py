"""`publish --jq` and `--key-from`."""

from __future__ import annotations

from itertools import chain, repeat

from tundish.config import values
from tundish.errors import ExpressionError, InputError, TundishError, UsageError
from tundish.evaluator import programs
from tundish.evaluator.batches import Batches
from tundish.evaluator.guard import Evaluator, Result
from tundish.hints import Callable, Iterable, Iterator
from tundish.inbox.streams import Batcher
from tundish.intake import reader_for
from tundish.intake.json_reader import canonical, is_plainly_within_limits
from tundish.store.items import Entry


class Shaper:
    """An input gives all of its items or none, so that it can be sent again."""

    def __init__(
        self,
        jq: str | None,
        key: str | None,
        key_from: str | None,
        batcher: Batcher,
        keep_going: Callable[[TundishError], object] | None,
    ) -> None:
        self._key = key
        self._batcher = batcher
        self._keep_going = keep_going
        self._evaluator = Evaluator(when_slow=batcher.flush)
        self._checks: list[tuple[str, str, str]] = []
        self._to_payloads = self._program("--jq", jq, programs.PAYLOADS)
        self._to_keys = self._program("--key-from", key_from, programs.KEY)
        # Inputs are read ahead of the expressions, so faults wait here to be told in order.
        self._faults: list[tuple[int, TundishError]] = []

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
        garbled: Callable[[int], object] | None,
    ) -> None:
        def note(fault: TundishError) -> None:
            self._faults.append((reader.line(), fault))

        reader = reader_for(
            each, text, note if self._keep_going else None, bool(self._key), garbled
        )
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
            for payload, key, line in zip(inputs, self._keys(inputs), lines):
                if isinstance(key, TundishError):
                    self._fail("--key-from", line, key)
                else:
                    yield key, payload
            return
        # Group by group, so that a slow --jq does not hold back the items before it.
        for results in self._to_payloads.run_in_groups(inputs):
            group = list(map(_checked_payloads, results))
            keys = self._keys(chain.from_iterable(p for p in group if isinstance(p, list)))
            for payloads, line in zip(group, lines):
                if not isinstance(payloads, list):
                    self._fail("--jq", line, payloads)
                    continue
                entries, fault = [], None
                for payload, key in zip(payloads, keys):
                    if not isinstance(key, TundishError):
                        entries.append((key, payload))
                    elif fault is None:
                        fault = key
                        self._fail("--key-from", line, fault)
                if fault is None:
                    yield from entries

    def _keys(self, payloads: Iterable[str]) -> Iterator[str | TundishError | None]:
        if self._to_keys is None:
            return repeat(self._key)
        return map(_checked_key, chain.from_iterable(self._to_keys.run_in_groups(payloads)))

    def _fail(self, flag: str, line: int, error: TundishError) -> None:
        cause = str(error).replace("the value at line 1", "an output")
        fault = ExpressionError(f"{flag} failed on the input at line {line}: {cause}")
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


def _checked_key(result: Result) -> str | TundishError | None:
    try:
        return values.check_key(result) if isinstance(result, str) else result
    except UsageError as error:
        return error
