from __future__ import annotations

from tundish.cli.call import Call
from tundish.errors import (
    ClosedError,
    DatabaseError,
    LockedError,
    OutputError,
    TundishError,
    UsageError,
)
from tundish.hints import Iterable
from tundish.inbox.publish import Publishing
from tundish.system import stdio


def publish(call: Call) -> int:
    report = _Report(call)
    payload, is_text = call["payload"], call.is_on("text")
    chunks: Iterable[bytes]
    if payload is None or (payload == "-" and call.has_stdin):
        chunks = stdio.read_bursts() if call.is_on("each") else stdio.read_pieces()
    elif not payload.strip() and (not call["key"] if is_text else call.is_on("each")):
        raise UsageError("the text is blank, so nothing was published")
    else:
        chunks = [payload.encode(errors="surrogateescape")]
    call.open(Publishing).publish_input(
        call["queue"],
        chunks,
        report.committed,
        each=call.is_on("each"),
        text=is_text,
        jq=call["jq"],
        key=call["key"],
        key_from=call["key_from"],
        to=call["to"],
        to_from=call["to_from"],
        after=call["after"],
        wake=not call.is_on("no_wake"),
        unheard=report.unheard,
        dedupe=call["dedupe"],
        if_changed=call.is_on("if_changed"),
        expect_every=call["expect_every"],
        keep_going=report.skipped if call.is_on("keep_going") else None,
        stalled=report.stalled,
        garbled=report.garbled,
    )
    return int(report.has_skipped)


class _Report:
    """What a run tells its user as it goes."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.has_skipped = self._has_published = self._is_stalled = False

    def committed(self, ids: list[int]) -> None:
        self._has_published, self._is_stalled = True, False
        try:
            self._call.print("\n".join(map(str, ids)))
        except ClosedError:
            pass  # The items matter more than their ids.
        except OutputError as error:
            raise OutputError(f"{error}; items up to id {max(ids)} were published") from None

    def unheard(self, subscriber: str) -> None:
        from tundish.inbox.lookup import no_reader

        self._call.warn(no_reader(self._call["queue"], subscriber))

    def skipped(self, error: TundishError) -> None:
        self.has_skipped = True
        self._call.warn(error)

    def garbled(self, line: int) -> None:
        self._call.warn(
            f"line {line} is not valid UTF-8, so bad bytes are published as U+FFFD from there on; "
            "convert the input with iconv"
        )

    def stalled(self, error: DatabaseError) -> None:
        # A poller whose server was never there must fail, or cron would pile them up.
        if not (self._has_published or isinstance(error, LockedError) or _may_stdin_bring_more()):
            raise error
        if not self._is_stalled:
            self._call.warn(f"{error}; the stream waits, and will go on by itself")
        self._is_stalled = True


def _may_stdin_bring_more() -> bool:
    import os
    import select
    import stat

    poller = select.poll()
    poller.register(0, select.POLLIN)
    has_hung_up = any(events & select.POLLHUP for _, events in poller.poll(0))
    return not has_hung_up and not stat.S_ISREG(os.fstat(0).st_mode)
