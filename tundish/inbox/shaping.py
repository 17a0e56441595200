"""`publish --jq` and `--key-from`."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import ExpressionError, InputError, UsageError
from tundish.evaluator import programs
from tundish.evaluator.guard import Evaluator
from tundish.intake.json_reader import canonical

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator


class Shaper:
    def __init__(
        self, jq: str | None, key: str | None, key_from: str | None, when_slow: Callable[[], None]
    ) -> None:
        self._jq = None if jq is None else values.check_expression("--jq", jq)
        self._key = key
        self._key_from = (
            None if key_from is None else values.check_expression("--key-from", key_from)
        )
        self._to_payloads = None if jq is None else programs.wrap(jq, programs.PAYLOADS)
        self._to_key = None if key_from is None else programs.wrap(key_from, programs.KEY)
        self._evaluator = Evaluator(when_slow=when_slow)

    def __enter__(self) -> Shaper:
        try:
            if self._jq is not None:
                self._evaluator.check("--jq", self._jq, programs.PAYLOADS)
            if self._key_from is not None:
                self._evaluator.check("--key-from", self._key_from, programs.KEY)
        except BaseException:
            self._evaluator.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._evaluator.close()

    def shape(
        self, inputs: Iterable[str], line: Callable[[], int]
    ) -> Iterator[tuple[str | None, str]]:
        """Keys and payloads. An input gives all of its items or none, so it can be sent again."""
        for value in inputs:
            flag = "--jq"
            try:
                payloads = self._payloads(value)
                flag = "--key-from"
                keys = [self._key_of(payload) for payload in payloads]
            except (ExpressionError, InputError, UsageError) as error:
                cause = str(error).replace("the value at line 1", "an output")
                raise ExpressionError(
                    f"{flag} failed on the input at line {line()}: {cause}"
                ) from None
            yield from zip(keys, payloads)

    def _payloads(self, value: str) -> list[str]:
        if self._to_payloads is None:
            return [value]
        outputs = self._evaluator.run(self._to_payloads, value)
        return [canonical(output) for output in outputs.split("\n")] if outputs else []

    def _key_of(self, payload: str) -> str | None:
        if self._to_key is None:
            return self._key
        key = self._evaluator.run(self._to_key, payload)
        return None if key is None else values.check_key(key)
