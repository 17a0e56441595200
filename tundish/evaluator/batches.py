"""Running one program over many documents: together while they are quick, else one by one."""

from __future__ import annotations

from tundish.errors import LimitError
from tundish.evaluator.guard import CutShortError, Evaluator, Result
from tundish.hints import Iterable, Iterator

_TARGET_CPU_SECONDS = 0.005
_MOST_CHARACTERS = 60_000  # A request of this size fits in a pipe.
_GROWTH = 8


class Batches:
    """Sizes each request by what the last one cost. The first holds a single document."""

    def __init__(self, evaluator: Evaluator, program: str, context: str = "null") -> None:
        self._evaluator = evaluator
        self._program = program
        self._context = context
        self._room = 0.0  # characters

    def run(self, documents: Iterable[str]) -> Iterator[Result]:
        """A result for each, in order. With each, `evaluator.cpu_seconds` is what it used."""
        for results in self.run_in_groups(documents):
            share = self._evaluator.cpu_seconds / len(results)
            for result in results:
                self._evaluator.cpu_seconds = share
                yield result

    def run_in_groups(self, documents: Iterable[str]) -> Iterator[list[Result]]:
        """The same results, as each request brings them."""
        batch: list[str] = []
        size = 0
        for document in documents:
            if batch and size + len(document) > self._room:
                yield from self._run_together(batch)
                batch, size = [], 0
            batch.append(document)
            size += len(document)
        if batch:
            yield from self._run_together(batch)

    def _run_together(self, batch: list[str]) -> Iterator[list[Result]]:
        evaluator = self._evaluator
        try:
            results = evaluator.run_together(self._program, batch, self._context)
        except CutShortError:
            if len(batch) > 1:
                evaluator.cpu_seconds = 0.0  # No one document is known to have used it.
            raise
        except LimitError as error:
            self._room = 0
            if len(batch) == 1:
                yield [error]
            else:
                for document in batch:
                    yield from self._run_together([document])
            return
        growth = _TARGET_CPU_SECONDS / max(evaluator.cpu_seconds, _TARGET_CPU_SECONDS / _GROWTH)
        self._room = min(sum(map(len, batch)) * growth, _MOST_CHARACTERS)
        yield results
