"""Counting, for the next status line, what retention is about to take from readers."""

from __future__ import annotations

from tundish.errors import EvaluatorError
from tundish.hints import Iterator, Row
from tundish.records import Item
from tundish.store import cursors, items, leases, losses
from tundish.store.engine import Engine
from tundish.store.losses import Part, Reader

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
            self._judge(reader, reader.undecided)

    def count(self, last_id: int) -> int:
        """Move each cursor up, with the matches that it will now never get. Returns how far."""
        db = self._db
        readers = losses.readers(db, self._queue, last_id)
        if any(reader.is_personal for reader in readers) and not self._is_exact:
            last_id = self._judge_personal(readers, last_id)
            readers = losses.readers(db, self._queue, last_id)
        counts = [[each.count(part) for part in each.undecided + each.matched] for each in readers]
        for reader, parts in zip(readers, counts):
            name, cursor = reader.subscription, reader.cursor
            if at_most := sum(count() for count in parts):
                verdicts, _ = self._judge(reader, reader.undecided)
                cursor.dropped += at_most - list(verdicts.values()).count(False)
            if reader.has_leases:
                cursor.parked += leases.count_unreported(db, name, db.now(), last_id)
            cursor.position = max(cursor.position, last_id)
        for reader in readers:
            cursors.save(db, reader.subscription, reader.name, reader.cursor)
        losses.mark_for_the_retired(db, self._queue, last_id)
        if readers:
            db.announce(self._queue)
        self._filters.clear()
        return last_id

    def _judge_personal(self, readers: list[Reader], last_id: int) -> int:
        """Under a filter that tells readers apart, most items are another's, so it is not guessed
        at. Returns how far all of them have come; the rest stays for a later publish."""
        behind = [each for each in readers if each.is_personal and each.cursor.position < last_id]
        behind.sort(key=lambda reader: reader.cursor.position)
        for reader in behind:
            cursor, unread = reader.cursor, reader.undecided[0]
            verdicts, is_in_time = self._judge(reader, [unread])
            if is_in_time or (reader is behind[0] and not verdicts):  # It may never be in time.
                cursor.dropped += reader.count(unread)() - list(verdicts.values()).count(False)
                cursor.position = last_id
            elif verdicts:
                cursor.dropped += sum(verdicts.values())
                cursor.position = max(verdicts)
            else:
                break
            cursors.save(self._db, reader.subscription, reader.name, cursor)
            self._db.announce(self._queue)
        return min([last_id, *(reader.cursor.position for reader in behind)])

    def _judge(self, reader: Reader, parts: list[Part]) -> tuple[dict[int, bool], bool]:
        """The filter's verdicts, in order, and whether there was time for all that it can give."""
        if reader.filter is None or not parts:
            return {}, True
        from tundish.evaluator.guard import CutShortError

        verdicts: dict[int, bool] = {}
        try:
            for rows in self._pages(reader, parts):
                program, known = self._filter_of(reader)
                verdicts.update((row[0], known[row[0]]) for row in rows if row[0] in known)
                for batch in self._batches([row for row in rows if row[0] not in known]):
                    for item, verdict in zip(batch, program.matches(batch)):
                        # A pull would not have delivered one that fails either.
                        verdicts[item.id] = known[item.id] = verdict is True
        except (EvaluatorError, CutShortError) as error:
            return verdicts, isinstance(error, EvaluatorError)
        return verdicts, True

    def _pages(self, reader: Reader, parts: list[Part]) -> Iterator[list[Row]]:
        for part in parts:
            after = part.after
            while True:
                with self._db.read():
                    rows = reader.page(part, after)
                if rows:
                    yield rows
                if len(rows) < items.LARGEST_PAGE:
                    break
                after = rows[-1][0]

    def _batches(self, rows: list[Row]) -> Iterator[list[Item]]:
        """Small items together, and each large one alone, since a page leaves its payload out."""
        batch: list[Item] = []
        for row in rows:
            if items.is_whole(row):
                batch.append(Item(*row))
                continue
            with self._db.read():
                large = items.get(self._db, row[0])
            yield from (batch, [large] if large else [])
            batch = []
        yield batch

    def _filter_of(self, reader: Reader) -> tuple[RuleProgram, dict[int, bool]]:
        """A program with its verdicts so far, which readers share if no variable can matter."""
        from tundish.evaluator.rule_program import RuleProgram

        assert reader.filter is not None
        key = (reader.filter, reader.name if reader.is_personal else None)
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
