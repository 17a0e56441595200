"""The ways of selecting, each of which plans a turn from an offer.

`latest-per-key` selects as `since-last-read` does: replaced items are not in its offer.
"""

from __future__ import annotations

from tundish.delivery.draft import Draft
from tundish.delivery.offer import (
    POSTPONED,
    REPEAT,
    RETRY,
    SKIPPED,
    UNREAD,
    UNSEEN,
    Budget,
    Evaluation,
    Offer,
    Outcome,
    OutOfTimeError,
    TooSlowError,
)
from tundish.delivery.scan import SCAN_LIMIT, Progress, Scan
from tundish.delivery.turn import Turn, report_only


def plan(offer: Offer, evaluation: Evaluation, budget: Budget, thorough: bool = False) -> Turn:
    """A `thorough` turn looks past the scan's limit until it finds something to deliver."""
    draft = Draft(offer, evaluation, budget)
    if offer.rules.select == "latest":
        return _newest_first(draft, thorough)
    return _oldest_first(draft, thorough)


def plan_fault(offer: Offer, fault: str, budget: Budget) -> Turn:
    """The turn of a subscription whose evaluator cannot start. It says so once, and stays put."""
    is_news = fault != offer.cursor.last_error
    return report_only(offer, Progress(offer.cursor.position, 0, is_news, fault), False, budget)


def _oldest_first(draft: Draft, thorough: bool) -> Turn:
    offer = draft.offer
    passed, more = _give_again(draft)
    goes_on = thorough and not draft.chosen
    scan = Scan(draft.start.position, (offer.postponed, offer.unread), draft.evaluation, goes_on)
    # If a match is left, the position goes no further than the last item delivered.
    is_match_left = next(scan.matches, None) is not None if more else _take_matches(draft, scan)
    progress = draft.last_progress() if is_match_left else scan.progress()
    more = more or is_match_left or scan.hit_limit or scan.out_of_time
    # Errors that were found after the last item can lengthen the status line.
    while draft.overruns(progress):
        was_match = draft.drop_last().source not in (REPEAT, RETRY)
        progress, more = draft.last_progress() if was_match else progress, True
    if draft.has_no_room(progress):
        return draft.refuse()
    turn = draft.finish(progress, more, passed + scan.outcomes[: progress.outcomes])
    had_no_time = more and not turn.outcomes and progress.position == draft.start.position
    turn.passed_over |= had_no_time
    return turn


def _give_again(draft: Draft) -> tuple[list[Outcome], bool]:
    """Take repeats and retries. Returns the outcomes of those passed, and whether any is left."""
    passed: list[Outcome] = []
    try:
        for pages in (draft.offer.repeats, draft.offer.retries):
            for item in (item for page in pages for item in page):
                if item.passed_as and len(passed) < SCAN_LIMIT:
                    passed.append(Outcome(item.id, item.source, item.passed_as))
                    continue
                if item.passed_as or draft.is_closed_to(item):
                    return passed, True
                try:
                    text = draft.render(item)
                except TooSlowError as error:
                    text = draft.render_now(item, error.verbatim)
                if not draft.add(item, text, draft.start):
                    return passed, True
    except OutOfTimeError:
        return passed, True
    return passed, False


def _take_matches(draft: Draft, scan: Scan) -> bool:
    """Returns whether a match was left for want of room."""
    for item in scan.matches:
        if draft.is_closed_to(item):
            return True
        try:
            text = draft.render(item)
        except TooSlowError as error:
            scan.note(Outcome.of_failure(item, error))
            continue
        except OutOfTimeError:
            scan.out_of_time = True  # The position stays just short, so that it is the next first.
            break
        if not draft.add(item, text, scan.progress(past=item.id)):
            return True
    return False


def _newest_first(draft: Draft, thorough: bool) -> Turn:
    offer = draft.offer
    passed, more = _give_again(draft)
    if draft.chosen or more:
        # Sharing the limit with repeats would skip new items that are due to be shown.
        if draft.has_no_room(draft.start):
            return draft.refuse()
        return draft.finish(draft.start, more or offer.has_unread, passed)

    scan = Scan(draft.start.position, (offer.unread, offer.postponed), draft.evaluation, thorough)
    left_out = _take_newest(draft, scan)
    if scan.out_of_time and not scan.decided:
        turn = draft.finish(draft.start, True, passed)
        turn.passed_over = True
        return turn
    skipped_through = scan.last_unread - 1
    if scan.out_of_time and not draft.chosen:
        for item_id in offer.unread_before(scan.last_unread, max(SCAN_LIMIT - scan.decided, 0)):
            scan.note(Outcome(item_id, UNREAD, POSTPONED, UNSEEN))
            skipped_through = item_id - 1
    progress = scan.progress(past=draft.chosen[0][0].item_id if draft.chosen else 0)
    while draft.overruns(progress):
        left_out.append(draft.drop_last())
    if draft.has_no_room(progress):
        return draft.refuse()
    draft.chosen.reverse()
    passed += [Outcome(outcome.item_id, outcome.source, SKIPPED) for outcome in left_out]
    turn = draft.finish(progress, False, passed + scan.outcomes)
    turn.skipped_through = skipped_through
    return turn


def _take_newest(draft: Draft, scan: Scan) -> list[Outcome]:
    """Scan as far as the Nth match, so that errors count that far. Returns those without room."""
    left_out: list[Outcome] = []
    for _, item in zip(range(draft.offer.rules.limit or 0), scan.matches):
        if not left_out and not draft.is_closed_to(item):
            try:
                text = draft.render(item)
            except (OutOfTimeError, TooSlowError):
                # An older match would take its place, so it is now or never.
                text = draft.render_now(item, f"item {item.id}: the pull ran out of time")
            if draft.add(item, text, scan.progress()):
                continue
        left_out.append(Outcome(item.id, item.source, SKIPPED))
        if draft.offer.rules.filter is None:
            break
    return left_out
