"""Reading a plan's candidates. Pages start small, because most pulls want few items.

A round trip is shared among the subscriptions, so that their number does not add to the trips.
"""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.offer import POSTPONED, REPEAT, RETRY, UNREAD, Candidate, Pages
from tundish.hints import Iterator
from tundish.inbox.pull.evaluation import Evaluation
from tundish.inbox.pull.request import Request
from tundish.store.candidates import Candidates
from tundish.store.engine import Engine
from tundish.store.pending import Pending
from tundish.text.secrets import REACH

_LARGEST_PAGE = 256  # also the rows that many subscriptions share in one trip
_LARGEST_FIRST_PAGE = 32
_MOST_TOP_UPS = 8  # It bounds what is read for turns that may never want it.


class Pager:
    def __init__(self, db: Engine, request: Request, evaluation: Evaluation) -> None:
        self._db = db
        self._request = request
        self._evaluation = evaluation
        self._ahead: dict[tuple[str, str], list[_Page]] = {}  # for turns that are yet to come
        self._top_ups = _MOST_TOP_UPS if db.needs_locks else 0  # A file has no round trips.

    def ask_for_first_pages(self, group: list[Pending], from_the_cursor: bool) -> None:
        """Call it within a transaction."""
        largest = _LARGEST_PAGE if self._request.is_json else _LARGEST_FIRST_PAGE
        for pending in group:
            count = min(largest, _share(len(group)), _most_wanted(pending))
            for source, start in _sources(pending).items():
                after = None if from_the_cursor and source == UNREAD else start
                page = _Page(self._db, self._request, pending, source, after, MAX_INTEGER, count)
                self._ahead[pending.name, source] = [page]

    def sources(self, pending: Pending) -> dict[str, Pages]:
        return {source: self._pages(pending, source, n) for source, n in _sources(pending).items()}

    def _pages(self, pending: Pending, source: str, after: int) -> Iterator[list[Candidate]]:
        pages = self._ahead.pop((pending.name, source), None)
        if pages is None:
            first = pending, source, after, MAX_INTEGER, _LARGEST_FIRST_PAGE
            pages = [self._evaluation.read(_Page, self._db, self._request, *first)]
        while pages:
            page = pages.pop(0)
            yield page.items()
            if not pages and page.is_full():
                pages.append(self._read_past(page))

    def _read_past(self, page: _Page) -> _Page:
        """The next page. Later turns that may run out as well get more in the same trip."""
        short = [pages for pages in self._ahead.values() if self._top_ups and _may_run_out(pages)]
        self._top_ups -= bool(short)
        counts = {page: min(page.count * 8, _LARGEST_PAGE)}
        counts.update({pages[-1]: _share(len(short)) for pages in short})
        own, *others = self._evaluation.read(lambda: [p.following(n) for p, n in counts.items()])
        for pages, following in zip(short, others):
            pages.append(following)
        return own


class _Page:
    """Making one asks for its rows."""

    def __init__(
        self,
        db: Engine,
        request: Request,
        pending: Pending,
        source: str,
        after: int | None,
        before: int,
        count: int,
    ) -> None:
        self.pending, self.count = pending, count
        self._of, self._after = (db, request, pending, source), after
        candidates = Candidates(db, pending, request.reader)
        self._is_newest_first = candidates.is_newest_first(source)
        # The default form prints no more of a payload than the budget, and masking looks past that.
        clip = (
            None
            if request.is_json or request.evaluates(pending)
            else min((request.max_bytes or 0) + REACH, 2**30)
        )
        self._asked = candidates.page(source, after, before, count, clip)
        self._items: list[Candidate] | None = None

    def items(self) -> list[Candidate]:
        self._items = self._items or self._asked()
        return self._items

    def is_full(self) -> bool:
        return len(self.items()) == self.count

    def following(self, count: int) -> _Page:
        last_id = self.items()[-1].id
        if self._is_newest_first:
            return _Page(*self._of, self._after, last_id, count)
        return _Page(*self._of, last_id, MAX_INTEGER, count)


def prepare(db: Engine, request: Request, held: list[Pending]) -> None:
    """Read empty pages, so that their queries are compiled before an item is kept waiting."""
    with db.read(request.deadline):
        for pending in held * 2:  # A server keeps the plan of what comes a second time.
            _Page(db, request, pending, UNREAD, None, 0, 0)


def _share(among: int) -> int:
    return max(2, _LARGEST_PAGE // among)


def _most_wanted(pending: Pending) -> int:
    """One past the limit tells whether there is more."""
    rules = pending.rules
    return rules.limit + 1 if rules.limit and rules.filter is None else MAX_INTEGER


def _may_run_out(pages: list[_Page]) -> bool:
    last = pages[-1]
    return last.is_full() and sum(page.count for page in pages) < _most_wanted(last.pending)


def _sources(pending: Pending) -> dict[str, int]:
    """Where the subscription has candidates, and the id after which each source starts."""
    has = {
        REPEAT: pending.has_repeats,
        RETRY: pending.has_retries,
        POSTPONED: pending.has_postponed,
    }
    sources = {source: 0 for source, has_some in has.items() if has_some}
    return {**sources, UNREAD: pending.cursor.position} if pending.has_unread else sources
