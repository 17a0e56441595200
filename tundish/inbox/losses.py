"""Counting, for the next status line, what retention is about to take from readers."""

from __future__ import annotations

from tundish.errors import EvaluatorError
from tundish.hints import Iterator, Row
from tundish.records import Item
from tundish.store import cursors, items, leases, losses
from tundish.store.engine import Engine
from tundish.store.losses import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.evaluator.guard import Evaluator
    from tundish.evaluator.rule_program import RuleProgram

FILTER_SECONDS = 0.1
_START_SECONDS = 0.5  # enough to unpack the wheel


class Losses:
    """What cannot be evaluated, for want of time or of jq, counts as dropped."""

    def __init__(self, db: Engine, queue: str, is_exact: bool = False) -> None:
        self._db, self._queue, self._is_exact = db, queue, is_exact
        self._evaluator: Evaluator | None = None
        self._filters: dict[object, tuple[RuleProgram, dict[int, bool]]] = {}

    def __enter__(self) -> Losses:
        return self

    def __exit__(self, *_: object) -> None:
        if self._evaluator is not None:
            self._evaluator.close()

    def rehearse(self, last_id: int) -> None:
        """Evaluate now, with no lock held, what `count` is likely to ask about."""
        with self._db.read():
            readers = losses.readers(self._db, self._queue, last_id)
        for reader in readers:
            self._count_mismatches(reader)

    def count(self, last_id: int) -> None:
        """Move each cursor up to `last_id`, with the matches that it will now never get."""
        db = self._db
        readers = losses.readers(db, self._queue, last_id)
        counts = [[each.count(part) for part in each.undecided + each.matched] for each in readers]
        for reader, parts in zip(readers, counts):
            name, cursor = reader.subscription, reader.cursor
            if at_most := sum(count() for count in parts):
                cursor.dropped += at_most - self._count_mismatches(reader)
            if reader.has_leases:
                cursor.parked += leases.count_unreported(db, name, db.now(), last_id)
            cursor.position = max(cursor.position, last_id)
        for reader in readers:
            cursors.save(db, reader.subscription, reader.name, reader.cursor)
        db.announce(self._queue)
        self._filters.clear()

    def _count_mismatches(self, reader: Reader) -> int:
        if reader.filter is None or not reader.undecided:
            return 0
        from tundish.evaluator.guard import CutShortError

        mismatches = 0
        try:
            for matches in self._verdicts(reader):
                mismatches += not matches
        except (EvaluatorError, CutShortError):
            pass
        return mismatches

    def _verdicts(self, reader: Reader) -> Iterator[bool]:
        program, known = self._filter_of(reader)
        for rows in self._pages(reader):
            yield from [known[row[0]] for row in rows if row[0] in known]
            for batch in self._batches([row for row in rows if row[0] not in known]):
                for item, verdict in zip(batch, program.matches(batch)):
                    # A pull would not have delivered one that fails either.
                    known[item.id] = verdict is True
                    yield known[item.id]

    def _pages(self, reader: Reader) -> Iterator[list[Row]]:
        for part in reader.undecided:
            after = part.after
            while True:
                with self._db.read():
                    rows = reader.page(part, after)
                yield rows
                if len(rows) < items.LARGEST_PAGE:
                    break
                after = rows[-1][0]

    def _batches(self, rows: list[Row]) -> Iterator[list[Item]]:
        """The small items together, then each large one, whose payload a page leaves out."""
        db = self._db
        yield [items.from_row(db, self._queue, row) for row in rows if row[-1] is not None]
        for item_id in [row[0] for row in rows if row[-1] is None]:
            with db.read():
                item = items.get(db, item_id)
            yield [item] if item else []

    def _filter_of(self, reader: Reader) -> tuple[RuleProgram, dict[int, bool]]:
        """A program with its verdicts so far, which readers share if no variable can matter."""
        from tundish.evaluator.rule_program import RuleProgram

        key = (reader.filter, reader.name if "$" in reader.filter else None)
        if key not in self._filters:
            program = RuleProgram(self._started(), reader.filter, None, reader.variables)
            self._filters[key] = program, {}
        return self._filters[key]

    def _started(self) -> Evaluator:
        from tundish.evaluator.guard import Evaluator

        if self._evaluator is None:
            self._evaluator = evaluator = Evaluator(self._db.stopwatch)
            if not self._is_exact:
                evaluator.until = self._db.stopwatch() + _START_SECONDS
                evaluator.start()
                evaluator.until = self._db.stopwatch() + FILTER_SECONDS
        return self._evaluator
